/* Compiled control flow: it does what eager code and a replay do, in place, and can be stopped. */
#include <ambi/ambi.h>
#include <pthread.h>

#include "base/blocking.h"
#include "check.h"
#include "compiler/calls/call.h"
#include "compiler/compile.h"
#include "compiler/simplify/simplify.h"
#include "dispatch/replay.h"
#include "ir/attributes.h"
#include "ops/ops.h"
#include "ops/primitives/stacks.h"

typedef ambi_tensor *(*function)(ambi_tensor *x);

static ambi_tensor *ramp(int64_t count, double start, double step) {
    return ambi_add(ambi_multiply(ambi_astype(ambi_iota(count), AMBI_FLOAT64), ambi_scalar(step)),
                    ambi_scalar(start));
}

static ambi_tensor *total(ambi_tensor *x) {
    return ambi_sum(x, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false);
}

static ambi_tensor *is_positive(ambi_tensor *x) {
    return ambi_greater(total(x), ambi_scalar(0));
}

static ambi_tensor *row_of(ambi_tensor *x, ambi_dim row) {
    return ambi_slice(x, 0, row, 1, 1);
}

/* With a size of 0, it is a symbol. */
static ambi_program *trace(function f, ambi_dim size) {
    ambi_trace_begin();
    ambi_dims shape = AMBI_DIMS(size ? size : ambi_trace_symbol("n"));
    ambi_tensor *y = f(ambi_trace_input("x", shape, AMBI_FLOAT64));
    return ambi_trace_end(&y, 1);
}

static ambi_tensor *call(ambi_program *program, ambi_tensor *x) {
    ambi_tensor *result;
    ambi_program_call(program, &x, 1, &result, 1);
    return result;
}

static ambi_tensor *replay(ambi_program *program, ambi_tensor *x) {
    ambi_tensor *result;
    ambi_replay_plan plan = ambi_whole_block(program, ambi_program_bind(program, &x, 1));
    plan.output_count = 1;
    ambi_replay(&plan, &x, &result);
    return result;
}

static bool close_to(ambi_tensor *a, ambi_tensor *b) {
    if (ambi_ndim(a) != ambi_ndim(b) || ambi_element_count(a) != ambi_element_count(b))
        return false;
    return ambi_item(total(ambi_abs(ambi_subtract(a, b)))) <= 1e-12 * ambi_item(total(ambi_abs(b)));
}

static void check_on(ambi_program *program, function f, ambi_tensor *x) {
    ambi_tensor *expected = f(x);
    CHECK(close_to(call(program, x), expected));
    CHECK(close_to(replay(program, x), expected));
}

/* Returns the program for any size. */
static ambi_program *check_agrees(function f) {
    ambi_program *program = trace(f, 0);
    check_on(program, f, ramp(1, 2, 0));
    check_on(program, f, ramp(6, -3, 1.5));
    check_on(program, f, ramp(9, 1, -0.5));
    check_on(trace(f, 7), f, ramp(7, -2, 1));
    return program;
}

static int count_nodes(const ambi_program *program, const char *name, bool nested) {
    int count = 0;
    for (int n = 0; program && n < program->block.nodes.count; n++) {
        const ambi_node *node = program->block.nodes.at[n];
        const ambi_program *block;
        count += strcmp(node->primitive->name, name) == 0;
        for (int i = 0;
             nested && (block = ambi_attributes_program(node->primitive, node->attributes, i)); i++)
            count += count_nodes(block, name, true);
    }
    return count;
}

/* Whether no kernel in a loop writes a buffer of symbolic size, other than one that it reads. */
static bool turns_take_constant_time(ambi_program *program) {
    const ambi_executable *executable = ambi_compile(program);
    int kernels = 0;
    for (int n = 0, loop_end = 0; executable && n < executable->instructions.count; n++) {
        const ambi_instruction *step = &executable->instructions.at[n];
        loop_end = step->opcode == AMBI_TURN && step->target > loop_end ? step->target : loop_end;
        if (n >= loop_end || step->opcode != AMBI_KERNEL || step->out_count == 0)
            continue;
        const ambi_memory_place *result = &step->operands[step->in_count];
        if (result->whole && ambi_dim_is_symbol(result->bytes) &&
            result->buffer != step->operands[0].buffer)
            return false;
        kernels++;
    }
    return kernels > 0;
}

/* Carried values */

static void rotates(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context;
    ambi_tensor *first = carried[0];
    carried[0] = carried[1];
    carried[1] = ambi_flip(carried[2], AMBI_DIMS(0));
    carried[2] = ambi_add(first, ambi_dim_scalar(turn));
    carried[3] = carried[2];
}

static ambi_tensor *rotated(ambi_tensor *x) {
    ambi_tensor *carried[] = {x, ambi_negative(x), ambi_square(x), x};
    ambi_for(5, rotates, NULL, carried, 4);
    return ambi_concatenate(carried, 4, 0);
}

static void trades_sizes(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context;
    (void)turn;
    ambi_tensor *both = ambi_concatenate(carried, 2, 0);
    carried[0] = carried[1];
    carried[1] = both;
}

static ambi_tensor *fibonacci_word(ambi_tensor *x) {
    ambi_tensor *carried[] = {x, ambi_ones(AMBI_DIMS(1), AMBI_FLOAT64)};
    ambi_for(ambi_axis_size(x, 0), trades_sizes, NULL, carried, 2);
    return ambi_concatenate(carried, 2, 0);
}

static ambi_tensor *hollow(ambi_tensor *x) {
    return ambi_zeros(AMBI_DIMS(ambi_axis_size(x, 0), 0), AMBI_FLOAT64);
}

static void an_empty_output_has_its_other_sizes(void) {
    CHECK(ambi_axis_size(call(trace(hollow, 0), ramp(5, 0, 1)), 0) == 5);
}

static void carried_values_change_places(void) {
    check_agrees(rotated);
    check_on(trace(rotated, 3000), rotated, ramp(3000, 0, 1));
    check_agrees(fibonacci_word);
}

/* Writes in place */

typedef struct {
    ambi_tensor *whole, *row;
    ambi_dim turn;
} operands;

static void pushes(void *context, ambi_tensor **results) {
    const operands *given = context;
    results[0] = ambi_append_rows(given->whole, given->row);
}

static void pops(void *context, ambi_tensor **results) {
    ambi_tensor *last;
    results[0] = ambi_split_last(((const operands *)context)->whole, 1, &last);
}

static void keeps(void *context, ambi_tensor **results) {
    results[0] = ((const operands *)context)->whole;
}

static void pushes_or_pops(void *x, ambi_dim turn, ambi_tensor **carried) {
    ambi_tensor *row = row_of(x, turn), *first = row_of(carried[0], 0);
    ambi_cond(is_positive(row), pushes, keeps, &(operands){carried[0], row}, carried, 1);
    carried[0] = ambi_append_rows(carried[0], ambi_add(row, first));
    ambi_cond(is_positive(row), keeps, pops, &(operands){carried[0]}, carried, 1);
}

static ambi_tensor *stacked(ambi_tensor *x) {
    ambi_tensor *stack = row_of(x, 0);
    ambi_for(ambi_axis_size(x, 0), pushes_or_pops, x, &stack, 1);
    return stack;
}

static void stores(void *context, ambi_tensor **results) {
    const operands *given = context;
    (void)results;
    ambi_assign(row_of(given->whole, given->turn), given->row);
}

static void does_nothing(void *context, ambi_tensor **results) {
    (void)context;
    (void)results;
}

static void fills_a_row(void *rows, ambi_dim turn, ambi_tensor **carried) {
    ambi_tensor *old = ambi_copy(row_of(rows, turn));
    ambi_cond(is_positive(old), stores, does_nothing, &(operands){rows, carried[0], turn}, NULL, 0);
    carried[0] = ambi_add(carried[0], old);
}

static ambi_tensor *filled(ambi_tensor *x) {
    ambi_tensor *rows = ambi_copy(x), *sum = ambi_zeros(AMBI_DIMS(1), AMBI_FLOAT64);
    ambi_for(ambi_axis_size(x, 0), fills_a_row, rows, &sum, 1);
    return rows;
}

static void updates_run_in_place_through_branches(void) {
    ambi_program *program = check_agrees(stacked);
    CHECK(turns_take_constant_time(program));
    check_on(program, stacked, ramp(300, -20, 1));
    CHECK(turns_take_constant_time(check_agrees(filled)));
    CHECK(!turns_take_constant_time(trace(rotated, 0)));
}

static void numbers_a_row(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context;
    for (int i = 0; i < 3; i++) {
        ambi_tensor *value = i == 2 ? total(carried[i]) : ambi_dim_scalar(turn);
        carried[i] = ambi_copy(carried[i]);
        ambi_assign(row_of(carried[i], turn), value);
    }
}

/* Only the first begins with values that do not matter. */
static ambi_tensor *numbered(ambi_tensor *x) {
    ambi_tensor *carried[] = {ambi_exp(x), ambi_concatenate((ambi_tensor *[]){x, x}, 2, 0),
                              ambi_sin(x)};
    ambi_for(ambi_axis_size(x, 0), numbers_a_row, NULL, carried, 3);
    return ambi_concatenate(carried, 3, 0);
}

/* Its parts are computed where they belong, and one of them is read there afterwards. */
static void records(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context;
    ambi_tensor *x = carried[0];
    ambi_tensor *sides[] = {ambi_sin(x), x, ambi_exp(ambi_negative(ambi_abs(x)))};
    ambi_tensor *row = ambi_concatenate(sides, 3, 1);
    carried[1] = ambi_copy(carried[1]);
    ambi_assign(ambi_slice_at(carried[1], 0, turn), row);
    carried[0] = ambi_sum(row, AMBI_DIMS(1), AMBI_DEFAULT_DTYPE, true);
}

static ambi_tensor *recorded(ambi_tensor *x) {
    ambi_dim size = ambi_axis_size(x, 0);
    ambi_tensor *carried[] = {ambi_reshape(x, AMBI_DIMS(size, 1)),
                              ambi_ones(AMBI_DIMS(5, size, 3), AMBI_FLOAT64)};
    ambi_for(4, records, NULL, carried, 2);
    return carried[1];
}

static void parts_are_computed_in_their_whole(void) {
    int count, copies = 0;
    ambi_tensor *x = ramp(4, 0, 1);
    const ambi_kernel_time *rows = ambi_program_profile(check_agrees(recorded), &x, 1, &count);
    for (int i = 0; i < count; i++)
        copies += strcmp(rows[i].name, "copy") == 0 && rows[i].count == 4;
    CHECK(copies == 1);
}

static void first_values_stay_unless_all_are_replaced(void) {
    check_agrees(numbered);
}

/* Prepared kernels */

static void multiplies(void *weight, ambi_dim turn, ambi_tensor **carried) {
    (void)turn;
    carried[0] = ambi_tanh(ambi_matmul(carried[0], ambi_swapaxes(weight, 0, 1)));
    carried[1] = ambi_tanh(ambi_matmul(weight, carried[1]));
}

static void changes_the_weight(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context;
    (void)turn;
    ambi_for(4, multiplies, carried[2], carried, 2);
    carried[2] = ambi_multiply(ambi_swapaxes(carried[2], 0, 1), ambi_scalar(0.9));
}

static ambi_tensor *recurrent(ambi_tensor *x) {
    ambi_dim width = ambi_axis_size(x, 0);
    ambi_tensor *column = ambi_reshape(x, AMBI_DIMS(width, 1));
    ambi_tensor *weight = ambi_sin(ambi_multiply(column, ambi_square(x)));
    ambi_tensor *carried[] = {
        ambi_cos(ambi_multiply(ambi_reshape(ramp(20, 0, 1), AMBI_DIMS(20, 1)), x)), x,
        ambi_divide(weight, ambi_sqrt(ambi_astype(ambi_dim_scalar(width), AMBI_FLOAT64)))};
    ambi_for(3, changes_the_weight, NULL, carried, 3);
    return ambi_add(carried[0], carried[1]);
}

static void a_packed_weight_lasts_for_its_own_loop(void) {
    ambi_program *program = check_agrees(recurrent);
    check_on(program, recurrent, ramp(75, -1, 0.37));
    check_on(program, recurrent, ramp(530, -1, 0.37));
}

/* Simplification */

/* A constant that only the compiler folds. */
static ambi_tensor *always(void) {
    return ambi_greater(ambi_ones(AMBI_NO_DIMS, AMBI_INT32), ambi_integer(0));
}

static void negates(void *context, ambi_tensor **results) {
    results[0] = ambi_negative(((const operands *)context)->whole);
}

static void wastes_work(void *x, ambi_dim turn, ambi_tensor **carried) {
    (void)turn;
    carried[0] = ambi_add(carried[0], ambi_exp(x));
    ambi_cond(is_positive(carried[0]), pushes, keeps, &(operands){carried[1], ambi_sin(x)},
              &carried[1], 1);
    ambi_cond(always(), keeps, negates, &(operands){carried[0]}, &carried[0], 1);
}

static ambi_tensor *wasteful(ambi_tensor *x) {
    ambi_tensor *carried[] = {x, x};
    ambi_for(3, wastes_work, x, carried, 2);
    return carried[0];
}

static void dead_and_invariant_work_leaves_a_loop(void) {
    const ambi_program *simple = ambi_simplify(check_agrees(wasteful));
    CHECK(count_nodes(simple, "cond", true) == 0 && count_nodes(simple, "sin", true) == 0);
    CHECK(count_nodes(simple, "exp", false) == 1 && count_nodes(simple, "exp", true) == 1);
}

static void reads_far(void *x, ambi_dim turn, ambi_tensor **carried) {
    (void)turn;
    ambi_tensor *taken = ambi_take(x, ambi_full(AMBI_DIMS(1), ambi_integer(7), AMBI_INT64), 0);
    carried[0] =
        ambi_add(carried[0], ambi_add(taken, ambi_exp(total(ambi_reshape(x, AMBI_DIMS(9))))));
}

static ambi_tensor *guarded_by_its_turns(ambi_tensor *x) {
    ambi_tensor *sum = row_of(x, 0);
    ambi_for(ambi_dim_subtract(ambi_axis_size(x, 0), 7), reads_far, x, &sum, 1);
    return sum;
}

static void empties(void *context, ambi_tensor **results) {
    results[0] = ambi_slice(((const operands *)context)->whole, 0, 0, 0, 1);
}

static void reads_what_is_empty(void *context, ambi_tensor **results) {
    ambi_cond(always(), empties, keeps, context, results, 1);
    results[0] = ambi_slice_at(results[0], 0, 0);
}

static void sums(void *context, ambi_tensor **results) {
    results[0] = total(((const operands *)context)->whole);
}

static ambi_tensor *fails_if_positive(ambi_tensor *x) {
    ambi_cond(is_positive(x), reads_what_is_empty, sums, &(operands){x}, &x, 1);
    return x;
}

static void a_branch_that_must_fail_does_so_only_if_taken(void) {
    ambi_program *program = trace(fails_if_positive, 2);
    check_on(program, fails_if_positive, ramp(2, -1, 0));
    call(program, ramp(2, 1, 0));
    CHECK_ERROR(AMBI_INDEX_ERROR, "index");
}

static void what_might_fail_stays_in_its_loop(void) {
    ambi_program *program = trace(guarded_by_its_turns, 0);
    check_on(program, guarded_by_its_turns, ramp(2, 1, 1));
    check_on(program, guarded_by_its_turns, ramp(9, -1, 0.25));
    call(program, ramp(8, 0, 1));
    CHECK_ERROR(AMBI_VALUE_ERROR, "8");
}

static void steps(void *count, ambi_dim turn, ambi_tensor **carried) {
    (void)turn;
    if (*(int *)count == 3)
        carried[2] = ambi_append_rows(carried[2], carried[0]);
    carried[0] = ambi_tanh(ambi_add(carried[0], carried[1]));
    carried[1] = ambi_multiply(carried[1], ambi_scalar(0.5));
}

static ambi_tensor *is_large(void *context, ambi_tensor *const *carried) {
    (void)context;
    return ambi_greater(total(ambi_abs(carried[1])), ambi_scalar(0.1));
}

static ambi_tensor *is_large_too(void *context, ambi_tensor *const *carried) {
    return is_large(context, (ambi_tensor *[]){NULL, ambi_square(carried[1])});
}

static ambi_tensor *two_loops(ambi_tensor *x, ambi_turn_test second_test) {
    ambi_tensor *first[] = {x, x}, *second[] = {x, x, ambi_zeros(AMBI_DIMS(1), AMBI_FLOAT64)};
    ambi_while(is_large, steps, &(int){2}, first, 2);
    ambi_tensor *between = ambi_exp(first[0]);
    ambi_while(second_test, steps, &(int){3}, second, 3);
    return ambi_concatenate((ambi_tensor *[]){between, second[1], second[2]}, 3, 0);
}

static ambi_tensor *twins(ambi_tensor *x) {
    return two_loops(x, is_large);
}

/* It starts as is_large does. */
static ambi_tensor *is_large_at_first(void *context, ambi_tensor *const *carried) {
    return ambi_dim_is_symbol(ambi_axis_size(carried[2], 0)) || ambi_axis_size(carried[2], 0) > 1
               ? is_large_too(context, carried)
               : is_large(context, carried);
}

static ambi_tensor *strangers(ambi_tensor *x) {
    return two_loops(x, is_large_at_first);
}

static void twin_loops_become_one(void) {
    const ambi_program *simple = ambi_simplify(check_agrees(twins));
    CHECK(count_nodes(simple, "while", true) == 1 && count_nodes(simple, "tanh", true) == 1);
    CHECK(count_nodes(ambi_simplify(check_agrees(strangers)), "while", true) == 2);
}

/* Stopping, threads and profiles */

static void interrupt(void) {
    ambi_fail(AMBI_CALLBACK_ERROR, "interrupted");
}

static ambi_tensor *stays_positive(void *context, ambi_tensor *const *carried) {
    (void)context;
    return is_positive(carried[0]);
}

static void adds_one(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context;
    (void)turn;
    carried[0] = ambi_add(carried[0], ambi_scalar(1));
}

static ambi_tensor *spins_then_writes(ambi_tensor *x) {
    ambi_tensor *y = ambi_multiply(x, ambi_scalar(2));
    ambi_while(stays_positive, adds_one, NULL, &y, 1);
    ambi_assign(x, y);
    return total(x);
}

static void an_interrupted_loop_makes_no_later_write(void) {
    ambi_program *program = trace(spins_then_writes, 3);
    ambi_tensor *x = ramp(3, 1, 1);
    ambi_set_blocking_hooks(NULL, NULL, interrupt);
    call(program, x);
    ambi_set_blocking_hooks(NULL, NULL, NULL);
    CHECK_ERROR(AMBI_CALLBACK_ERROR, "interrupted");
    CHECK(close_to(x, ramp(3, 1, 1)));
    CHECK(ambi_item(call(program, ambi_negative(x))) == -12);
}

static void *calls_often(void *program) {
    ambi_scope scope = ambi_scope_open();
    bool agrees = true;
    for (int size = 1; size < 40; size++)
        agrees &= close_to(call(program, ramp(size, -5, 1)), stacked(ramp(size, -5, 1)));
    ambi_scope_close(scope);
    return agrees && !ambi_failed() ? program : NULL;
}

static void threads_share_a_program(void) {
    ambi_program *program = trace(stacked, 0);
    pthread_t other;
    void *result = NULL;
    CHECK(pthread_create(&other, NULL, calls_often, program) == 0);
    CHECK(calls_often(program));
    pthread_join(other, &result);
    CHECK(result);
}

static void a_profile_counts_kernels_in_blocks(void) {
    int count, appends = 0, splits = 0;
    ambi_tensor *x = ramp(10, -2.5, 1);
    const ambi_kernel_time *rows = ambi_program_profile(trace(stacked, 0), &x, 1, &count);
    for (int i = 0; i < count; i++) {
        appends += strcmp(rows[i].name, "append") == 0 ? (int)rows[i].count : 0;
        splits += strcmp(rows[i].name, "split_last") == 0 ? (int)rows[i].count : 0;
    }
    CHECK(appends == 10 + 7 && splits == 3);
}

int main(void) {
    RUN(an_empty_output_has_its_other_sizes);
    RUN(carried_values_change_places);
    RUN(updates_run_in_place_through_branches);
    RUN(parts_are_computed_in_their_whole);
    RUN(first_values_stay_unless_all_are_replaced);
    RUN(a_packed_weight_lasts_for_its_own_loop);
    RUN(dead_and_invariant_work_leaves_a_loop);
    RUN(a_branch_that_must_fail_does_so_only_if_taken);
    RUN(what_might_fail_stays_in_its_loop);
    RUN(twin_loops_become_one);
    RUN(an_interrupted_loop_makes_no_later_write);
    RUN(threads_share_a_program);
    RUN(a_profile_counts_kernels_in_blocks);
    return FINISH();
}
