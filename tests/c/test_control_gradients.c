/* Gradients of branches and loops built from C, against those of the same code run eagerly. */
#include <stdlib.h>

#include <ambi/ambi.h>

#include "base/error.h"
#include "values.h"

/* `x` has any length, and `w` is 0-d. The result is 0-d. */
typedef struct {
    ambi_tensor *x, *w;
} arguments;

typedef ambi_tensor *(*function)(arguments *a);

static ambi_tensor *leaf(ambi_tensor *value) {
    ambi_tensor *x = ambi_copy(value);
    ambi_set_grad_req(x, AMBI_GRAD_ADD);
    return x;
}

static arguments example(int index) {
    ambi_tensor *xs[] = {REALS(0.5, 1.25, 0.75), REALS(-2, 0), REALS(0, 3, 0.5, 2)};
    return (arguments){leaf(xs[index]), leaf(ambi_reshape(REALS(1.5), AMBI_NO_DIMS))};
}

/* A number that depends on every element of both gradients, differentiated so many times. */
static ambi_tensor *differentiate(ambi_tensor *y, arguments *a, int times) {
    for (int i = 0; i < times; i++) {
        ambi_tensor *gradients[2];
        ambi_gradients(&y, NULL, 1, (ambi_tensor *[]){a->x, a->w}, 2,
                       AMBI_CREATE_GRAPH | AMBI_RETAIN_GRAPH, gradients);
        y = ambi_add(total(ambi_multiply(gradients[0], ambi_cos(a->x))), gradients[1]);
    }
    return y;
}

static void check_same_gradient(ambi_tensor *x, ambi_tensor *eager) {
    ambi_tensor *found = ambi_get_grad(x), *expected = ambi_get_grad(eager);
    CHECK(!found == !expected);
    for (int i = 0; found && expected && i < ambi_element_count(x); i++)
        CHECK_CLOSE(ambi_item(ambi_slice_at(ambi_reshape(found, AMBI_DIMS(-1)), 0, i)),
                    ambi_item(ambi_slice_at(ambi_reshape(expected, AMBI_DIMS(-1)), 0, i)), 1e-11);
}

/* The last of `order` passes delivers, and the first `inside` are in the program. */
static void check_order(function f, int order, int inside) {
    arguments like = example(0);
    ambi_trace_begin();
    arguments lazy = {ambi_trace_input_like("x", AMBI_DIMS(ambi_trace_symbol("n")), like.x)};
    lazy.w = ambi_trace_input_like("w", AMBI_NO_DIMS, like.w);
    ambi_tensor *y = differentiate(f(&lazy), &lazy, inside < order ? inside : order - 1);
    if (inside == order)
        ambi_backward(y, NULL, 0);
    ambi_program *program = ambi_trace_end(&y, 1);
    for (int i = 0; i < 3 && ambi_ok(); i++) {
        arguments eager = example(i), a = example(i);
        ambi_backward(differentiate(f(&eager), &eager, order - 1), NULL, 0);
        ambi_program_call(program, (ambi_tensor *[]){a.x, a.w}, 2, &y, 1);
        if (inside < order)
            ambi_backward(differentiate(y, &a, order - 1 - inside), NULL, 0);
        check_same_gradient(a.x, eager.x);
        check_same_gradient(a.w, eager.w);
    }
}

static void check_agrees(function f) {
    static const int splits[][2] = {{1, 0}, {1, 1}, {2, 0}, {2, 1}, {3, 3}};
    for (size_t i = 0; i < sizeof splits / sizeof splits[0] && ambi_ok(); i++) {
        int before = check_failures;
        check_order(f, splits[i][0], splits[i][1]);
        if (check_failures > before || !ambi_ok())
            REPORT("at order %d, with %d inside", splits[i][0], splits[i][1]);
    }
}

/* Branches */

typedef struct {
    arguments *a;
    ambi_tensor *root; /* whose gradient is infinite at 0 */
} with_root;

static void scales_root(void *context, ambi_tensor **results) {
    with_root *c = context;
    results[0] = ambi_sin(ambi_multiply(c->root, c->a->w));
}

static void doubles_up(void *context, ambi_tensor **results) {
    ambi_tensor *x = ((with_root *)context)->a->x;
    results[0] = ambi_concatenate((ambi_tensor *[]){x, ambi_exp(x)}, 2, 0);
}

/* One side reads a root that is taken outside, and is the only one to read `w`. */
static ambi_tensor *root_or_longer(arguments *a) {
    with_root c = {a, ambi_sqrt(a->x)};
    ambi_tensor *y, *least = ambi_min(a->x, AMBI_ALL_AXES, false);
    ambi_cond(exceeds(least, 0), scales_root, doubles_up, &c, &y, 1);
    return total(ambi_multiply(y, y));
}

static void test_a_branch_not_taken_gives_no_gradient(void) {
    check_agrees(root_or_longer);
    check_order(root_or_longer, 3, 0);
    check_order(root_or_longer, 4, 2);
}

/* Loops */

static ambi_tensor *is_small(void *context, ambi_tensor *const *carried) {
    (void)context;
    return ambi_logical_not(exceeds(ambi_square(carried[0]), 5));
}

static void grows(void *context, ambi_dim turn, ambi_tensor **carried) {
    arguments *a = context;
    (void)turn;
    carried[1] = ambi_sqrt(ambi_subtract(carried[0], carried[0])); /* which nothing reads */
    carried[0] = ambi_add(ambi_multiply(carried[0], a->w), ambi_tanh(carried[0]));
}

static ambi_tensor *grown(arguments *a) {
    ambi_tensor *carried[] = {a->x, a->x};
    ambi_while(is_small, grows, a, carried, 2);
    return total(ambi_sin(carried[0]));
}

static void test_a_loop_of_any_number_of_turns(void) {
    check_agrees(grown);
}

static void fills_row(void *context, ambi_dim turn, ambi_tensor **carried) {
    arguments *a = context;
    ambi_tensor *before = ambi_slice_at(carried[0], 0, turn);
    ambi_tensor *next = ambi_add(ambi_multiply(before, a->w), ambi_slice_at(a->x, 0, turn));
    carried[0] = ambi_copy(carried[0]);
    ambi_assign(ambi_slice_at(carried[0], 0, ambi_dim_add(turn, 1)), ambi_tanh(next));
}

static ambi_tensor *scanned(arguments *a) {
    ambi_dim turns = ambi_axis_size(a->x, 0);
    ambi_tensor *rows = ambi_ones(AMBI_DIMS(ambi_dim_add(turns, 1)), AMBI_FLOAT64);
    ambi_for(turns, fills_row, a, &rows, 1);
    return total(ambi_square(rows));
}

static void test_rows_are_read_and_written(void) {
    check_agrees(scanned);
}

static void lengthens(void *context, ambi_dim turn, ambi_tensor **carried) {
    arguments *a = context;
    (void)turn;
    ambi_tensor *more = ambi_sin(ambi_multiply(carried[0], a->w));
    carried[0] = ambi_concatenate((ambi_tensor *[]){more, a->x}, 2, 0);
}

static ambi_tensor *lengthened(arguments *a) {
    ambi_tensor *y = a->x;
    ambi_for(ambi_to_dim(ambi_astype(total(a->x), AMBI_INT64)), lengthens, a, &y, 1);
    return total(ambi_square(y));
}

static void test_a_carried_size_varies(void) {
    check_agrees(lengthened);
}

/* Both */

static void keeps(void *context, ambi_tensor **results) {
    results[0] = ((with_root *)context)->a->w;
}

static void adds_some_roots(void *context, ambi_dim turn, ambi_tensor **carried) {
    arguments *a = context;
    ambi_tensor *element = ambi_slice_at(a->x, 0, turn), *term;
    with_root c = {a, ambi_sqrt(element)};
    ambi_cond(exceeds(element, 0), scales_root, keeps, &c, &term, 1);
    carried[0] = ambi_add(ambi_multiply(carried[0], element), term);
}

static ambi_tensor *some_roots(arguments *a) {
    ambi_tensor *sum = ambi_ones(AMBI_NO_DIMS, AMBI_FLOAT64);
    ambi_for(ambi_axis_size(a->x, 0), adds_some_roots, a, &sum, 1);
    return sum;
}

static void test_no_nan_leaks_from_a_turn_that_did_not_read_it(void) {
    check_agrees(some_roots);
}

static void adds_element(void *context, ambi_dim turn, ambi_tensor **carried) {
    arguments *a = context;
    carried[0] = ambi_sin(ambi_add(ambi_multiply(carried[0], a->w), ambi_slice_at(a->x, 0, turn)));
}

static void loops_again(void *context, ambi_dim turn, ambi_tensor **carried) {
    ambi_for(turn, adds_element, context, carried, 1);
}

static ambi_tensor *triangle(arguments *a) {
    ambi_tensor *y = total(a->x);
    ambi_for(ambi_axis_size(a->x, 0), loops_again, a, &y, 1);
    return y;
}

static void test_loops_nest(void) {
    check_agrees(triangle);
}

static void transforms(void *matrix, ambi_dim turn, ambi_tensor **carried) {
    (void)turn;
    carried[0] = ambi_tanh(ambi_matmul(carried[0], matrix));
}

static ambi_tensor *never_transformed(arguments *a) {
    ambi_tensor *y = ambi_broadcast_to(total(ambi_sin(a->x)), AMBI_DIMS(1, 4));
    ambi_for(0, transforms, ambi_broadcast_to(a->w, AMBI_DIMS(4, 4)), &y, 1);
    return total(y);
}

static void test_a_loop_may_be_known_to_make_no_turn(void) {
    check_agrees(never_transformed);
}

static void runs_backward(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)turn;
    carried[0] = ambi_multiply(carried[0], ((arguments *)context)->w);
    ambi_backward(carried[0], NULL, AMBI_RETAIN_GRAPH);
}

static void test_a_pass_in_a_loop_cannot_reach_earlier_turns(void) {
    arguments a = example(0);
    ambi_trace_begin();
    ambi_tensor *y = a.x;
    ambi_for(3, runs_backward, &a, &y, 1);
    ambi_trace_end(&y, 1);
    CHECK_ERROR(AMBI_CONVERSION_ERROR, "earlier turns");
}

int main(void) {
    setenv("AMBI_CC", "/bin/false", 1); /* some sixty programs would each need the compiler */
    RUN(test_a_branch_not_taken_gives_no_gradient);
    RUN(test_a_loop_of_any_number_of_turns);
    RUN(test_rows_are_read_and_written);
    RUN(test_a_carried_size_varies);
    RUN(test_no_nan_leaks_from_a_turn_that_did_not_read_it);
    RUN(test_loops_nest);
    RUN(test_a_loop_may_be_known_to_make_no_turn);
    RUN(test_a_pass_in_a_loop_cannot_reach_earlier_turns);
    return FINISH();
}
