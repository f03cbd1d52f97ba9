/* Each fast kernel against its decomposition, at sizes that reach every tail, tile and thread. The
 * operator table checks both against NumPy, at small sizes. */
#include "check.h"
#include "ops/primitives/attention.h"
#include "ops/primitives/optim.h"
#include "ops/primitives/rows.h"

static ambi_dtype dtype;

/* Unrelated values in [-scale, scale], others on each call. */
static ambi_tensor *noise(ambi_dims shape, double scale) {
    static int64_t calls;
    ambi_tensor *places = ambi_iota(ambi_dim_product(shape.at, shape.count));
    places = ambi_astype(ambi_add(places, ambi_integer(17 * ++calls)), AMBI_FLOAT64);
    ambi_tensor *values = ambi_multiply(ambi_sin(ambi_square(places)), ambi_scalar(scale));
    return ambi_astype(ambi_reshape(values, shape), dtype);
}

static double largest(ambi_tensor *x) {
    return ambi_item(ambi_max(ambi_abs(x), AMBI_ALL_AXES, false));
}

/* The decomposition runs in float64. Returns the kernel's outputs, until the next call. */
static ambi_tensor **compare(const ambi_primitive *primitive, const void *attributes,
                             ambi_tensor *const *inputs, int input_count, int output_count) {
    static ambi_tensor *actual[5];
    ambi_tensor *wide[12], *expected[5];
    for (int i = 0; i < input_count; i++)
        wide[i] =
            ambi_dtype_of(inputs[i]) == dtype ? ambi_astype(inputs[i], AMBI_FLOAT64) : inputs[i];
    ambi_apply_many(primitive, attributes, inputs, input_count, actual, output_count);
    primitive->decompose(wide, input_count, attributes, expected);
    double tolerance = dtype == AMBI_FLOAT64 ? 1e-13 : dtype == AMBI_FLOAT32 ? 1e-5 : 1e-3;
    for (int i = 0; i < output_count && ambi_ok(); i++) {
        CHECK(ambi_same_shape(&actual[i]->array, &expected[i]->array));
        double error = largest(ambi_subtract(actual[i], expected[i]));
        if (!(error <= tolerance * fmax(1, largest(expected[i]))))
            REPORT("%s: output %d, %s %s, is off by %g", primitive->name, i, ambi_dtype_name(dtype),
                   AMBI_SHAPE_TEXT(&actual[i]->array), error);
    }
    return actual;
}

static void check_rows(int64_t rows, int64_t columns) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *x = noise(AMBI_DIMS(rows, columns), 4), *g = noise(AMBI_DIMS(rows, columns), 1);
    ambi_tensor *weight = noise(AMBI_DIMS(columns), 2), *bias = noise(AMBI_DIMS(columns), 2);
    ambi_tensor *y = compare(&ambi_softmax_primitive, NULL, AMBI_TENSORS(x), 1)[0];
    compare(&ambi_softmax_grad_primitive, NULL, AMBI_TENSORS(g, y), 1);
    y = compare(&ambi_log_softmax_primitive, NULL, AMBI_TENSORS(x), 1)[0];
    compare(&ambi_log_softmax_grad_primitive, NULL, AMBI_TENSORS(g, y), 1);

    ambi_tensor *labels = ambi_remainder(ambi_square(ambi_iota(rows)), ambi_integer(columns));
    labels = ambi_reshape(labels, AMBI_DIMS(rows, 1));
    for (int mode = 0; mode < 2; mode++) {
        ambi_layer_norm_attributes norm = {1e-2, mode, true, true};
        compare(&ambi_layer_norm_primitive, &norm, AMBI_TENSORS(x, weight, bias), 1);
        compare(&ambi_layer_norm_grad_primitive, &norm, AMBI_TENSORS(g, x, weight), 3);
        compare(&ambi_layer_norm_grad_primitive, &norm,
                AMBI_TENSORS(ambi_flip(g, AMBI_ALL_AXES), x, ambi_flip(weight, AMBI_ALL_AXES)), 3);
        norm.has_weight = norm.has_bias = false;
        compare(&ambi_layer_norm_primitive, &norm, AMBI_TENSORS(x), 1);
        compare(&ambi_layer_norm_grad_primitive, &norm, AMBI_TENSORS(g, x), 1);
        ambi_cross_entropy_attributes entropy = {4, 0.1, mode};
        compare(&ambi_cross_entropy_primitive, &entropy, AMBI_TENSORS(x, labels), 1);
        compare(&ambi_cross_entropy_grad_primitive, &entropy,
                AMBI_TENSORS(ambi_slice(g, 1, 0, 1, 1), x, labels), 1);
    }
    ambi_scope_close(scope);
}

static void row_kernels(void) {
    const int64_t widths[] = {1, 2, 7, 16, 17, 48, 65, 513, 2100};
    for (int i = 0; i < AMBI_COUNT(widths); i++)
        check_rows(5, widths[i]);
    check_rows(701, 35);
}

/* Laid out as a transformer does, with the heads inside the positions. */
static ambi_tensor *heads_of(int64_t heads, int64_t positions, int64_t width) {
    return ambi_swapaxes(noise(AMBI_DIMS(positions, heads, width), 1), 0, 1);
}

static void check_attention(int64_t heads, int64_t queries, int64_t keys, bool causal,
                            bool masked) {
    ambi_scope scope = ambi_scope_open();
    ambi_attention_attributes attributes = {0.7, causal};
    ambi_tensor *query = heads_of(heads, queries, 19), *key = heads_of(heads, keys, 19);
    ambi_tensor *value = heads_of(heads, keys, 16), *mask = noise(AMBI_DIMS(queries, keys), 2);
    mask = ambi_where(ambi_less(mask, ambi_scalar(0)), ambi_scalar(-INFINITY), mask);
    /* The last query sees nothing in its first tiles. */
    ambi_assign(ambi_slice(ambi_slice_at(mask, 0, -1), 0, 0, keys * 3 / 4, 1),
                ambi_scalar(-INFINITY));
    mask = ambi_broadcast_to(mask, AMBI_DIMS(heads, queries, keys));
    ambi_tensor **out = compare(&ambi_attention_primitive, &attributes,
                                (ambi_tensor *[]){query, key, value, mask}, 3 + masked, 3);
    ambi_tensor *head = heads_of(heads, queries, 16), *baseline = heads_of(heads, queries, 1);
    ambi_tensor *inputs[] = {query, key, value, head, out[1], out[2], baseline, mask};
    compare(&ambi_attention_grad_primitive, &attributes, inputs, 7 + masked, 3);
    ambi_scope_close(scope);
}

static void attention_kernels(void) {
    const int64_t sizes[][3] = {{1, 1, 1}, {2, 1, 4200}, {3, 2, 9}, {4, 17, 140}, {1, 195, 130}};
    for (int i = 0; i < AMBI_COUNT(sizes); i++)
        for (int mode = 0; mode < 4; mode++)
            check_attention(sizes[i][0], sizes[i][1], sizes[i][2], mode & 1, mode & 2);
}

static void check_step(const ambi_primitive *primitive, const void *attributes, int values,
                       const double *settings, int setting_count) {
    for (int turn = 0; turn < 3; turn++) {
        ambi_scope scope = ambi_scope_open();
        ambi_dims shape = turn == 1 ? AMBI_DIMS(131, 101) : AMBI_DIMS(3, 7);
        ambi_tensor *inputs[12];
        int count = 0;
        /* State near 1/2 serves as a mean, and as a mean square that is above the mean's square. */
        while (count < values)
            inputs[count++] = ambi_add(noise(shape, 0.1), ambi_scalar(0.5));
        inputs[count++] = ambi_integer(5 * turn);
        inputs[count++] =
            ambi_transpose(noise(AMBI_DIMS(shape.at[1], shape.at[0]), 1), AMBI_ALL_AXES);
        inputs[count++] = ambi_boolean(turn < 2);
        for (int i = 0; i < setting_count; i++)
            inputs[count++] = ambi_from_data(&settings[i], AMBI_NO_DIMS, AMBI_FLOAT64);
        compare(primitive, attributes, inputs, count, values + 1);
        ambi_scope_close(scope);
    }
}

static void optimizer_kernels(void) {
    for (int first = 0; first < 2; first++) {
        for (int second = 0; second < 2; second++) {
            check_step(&ambi_adam_step_primitive, &(ambi_adam_attributes){first, second},
                       3 + second, (double[]){0.5, 0.8, 0.9, 0.1, 0.2}, 5);
            check_step(&ambi_sgd_step_primitive, &(ambi_sgd_attributes){first, second && first},
                       1 + first, (double[]){0.5, 0.9 * first, 0.3, 0.2}, 4);
            check_step(&ambi_rmsprop_step_primitive, &(ambi_rmsprop_attributes){first, second},
                       2 + first + second, (double[]){0.5, 0.9, 0.1, 0.2, 0.7 * first}, 5);
        }
    }
}

static void amsgrad_divides_by_the_highest_square(void) {
    ambi_tensor *x = ambi_ones(AMBI_NO_DIMS, AMBI_FLOAT32),
                *step = ambi_zeros(AMBI_NO_DIMS, AMBI_INT64);
    ambi_tensor *mean = ambi_zeros(AMBI_NO_DIMS, AMBI_FLOAT32), *square = ambi_copy(mean);
    ambi_tensor *highest = ambi_full(AMBI_NO_DIMS, ambi_scalar(16), AMBI_FLOAT32),
                *zero = ambi_scalar(0);
    ambi_adam_options options = {.lr = ambi_scalar(1), .beta1 = zero, .beta2 = zero, .eps = zero};
    ambi_set_grad_req(x, AMBI_GRAD_WRITE);
    ambi_backward(x, NULL, 0);
    ambi_amsgrad_step(x, mean, square, highest, step, &options);
    CHECK(ambi_item(x) == 0.75 && ambi_item(square) == 1 && ambi_item(highest) == 16);
    ambi_amsgrad_step(x, mean, square, NULL, step, &options);
    CHECK_ERROR(AMBI_VALUE_ERROR, "max_exp_avg_sq");
}

static void formulas_give_their_values(void) {
    ambi_tensor *x = ambi_from_data((double[]){3, -4}, AMBI_DIMS(2), AMBI_FLOAT64);
    CHECK(ambi_item(ambi_prelu(ambi_scalar(-4), ambi_scalar(0.5))) == -2);
    CHECK(ambi_item(ambi_huber_loss(x, ambi_negative(x), 7, AMBI_LOSS_SUM)) == 18 + 31.5);
    CHECK(fabs(ambi_item(ambi_cosine_similarity(x, ambi_abs(x), 0, 0)) + 7.0 / 25) < 1e-15);
    ambi_huber_loss(x, x, 0, AMBI_LOSS_SUM);
    CHECK_ERROR(AMBI_VALUE_ERROR, "delta");
}

static void unknown_options_are_refused(void) {
    ambi_tensor *x = ambi_ones(AMBI_DIMS(1), AMBI_FLOAT32);
    ambi_set_grad_req(x, AMBI_GRAD_WRITE);
    ambi_backward(x, NULL, 0);
    ambi_sgd_step(x, NULL, NULL, &(ambi_sgd_options){.reserved = {[7] = 1}});
    CHECK_ERROR(AMBI_VALUE_ERROR, "sgd_step: an option");
    CHECK(ambi_item(x) == 1);
}

int main(void) {
    ambi_set_num_threads(3);
    const ambi_dtype dtypes[] = {AMBI_FLOAT16, AMBI_FLOAT32, AMBI_FLOAT64};
    for (int i = 0; i < AMBI_COUNT(dtypes); i++) {
        dtype = dtypes[i];
        RUN(row_kernels);
        RUN(optimizer_kernels);
        if (dtype != AMBI_FLOAT16)
            RUN(attention_kernels);
    }
    RUN(amsgrad_divides_by_the_highest_square);
    RUN(formulas_give_their_values);
    RUN(unknown_options_are_refused);
    return FINISH();
}
