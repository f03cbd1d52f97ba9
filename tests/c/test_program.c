/* Symbolic sizes, programs built from C, the verifier and the memory plan. */
#include <pthread.h>

#include <ambi/ambi.h>

#include "check.h"
#include "compiler/compile.h"
#include "dispatch/markers.h"
#include "ops/primitives/control.h"
#include "ops/primitives/gather.h"

static ambi_tensor *counting(ambi_dims shape) {
    return ambi_reshape(ambi_arange(0, ambi_dim_product(shape.at, shape.count), 1, AMBI_FLOAT32),
                        shape);
}

static double total(ambi_tensor *x) {
    return ambi_item(ambi_sum(x, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false));
}

static ambi_tensor *call(ambi_program *program, ambi_tensor *argument) {
    ambi_tensor *result = NULL;
    ambi_program_call(program, &argument, 1, &result, ambi_program_result_count(program));
    return result;
}

static void equal_expressions_are_one_symbol(void) {
    ambi_trace_begin();
    ambi_dim n = ambi_trace_symbol("n"), m = ambi_trace_symbol("m");
    ambi_trace_input("x", AMBI_DIMS(n, m), AMBI_FLOAT32);
    ambi_dim sum = ambi_dim_add(n, m), difference = ambi_dim_subtract(n, m);
    CHECK(n == ambi_trace_symbol("n") && n != ambi_trace_symbol(NULL) && n != m);
    CHECK(ambi_dim_multiply(sum, difference) ==
          ambi_dim_subtract(ambi_dim_multiply(n, n), ambi_dim_multiply(m, m)));
    CHECK(ambi_dim_divide(ambi_dim_product((ambi_dim[]){6, n, m}, 3), ambi_dim_multiply(m, 2)) ==
          ambi_dim_multiply(3, n));
    CHECK(ambi_dim_divide(ambi_dim_subtract(ambi_dim_multiply(n, 2), 1), 2) == ambi_dim_add(n, -1));
    CHECK(ambi_dim_min(n, sum) == n && ambi_dim_max(n, 0) == n);
    CHECK(!ambi_dim_require_equal(n, ambi_dim_add(n, 1)) && !ambi_dim_require_at_most(n, -1));
    CHECK(!ambi_trace_end(NULL, 0));
    CHECK_ERROR(AMBI_VALUE_ERROR, "no argument has the size 'size");
    ambi_dim_add(n, 1);
    CHECK_ERROR(AMBI_CONVERSION_ERROR, "outside the trace");
    ambi_dim_multiply(INT64_C(1) << 40, INT64_C(1) << 40);
    CHECK_ERROR(AMBI_VALUE_ERROR, "too large");
}

/* The mean of each pair of rows, after the first row is doubled in place. */
static ambi_tensor *pair_means(ambi_tensor *x) {
    x = ambi_tanh(x);
    ambi_tensor *first = ambi_slice_at(x, 0, 0);
    ambi_assign(first, ambi_add(first, first));
    return ambi_mean(ambi_reshape(x, AMBI_DIMS(-1, 6)), AMBI_DIMS(0), AMBI_DEFAULT_DTYPE, false);
}

static ambi_program *trace_pair_means(void) {
    ambi_trace_begin();
    ambi_tensor *y =
        pair_means(ambi_trace_input("x", AMBI_DIMS(ambi_trace_symbol("rows"), 3), AMBI_FLOAT32));
    return ambi_trace_end(&y, 1);
}

static void one_program_serves_every_size_and_is_differentiable(void) {
    ambi_program *program = trace_pair_means();
    for (int64_t rows = 2; rows < 3000; rows *= 6) {
        ambi_tensor *x = ambi_sin(counting(AMBI_DIMS(rows, 3))), *gradients[2];
        ambi_set_grad_req(x, AMBI_GRAD_ADD);
        ambi_tensor *results[] = {call(program, x), pair_means(x)};
        for (int i = 0; i < 2; i++)
            ambi_gradients(&results[i], NULL, 1, &x, 1, 0, &gradients[i]);
        CHECK_CLOSE(total(ambi_abs(ambi_subtract(results[0], results[1]))), 0, 1e-6);
        CHECK_CLOSE(total(ambi_abs(ambi_subtract(gradients[0], gradients[1]))), 0, 1e-6);
    }
    call(program, counting(AMBI_DIMS(3, 3)));
    CHECK_ERROR(AMBI_VALUE_ERROR, "== 3*rows, but they are 6 and 9");
    call(program, counting(AMBI_DIMS(2, 4)));
    CHECK_ERROR(AMBI_VALUE_ERROR, "argument 'x' is float32 with shape (2, 4)");
}

static void a_call_in_a_trace_is_inlined(void) {
    ambi_program *inner = trace_pair_means();
    ambi_trace_begin();
    ambi_dim rows = ambi_dim_multiply(ambi_trace_symbol("n"), 2);
    ambi_tensor *x = ambi_trace_input("x", AMBI_DIMS(ambi_trace_symbol("n"), 6), AMBI_FLOAT32);
    ambi_tensor *y = call(inner, ambi_reshape(x, AMBI_DIMS(rows, 3)));
    ambi_program *outer = ambi_trace_end(&y, 1);
    CHECK(strstr(ambi_program_text(outer, false), "float32[2*n, 3] = tanh("));
    CHECK_CLOSE(total(call(outer, counting(AMBI_DIMS(5, 6)))),
                total(pair_means(counting(AMBI_DIMS(10, 3)))), 1e-6);
}

static void *call_often(void *program) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *x = ambi_sin(counting(AMBI_DIMS(400, 3)));
    double expected = total(pair_means(x));
    bool right = true;
    for (int i = 0; i < 200; i++)
        right &= fabs(total(call(program, x)) - expected) < 1e-5;
    ambi_scope_close(scope);
    return right ? program : NULL;
}

static void threads_share_a_program_from_its_first_call(void) {
    ambi_program *program = trace_pair_means();
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, call_often, program);
    for (int i = 0; i < 3; i++) {
        void *outcome;
        pthread_join(threads[i], &outcome);
        CHECK(outcome == program);
    }
}

static void the_verifier_finds_damage(void) {
    ambi_program *program = trace_pair_means();
    ambi_node **nodes = program->block.nodes.at, *first = nodes[0];
    CHECK(ambi_program_verify(program));
    nodes[0] = nodes[1];
    CHECK(!ambi_program_verify(program));
    CHECK_ERROR(AMBI_VALUE_ERROR, "used before it is defined");
    nodes[0] = first;
    first->out[0]->type.dtype = AMBI_INT8;
    CHECK(!ambi_program_verify(program));
    CHECK_ERROR(AMBI_VALUE_ERROR, "wrong dtype, in a tanh node");
}

static void adds_a_row(void *x, ambi_dim turn, ambi_tensor **sum) {
    *sum = ambi_add(*sum, ambi_slice(x, 0, turn, 1, 1));
}

/* Of a program that sums as many elements of a constant as its argument says. */
static ambi_node *trace_summing_loop(ambi_program **program, ambi_dim limit) {
    ambi_tensor *x = counting(AMBI_DIMS(3));
    ambi_trace_begin();
    ambi_tensor *count = ambi_trace_input("count", AMBI_NO_DIMS, AMBI_INT64);
    ambi_tensor *sum = ambi_zeros(AMBI_DIMS(1), AMBI_FLOAT32);
    ambi_for(limit ? limit : ambi_to_dim(count), adds_a_row, x, &sum, 1);
    *program = ambi_trace_end(&sum, 1);
    ambi_node **node = (*program)->block.nodes.at;
    while ((*node)->primitive != &ambi_while_primitive)
        node++;
    return *node;
}

static void remove_nodes(ambi_program *program, const ambi_primitive *primitive) {
    ambi_node_list *nodes = &program->block.nodes;
    int kept = 0;
    for (int n = 0; n < nodes->count; n++)
        if (nodes->at[n]->primitive != primitive)
            nodes->at[kept++] = nodes->at[n];
    CHECK(kept < nodes->count);
    nodes->count = kept;
}

static void the_verifier_misses_no_test_of_sizes(void) {
    ambi_program *program;
    const ambi_while_attributes *loop = trace_summing_loop(&program, 0)->attributes;
    CHECK(ambi_program_verify(program));
    remove_nodes(loop->body, &ambi_require_primitive);
    CHECK(!ambi_program_verify(program));
    CHECK_ERROR(AMBI_VALUE_ERROR, "nothing tests a condition on sizes, in a slice node");
}

static void a_size_is_defined_once_and_before_its_use(void) {
    ambi_program *program;
    ambi_node *node = trace_summing_loop(&program, 0);
    ambi_while_attributes *loop = node->attributes;
    ambi_dim *turns = (ambi_dim *)node->out[0]->type.shape, limit = loop->limit;
    loop->limit = *turns;
    CHECK(!ambi_program_verify(program));
    CHECK_ERROR(AMBI_VALUE_ERROR, "a size is used before it is defined");
    loop->limit = limit;
    for (int n = 0; program->block.nodes.at[n] != node; n++)
        if (program->block.nodes.at[n]->primitive == &ambi_extent_primitive)
            *turns = program->block.nodes.at[n]->out[0]->type.shape[0];
    CHECK(!ambi_program_verify(program));
    CHECK_ERROR(AMBI_VALUE_ERROR, "not a new symbol");
}

static void a_block_tests_what_its_loop_does_not_prove(void) {
    ambi_program *program;
    trace_summing_loop(&program, 3);
    const ambi_executable *executable = ambi_compile(program);
    for (int n = 0; executable && n < executable->instructions.count; n++)
        CHECK(executable->instructions.at[n].primitive != &ambi_require_primitive);
    ambi_while_attributes *loop = trace_summing_loop(&program, 3)->attributes;
    loop->limit = 4;
    call(program, ambi_zeros(AMBI_NO_DIMS, AMBI_INT64));
    CHECK_ERROR(AMBI_INDEX_ERROR, "index 3 is out of bounds for size 3");
}

static void updates_run_in_place(void) {
    ambi_tensor *table = ambi_zeros(AMBI_DIMS(100, 64), AMBI_FLOAT32);
    ambi_tensor *sum = ambi_zeros(AMBI_DIMS(64), AMBI_FLOAT32);
    ambi_trace_begin();
    ambi_tensor *x = ambi_trace_input("x", AMBI_DIMS(64), AMBI_FLOAT32);
    for (int row = 0; row < 3; row++)
        ambi_assign(ambi_slice_at(table, 0, row), x);
    ambi_assign(sum, ambi_add(sum, ambi_multiply(x, x)));
    ambi_program *program = ambi_trace_end(NULL, 0);
    const ambi_executable *executable = ambi_compile(program);
    CHECK(executable && executable->instructions.count == 5 && executable->arena_bytes == 0);
    for (int i = 0; i < 2; i++)
        call(program, ambi_ones(AMBI_DIMS(64), AMBI_FLOAT32));
    CHECK(total(table) == 3 * 64 && total(sum) == 2 * 64);
}

static void a_scatter_that_ends_a_program_runs_in_place(void) {
    ambi_tensor *table = ambi_zeros(AMBI_DIMS(1000), AMBI_FLOAT32);
    ambi_trace_begin();
    ambi_tensor *places = ambi_trace_input("places", AMBI_DIMS(2), AMBI_INT64);
    ambi_assign(table, ambi_scatter_over(table, (ambi_gather_attributes){.axes = 1}, &places,
                                         ambi_scalar(1)));
    ambi_program *program = ambi_trace_end(NULL, 0);
    const ambi_executable *executable = ambi_compile(program);
    CHECK(executable && executable->arena_bytes < 1000);
    call(program, ambi_from_data((int64_t[]){1, 1000}, AMBI_DIMS(2), AMBI_INT64));
    CHECK_ERROR(AMBI_INDEX_ERROR, "1000");
    CHECK(total(table) == 0);
}

static void filling_rows_keeps_one_version_of_the_buffer(void) {
    enum { ROWS = 40, BYTES = (ROWS + 1) * 64 * 4 };
    ambi_tensor *weight = ambi_ones(AMBI_DIMS(64), AMBI_FLOAT32);
    ambi_set_grad_req(weight, AMBI_GRAD_WRITE);
    ambi_trace_begin();
    ambi_tensor *rows = ambi_copy(ambi_trace_input("x", AMBI_DIMS(ROWS + 1, 64), AMBI_FLOAT32));
    for (int i = 0; i < ROWS; i++)
        ambi_assign(ambi_slice_at(rows, 0, i + 1),
                    ambi_multiply(ambi_slice_at(rows, 0, i), weight));
    ambi_backward(ambi_slice_at(rows, 0, -1), NULL, 0);
    ambi_program *program = ambi_trace_end(NULL, 0);
    const ambi_executable *executable = ambi_compile(program);
    CHECK(executable && executable->arena_bytes < 5L * BYTES);
    call(program, ambi_ones(AMBI_DIMS(ROWS + 1, 64), AMBI_FLOAT32));
    CHECK(total(ambi_get_grad(weight)) == ROWS * 64);
}

static void a_long_chain_reuses_two_buffers(void) {
    ambi_tensor *weight = ambi_eye(32, 32, 0, AMBI_FLOAT32);
    ambi_trace_begin();
    ambi_tensor *x = ambi_trace_input("x", AMBI_DIMS(8, 32), AMBI_FLOAT32);
    for (int layer = 0; layer < 50; layer++)
        x = ambi_add(ambi_matmul(x, weight), ambi_scalar(1));
    ambi_program *program = ambi_trace_end(&x, 1);
    const ambi_executable *executable = ambi_compile(program);
    CHECK(executable && executable->instructions.count == 51 &&
          executable->arena_bytes == 2L * 8 * 32 * 4);
    CHECK(total(call(program, ambi_zeros(AMBI_DIMS(8, 32), AMBI_FLOAT32))) == 50 * 8 * 32);
}

static void a_failed_trace_ends_cleanly(void) {
    ambi_trace_begin();
    ambi_tensor *x = ambi_trace_input("x", AMBI_DIMS(2), AMBI_FLOAT32);
    ambi_item(ambi_slice_at(x, 0, 0));
    ambi_trace_begin();
    CHECK(!ambi_trace_end(&x, 1) && !ambi_trace_end(&x, 1) && !ambi_is_tracing());
    CHECK_ERROR(AMBI_CONVERSION_ERROR, "item");
    ambi_exp(x);
    CHECK_ERROR(AMBI_CONVERSION_ERROR, "outside the trace");
    ambi_tensor *result = NULL;
    ambi_program_call(NULL, NULL, 0, &result, 1);
    CHECK(result && ambi_ndim(result) == 0);
    CHECK_ERROR(AMBI_VALUE_ERROR, "NULL");
}

int main(void) {
    RUN(equal_expressions_are_one_symbol);
    RUN(one_program_serves_every_size_and_is_differentiable);
    RUN(a_call_in_a_trace_is_inlined);
    RUN(threads_share_a_program_from_its_first_call);
    RUN(the_verifier_finds_damage);
    RUN(the_verifier_misses_no_test_of_sizes);
    RUN(a_size_is_defined_once_and_before_its_use);
    RUN(a_block_tests_what_its_loop_does_not_prove);
    RUN(updates_run_in_place);
    RUN(a_scatter_that_ends_a_program_runs_in_place);
    RUN(filling_rows_keeps_one_version_of_the_buffer);
    RUN(a_long_chain_reuses_two_buffers);
    RUN(a_failed_trace_ends_cleanly);
    return FINISH();
}
