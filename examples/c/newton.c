/* Square roots by Newton's method, as one program: a branch, a loop that runs until it converges, a
 * tensor array of the guesses, and the gradient through all of them.
 *
 *     cc newton.c -lambi -lm */
#include <ambi/ambi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The loop carries the latest guess, and then the parts of the array of all guesses. */
enum { GUESS, PARTS };

typedef struct {
    ambi_tensor *square;
    ambi_tensor_array *first; /* holds the first guess */
} search;

static void start_at_square(void *context, ambi_tensor **guess) {
    *guess = ((search *)context)->square;
}

static void start_at_one(void *context, ambi_tensor **guess) {
    *guess = ambi_ones_like(((search *)context)->square, AMBI_DEFAULT_DTYPE);
}

static ambi_tensor *is_far(void *context, ambi_tensor *const *carried) {
    ambi_tensor *ratio = ambi_divide(ambi_square(carried[GUESS]), ((search *)context)->square);
    return ambi_greater(ratio, ambi_scalar(1 + 1e-12));
}

static void improve(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)turn;
    const search *s = context;
    ambi_tensor *guess = carried[GUESS];
    carried[GUESS] = ambi_divide(ambi_add(guess, ambi_divide(s->square, guess)), ambi_scalar(2));
    ambi_tensor_array *guesses = ambi_tensor_array_with_parts(s->first, carried + PARTS);
    ambi_tensor_array_get_parts(ambi_tensor_array_append(guesses, carried[GUESS]), carried + PARTS);
}

/* Stores the root and the guesses. Called outside a trace, the same code runs eagerly. */
static void find_root(ambi_tensor *square, ambi_tensor **results) {
    search s = {square};
    ambi_tensor *guess;
    ambi_cond(ambi_greater(square, ambi_scalar(1)), start_at_square, start_at_one, &s, &guess, 1);
    s.first = ambi_tensor_array_new(AMBI_NO_DIMS, AMBI_FLOAT64, &guess, 1);
    int count = PARTS + ambi_tensor_array_part_count(s.first);
    ambi_tensor **carried = calloc((size_t)count, sizeof(ambi_tensor *));
    if (!carried)
        abort();
    carried[GUESS] = guess;
    ambi_tensor_array_get_parts(s.first, carried + PARTS);
    ambi_while(is_far, improve, &s, carried, count);
    results[0] = carried[GUESS];
    results[1] = ambi_tensor_array_stack(ambi_tensor_array_with_parts(s.first, carried + PARTS), 0);
    free(carried);
}

/* Runs the program, and says whether the root and its derivative are right. */
static bool try_program(ambi_program *program, double value) {
    ambi_tensor *square = ambi_full(AMBI_NO_DIMS, ambi_scalar(value), AMBI_FLOAT64);
    ambi_set_grad_req(square, AMBI_GRAD_WRITE);
    ambi_tensor *results[2], *slope;
    ambi_program_call(program, &square, 1, results, 2);
    ambi_gradients(results, NULL, 1, &square, 1, 0, &slope);
    double root = ambi_item(results[0]), derivative = ambi_item(slope);
    printf("sqrt(%g) = %.9f after %lld guesses, with derivative %.9f\n", value, root,
           (long long)ambi_axis_size(results[1], 0), derivative);
    return fabs(root - sqrt(value)) < 1e-9 && fabs(derivative - 0.5 / sqrt(value)) < 1e-9;
}

int main(void) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *example = ambi_zeros(AMBI_NO_DIMS, AMBI_FLOAT64), *results[2];
    ambi_set_grad_req(example, AMBI_GRAD_WRITE);
    ambi_trace_begin();
    find_root(ambi_trace_input_like("square", AMBI_NO_DIMS, example), results);
    ambi_program *program = ambi_trace_end(results, 2);

    bool right = try_program(program, 0.25) && try_program(program, 2) && try_program(program, 1e6);
    const char *message;
    if (ambi_take_error(&message) != AMBI_OK)
        fprintf(stderr, "%s\n", message);
    ambi_scope_close(scope);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
