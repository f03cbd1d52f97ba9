#include "kernels/optim.h"

#include "kernels/rows.h"

void ambi_step_run(ambi_step_rule rule, const ambi_step_factors *factors,
                   const ambi_array *gradient, const ambi_array *values, const ambi_array *updated,
                   int count) {
    const ambi_step_kernels *kernels = AMBI_ISA_PICK(ambi_steps);
    ambi_dtype lane = ambi_dtypes[values->dtype].lane, dtypes[2 + 2 * AMBI_MAX_STEP_VALUES];
    ambi_array inputs[2 + AMBI_MAX_STEP_VALUES] = {ambi_settings_operand(factors), *gradient};
    for (int i = 0; i < count; i++)
        inputs[2 + i] = values[i];
    for (int i = 0; i < 2 + 2 * count; i++)
        dtypes[i] = i == 0 ? inputs[0].dtype : lane;
    ambi_loop loop = {.body = (lane == AMBI_FLOAT32 ? kernels->f32 : kernels->f64)[rule],
                      .inputs = 2 + count,
                      .outputs = count,
                      .dtypes = dtypes,
                      .per_row = 1,
                      .cost = 2 * (int64_t)count};
    ambi_loop_run(&loop, inputs, updated);
}
