/* Programs that no trace makes, but that a file could describe. */
#include <ambi/ambi.h>
#include <math.h>
#include <stdlib.h>

#include "check.h"
#include "io/program_format.h"
#include "ops/primitives/correlate.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/gather.h"
#include "ops/primitives/matmul.h"

static ambi_program *through_description(const ambi_program *program) {
    ambi_description description = {0};
    ambi_describe_program(&description, program, &(ambi_labels){0});
    ambi_program *read =
        ambi_program_described_by(description.bytes.at, description.bytes.count, NULL, NULL);
    free(description.bytes.at);
    free(description.tensors.at);
    return read;
}

static void *last_attributes(const ambi_program *program) {
    return (void *)program->block.nodes.at[program->block.nodes.count - 1]->attributes;
}

/* Of a float32[n, n] by itself. */
static ambi_program *product(void) {
    ambi_trace_begin();
    ambi_dim n = ambi_trace_symbol("n");
    ambi_tensor *x = ambi_trace_input("x", AMBI_DIMS(n, n), AMBI_FLOAT32), *y = ambi_matmul(x, x);
    return ambi_trace_end(&y, 1);
}

static void a_flag_is_no_symbol(void) {
    ambi_program *program = product();
    CHECK(through_description(program));
    ambi_matmul_attributes *attributes = last_attributes(program);
    attributes->transpose_a = program->block.inputs.at[0]->type.shape[0];
    CHECK(!through_description(program));
    CHECK_ERROR(AMBI_VALUE_ERROR, "a flag or an axis is a symbol");
}

static void a_gradient_has_the_type_of_its_owner(void) {
    const ambi_port_kind kinds[] = {AMBI_PORT_GRADIENT, AMBI_PORT_HAS_GRADIENT};
    const ambi_dtype dtypes[] = {AMBI_FLOAT32, AMBI_BOOL};
    for (int i = 0; i < AMBI_COUNT(kinds); i++) {
        ambi_program *program = product();
        ambi_port port = ambi_plain_port(kinds[i]);
        port.owner = 0;
        ambi_program_add_input(program, &port, &(ambi_array){NULL, dtypes[i], 1, (int64_t[]){99}});
        CHECK(!through_description(program));
        CHECK_ERROR(AMBI_VALUE_ERROR, "a value has the wrong shape");
    }
}

static void an_unknown_caller_of_gather_is_indexing(void) {
    ambi_tensor *index = ambi_iota(3);
    ambi_gather_from(ambi_iota(2), (ambi_gather_attributes){.axes = 1, .caller = 1 << 20}, &index);
    CHECK_ERROR(AMBI_INDEX_ERROR, "index: ");
}

/* The series have a number of terms that grows with the order. */
static void special_functions_end_for_vast_orders(void) {
    ambi_tensor *vast = ambi_full(AMBI_NO_DIMS, ambi_scalar(1e30), AMBI_FLOAT64);
    CHECK(isnan(ambi_item(ambi_bessel_i(vast, ambi_scalar(1)))));
    CHECK(ambi_item(ambi_polygamma(ambi_multiply(vast, ambi_scalar(100)), vast)) == -INFINITY);
}

/* UBSan is the judge of the kernel's arithmetic. */
static void a_vast_step_takes_one_element(void) {
    ambi_trace_begin();
    ambi_dim n = ambi_trace_symbol("n");
    ambi_tensor *x = ambi_trace_input("x", AMBI_DIMS(n), AMBI_INT64);
    ambi_tensor *one = ambi_slice(x, 0, 0, n, AMBI_DIM_LIMIT / 2);
    ambi_tensor *y = ambi_apply_correlate(ambi_ones(AMBI_DIMS(17), AMBI_INT64), one, 0, 17);
    ambi_program *program = ambi_trace_end(&y, 1);
    x = ambi_full(AMBI_DIMS(1), ambi_integer(3), AMBI_INT64);
    ambi_program_call(program, &x, 1, &y, 1);
    CHECK(ambi_item(ambi_sum(y, AMBI_ALL_AXES, AMBI_INT64, false)) == 3 * 17);
}

int main(void) {
    RUN(a_flag_is_no_symbol);
    RUN(a_gradient_has_the_type_of_its_owner);
    RUN(an_unknown_caller_of_gather_is_indexing);
    RUN(special_functions_end_for_vast_orders);
    RUN(a_vast_step_takes_one_element);
    return FINISH();
}
