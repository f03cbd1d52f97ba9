/* Branches and loops built from C: each program must do what its function does eagerly. */
#include <ambi/ambi.h>

#include "values.h"

typedef ambi_tensor *(*function)(ambi_tensor *x);

static ambi_program *trace(function f) {
    ambi_trace_begin();
    ambi_tensor *y = f(ambi_trace_input("x", AMBI_DIMS(ambi_trace_symbol("n")), AMBI_FLOAT64));
    return ambi_trace_end(&y, 1);
}

static bool same(ambi_tensor *a, ambi_tensor *b) {
    return ambi_ndim(a) == ambi_ndim(b) && ambi_element_count(a) == ambi_element_count(b) &&
           ambi_item(total(ambi_not_equal(a, b))) == 0;
}

/* Compares the results, what was written to the argument, and the random state. */
static void check_agrees(function f) {
    ambi_tensor *inputs[] = {REALS(1, 2, 3), REALS(-4, 1), REALS(0.5), REALS(200, 1, 1, 1)};
    ambi_program *program = trace(f);
    for (int i = 0; i < 4; i++) {
        ambi_tensor *eager_x = ambi_copy(inputs[i]), *static_x = ambi_copy(inputs[i]), *result;
        ambi_random_seed(NULL, &(uint64_t){7});
        ambi_tensor *expected = f(eager_x);
        ambi_tensor *state = ambi_random_get_state(NULL);
        ambi_random_seed(NULL, &(uint64_t){7});
        ambi_program_call(program, &static_x, 1, &result, 1);
        CHECK(same(result, expected));
        CHECK(same(static_x, eager_x));
        CHECK(same(state, ambi_random_get_state(NULL)));
    }
}

static void doubled(void *x, ambi_tensor **results) {
    results[0] = ambi_add(x, x);
}

static void repeated(void *x, ambi_tensor **results) {
    results[0] = ambi_concatenate((ambi_tensor *[]){x, x}, 2, 0);
}

static void unchanged(void *x, ambi_tensor **results) {
    results[0] = x;
}

static ambi_tensor *either_size(ambi_tensor *x) {
    ambi_tensor *y;
    ambi_cond(exceeds(x, 0), doubled, repeated, x, &y, 1);
    return ambi_add(y, ambi_dim_scalar(ambi_axis_size(y, 0)));
}

static void writes_first(void *x, ambi_tensor **results) {
    (void)results;
    ambi_assign(ambi_slice(x, 0, 0, 1, 1), ambi_scalar(9));
}

static void draws(void *x, ambi_tensor **results) {
    (void)results;
    ambi_assign(
        x, ambi_random_uniform(NULL, ambi_scalar(0), ambi_scalar(1), ambi_shape(x), AMBI_FLOAT64));
}

static ambi_tensor *writes_or_draws(ambi_tensor *x) {
    ambi_tensor *view = ambi_slice(x, 0, 0, 1, 1);
    ambi_cond(exceeds(x, 1), writes_first, draws, x, NULL, 0);
    return ambi_multiply(view, ambi_scalar(2));
}

static void test_branches(void) {
    check_agrees(either_size);
    check_agrees(writes_or_draws);
}

static ambi_tensor *is_short(void *context, ambi_tensor *const *carried) {
    (void)context;
    return ambi_logical_not(exceeds(ambi_abs(carried[0]), 100));
}

static void grows(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context;
    ambi_tensor *last = ambi_add(total(ambi_abs(carried[0])), ambi_dim_scalar(turn));
    carried[0] =
        ambi_concatenate((ambi_tensor *[]){carried[0], ambi_reshape(last, AMBI_DIMS(1))}, 2, 0);
}

static ambi_tensor *grown(ambi_tensor *x) {
    ambi_while(is_short, grows, NULL, &x, 1);
    return x;
}

static void branches_on_a_row(void *x, ambi_dim turn, ambi_tensor **carried) {
    ambi_dim end = ambi_dim_min(ambi_dim_add(turn, 1), ambi_axis_size(x, 0));
    CHECK(ambi_dim_subtract(end, turn) == 1);
    ambi_tensor *row = ambi_slice(x, 0, turn, 1, 1);
    ambi_cond(exceeds(row, 1), writes_first, draws, x, NULL, 0);
    carried[0] = ambi_add(carried[0], row);
}

static ambi_tensor *nested(ambi_tensor *x) {
    ambi_tensor *sum = ambi_zeros(AMBI_DIMS(1), AMBI_FLOAT64);
    ambi_for(ambi_axis_size(x, 0), branches_on_a_row, x, &sum, 1);
    return sum;
}

static ambi_tensor *counted_by_data(ambi_tensor *x) {
    ambi_dim turns = ambi_to_dim(ambi_astype(ambi_minimum(total(x), ambi_scalar(5)), AMBI_INT32));
    ambi_for(turns, grows, NULL, &x, 1);
    return ambi_slice(x, 0, 0, ambi_dim_max(turns, 1), 1);
}

static ambi_tensor *grown_three_times(ambi_tensor *x) {
    ambi_dim size = ambi_axis_size(x, 0);
    ambi_for(3, grows, NULL, &x, 1);
    CHECK(ambi_axis_size(x, 0) == ambi_dim_add(size, 3));
    return x;
}

static void test_loops(void) {
    check_agrees(grown);
    check_agrees(nested);
    check_agrees(counted_by_data);
    check_agrees(grown_three_times);
    CHECK(strstr(ambi_program_text(trace(nested), false), "} else {"));
}

static void takes_third(void *x, ambi_tensor **results) {
    results[0] = ambi_reshape(x, AMBI_DIMS(3));
}

static ambi_tensor *three_if_large(ambi_tensor *x) {
    ambi_tensor *y;
    ambi_cond(exceeds(x, 0), takes_third, doubled, x, &y, 1);
    return y;
}

static void test_a_block_checks_its_sizes_only_if_it_runs(void) {
    ambi_program *program = trace(three_if_large);
    ambi_tensor *x = REALS(-1, -2), *y;
    ambi_program_call(program, &x, 1, &y, 1);
    CHECK(same(y, REALS(-2, -4)));
    x = REALS(1, 2);
    ambi_program_call(program, &x, 1, &y, 1);
    CHECK_ERROR(AMBI_VALUE_ERROR, "sizes do not fit");
}

static ambi_tensor *writes_to_either(ambi_tensor *x) {
    ambi_tensor *y;
    ambi_cond(exceeds(x, 0), unchanged, doubled, x, &y, 1);
    return ambi_assign(y, ambi_scalar(0));
}

static ambi_tensor *reads_after_a_write(ambi_tensor *x) {
    ambi_tensor *y, *copy = ambi_copy(x);
    ambi_cond(exceeds(x, 0), unchanged, doubled, copy, &y, 1);
    ambi_assign(copy, ambi_scalar(0));
    return y;
}

static void reads_first_then_writes(void *first, ambi_dim turn, ambi_tensor **carried) {
    (void)turn;
    carried[1] = ambi_add(carried[1], first);
    ambi_assign(carried[0], ambi_scalar(1));
    carried[0] = ambi_copy(carried[0]);
}

static ambi_tensor *outdated_by_the_turn_before(ambi_tensor *x) {
    ambi_tensor *carried[] = {ambi_copy(x), ambi_copy(x)};
    ambi_for(2, reads_first_then_writes, carried[0], carried, 2);
    return carried[1];
}

static void counts(void *x, ambi_tensor **results) {
    results[0] = ambi_astype(x, AMBI_INT64);
}

static ambi_tensor *either_dtype(ambi_tensor *x) {
    ambi_tensor *y;
    ambi_cond(exceeds(x, 0), counts, doubled, x, &y, 1);
    return y;
}

static void leaks(void *x, ambi_tensor **results) {
    (void)results;
    *(ambi_tensor **)x = ambi_retain(ambi_negative(*(ambi_tensor **)x));
}

static void idles(void *x, ambi_tensor **results) {
    (void)x;
    (void)results;
}

static ambi_tensor *leaked(ambi_tensor *x) {
    ambi_cond(exceeds(x, 0), leaks, idles, &x, NULL, 0);
    ambi_tensor *y = ambi_copy(x);
    ambi_release(x);
    return y;
}

static void test_what_a_program_could_not_do_is_refused(void) {
    CHECK(!trace(writes_to_either));
    CHECK_ERROR(AMBI_CONVERSION_ERROR, "may reach an argument");
    CHECK(!trace(reads_after_a_write));
    CHECK_ERROR(AMBI_CONVERSION_ERROR, "may share memory");
    CHECK(!trace(outdated_by_the_turn_before));
    CHECK_ERROR(AMBI_CONVERSION_ERROR, "may share memory");
    CHECK(!trace(either_dtype));
    CHECK_ERROR(AMBI_CONVERSION_ERROR, "int64 with shape (n,) and float64");
    CHECK(!trace(leaked));
    CHECK_ERROR(AMBI_CONVERSION_ERROR, "is used outside it");
    CHECK(!ambi_is_tracing());
    ambi_cond(REALS(1, 2), idles, idles, NULL, NULL, 0);
    CHECK_ERROR(AMBI_VALUE_ERROR, "one element");
}

int main(void) {
    RUN(test_branches);
    RUN(test_loops);
    RUN(test_a_block_checks_its_sizes_only_if_it_runs);
    RUN(test_what_a_program_could_not_do_is_refused);
    return FINISH();
}
