/* Wherever memory runs out, programs and long composites give an error or the right value. */
#include <stdlib.h>

#include <ambi/ambi.h>

#include "base/error.h"
#include "check.h"

static int64_t allocations, failing = -1;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
void *__real_realloc(void *memory, size_t bytes), *__wrap_realloc(void *memory, size_t bytes);

void *__wrap_malloc(size_t bytes) {
    return allocations++ == failing ? NULL : __real_malloc(bytes);
}

void *__wrap_realloc(void *memory, size_t bytes) {
    return allocations++ == failing ? NULL : __real_realloc(memory, bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

static void takes_sine(void *x, ambi_tensor **results) {
    results[0] = ambi_sin(x);
}

static void squares(void *x, ambi_tensor **results) {
    results[0] = ambi_multiply(x, x);
}

static void branches(void *weight, ambi_dim turn, ambi_tensor **x) {
    (void)turn;
    ambi_cond(ambi_greater(*x, ambi_scalar(1)), takes_sine, squares, *x, x, 1);
    *x = ambi_add(*x, ambi_exp(weight));
}

/* Traces, partitions, compiles, runs and differentiates. NAN stands for an error. */
static double gradient_of_a_loop(void) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *weight = ambi_ones(AMBI_DIMS(1), AMBI_FLOAT32);
    ambi_set_grad_req(weight, AMBI_GRAD_WRITE);
    ambi_trace_begin();
    ambi_dim limit = ambi_to_dim(ambi_trace_input("turns", AMBI_NO_DIMS, AMBI_INT64));
    ambi_tensor *x = ambi_sin(weight);
    ambi_for(limit, branches, weight, &x, 1);
    ambi_program *program = ambi_program_optimize_for(ambi_trace_end(&x, 1), "native", NULL);
    ambi_tensor *turns = ambi_astype(ambi_integer(3), AMBI_INT64);
    ambi_program_call(program, &turns, 1, &x, 1);
    ambi_backward(x, NULL, 0);
    double gradient = ambi_ok() ? ambi_item(ambi_get_grad(weight)) : 0;
    ambi_scope_close(scope);
    return ambi_take_error(NULL) == AMBI_OK ? gradient : NAN;
}

/* Composites that read sizes from their data, branch on it, and have several results. */
static double statistics(void) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *x = ambi_remainder(ambi_iota(40), ambi_integer(7)), *counts = NULL, *edges = NULL;
    ambi_tensor *values = ambi_unique(x, true, (ambi_unique_extras){.counts = &counts});
    ambi_tensor *totals =
        ambi_histogram(x, (ambi_bins){.rule = AMBI_BINS_AUTO}, NULL, true, &edges);
    ambi_tensor *parts[] = {ambi_interp(edges, values, counts, NULL, NULL), totals,
                            ambi_setxor1d(x, ambi_iota(20)), ambi_bincount(x, NULL, 0)};
    ambi_tensor *all = ambi_concatenate(parts, 4, 0);
    double result = ambi_item(ambi_cov(all, NULL, true, 1, NULL, NULL, AMBI_FLOAT64));
    ambi_scope_close(scope);
    return ambi_take_error(NULL) == AMBI_OK ? result : NAN;
}

/* The program's argument says how many of the allocations to try. */
static void any_allocation_may_fail(double (*compute)(void), int64_t samples) {
    double expected = compute();
    allocations = 0;
    CHECK(compute() == expected);
    int64_t count = allocations, errors = 0;
    for (failing = 0; failing < count; failing += 1 + count / samples) {
        allocations = 0;
        double result = compute();
        errors += isnan(result) != 0;
        if ((!isnan(result) && result != expected) || ambi_is_tracing())
            REPORT("allocation %lld of %lld", (long long)failing, (long long)count);
    }
    failing = -1;
    CHECK(errors > 0 && compute() == expected);
}

int main(int count, char **arguments) {
    int64_t samples = count > 1 ? strtol(arguments[1], NULL, 10) : 100;
    any_allocation_may_fail(gradient_of_a_loop, samples);
    any_allocation_may_fail(statistics, samples);
    return FINISH();
}
