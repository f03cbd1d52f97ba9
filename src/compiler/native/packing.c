/* Products and convolutions pack their right operand into panels on every call. For a weight that
 * is a node of its own, which the executor runs only when the weight has changed. These primitives
 * exist only in compiled programs, as the panels' layout depends on the CPU. */
#include "compiler/native/native.h"
#include "kernels/conv/winograd.h"
#include "kernels/gemm.h"
#include "kernels/matmul.h"
#include "ops/primitives/conv.h"
#include "ops/primitives/matmul.h"

/* Narrower weights, or fewer rows, are read in place. With more rows, packing costs next to
 * nothing.
 */
enum { FEWEST_COLUMNS = 16, FEWEST_ROWS = 7, MOST_ROWS = 512 };

/* pack(b [groups, depth, columns]) -> [groups, the elements of its panels] */

static ambi_dims packed_shape(ambi_dtype dtype, int64_t groups, int64_t depth, int64_t columns) {
    return AMBI_DIMS(groups, ambi_gemm_packed_count(dtype, depth, columns));
}

static void infer_pack(const ambi_launch *call, ambi_type *type) {
    const ambi_array *b = call->in;
    *type = (ambi_type){b->dtype, packed_shape(b->dtype, b->shape[0], b->shape[1], b->shape[2])};
}

static void pack(const ambi_launch *call) {
    const ambi_array *b = call->in;
    int64_t size = ambi_dtype_size(b->dtype);
    for (int64_t group = 0; group < b->shape[0]; group++)
        ambi_gemm_pack(b->dtype, (char *)call->out->data + group * call->out->shape[1] * size,
                       (ambi_matrix){(const char *)b->data + group * b->strides[0] * size,
                                     b->strides[1], b->strides[2]},
                       b->shape[1], b->shape[2]);
}

static const ambi_primitive pack_primitive = {
    .name = "pack",
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_PACKS_WEIGHT,
    .infer = infer_pack,
    .kernel = {[AMBI_CPU] = pack},
};

/* packed_matmul(a, panels), for a weight of the shape [depth, columns] */

typedef struct {
    int64_t transpose_a, depth, columns;
} product_attributes;

/* The weight that the panels were made of. Only its type is of use. */
static ambi_array weight_of(const ambi_launch *call, const int64_t *shape, int ndim) {
    static const int64_t no_strides[4];
    return (ambi_array){call->in[1].data, call->in[1].dtype, ndim, shape, no_strides};
}

static void infer_product(const ambi_launch *call, ambi_type *type) {
    const product_attributes *how = call->attributes;
    ambi_array in[] = {call->in[0], weight_of(call, &how->depth, 2)};
    ambi_infer(&(ambi_launch){&ambi_matmul_primitive, &(ambi_matmul_attributes){how->transpose_a},
                              in, NULL, 2, 1},
               type);
}

static void multiply(const ambi_launch *call) {
    const product_attributes *how = call->attributes;
    ambi_multiply_by_panels(call->out, call->in, how->transpose_a, call->in[1].data,
                            call->epilogue);
}

static ambi_routine *prepare_product(const ambi_launch *call, uint64_t fixed) {
    (void)fixed;
    return ambi_multiply_by_panels_prepare(
        call->out, call->in, ((const product_attributes *)call->attributes)->transpose_a);
}

static const ambi_primitive product_primitive = {
    .name = "packed_matmul",
    .fields = (const ambi_field[]){{"transpose_a", AMBI_FIELD_INT},
                                   {"depth", AMBI_FIELD_INT},
                                   {"columns", AMBI_FIELD_INT},
                                   {0}},
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_TAKES_EPILOGUE,
    .infer = infer_product,
    .kernel = {[AMBI_CPU] = multiply},
    .prepare = prepare_product,
};

static ambi_tensor *packed_product(const ambi_node *node, ambi_tensor *a, ambi_tensor *b) {
    const ambi_matmul_attributes *how = node->attributes;
    const ambi_array *result = &node->out[0]->type;
    ambi_dim rows = 1;
    for (int axis = 0; axis < result->ndim - 1 && rows >= 0; axis++)
        rows = result->shape[axis] < 0
                   ? -1
                   : ambi_min64(rows * ambi_min64(result->shape[axis], INT32_MAX), INT32_MAX);
    ambi_dim columns = result->shape[result->ndim - 1];
    if (ambi_ndim(b) != 2 || columns < FEWEST_COLUMNS ||
        (rows >= 0 && (rows < FEWEST_ROWS || rows > MOST_ROWS)))
        return NULL;
    b = ambi_expand_dims(how->transpose_b ? ambi_swapaxes(b, 0, 1) : b, AMBI_DIMS(0));
    return ambi_apply(&product_primitive,
                      &(product_attributes){how->transpose_a, ambi_axis_size(b, 1), columns},
                      AMBI_TENSORS(a, ambi_apply(&pack_primitive, NULL, &b, 1)));
}

/* packed_conv(x, panels) */

typedef struct {
    ambi_conv_attributes options;
    ambi_dims weight;
} conv_attributes;

/* The call of conv that it stands for. `in` has room for the operands. */
static ambi_launch plain_conv(const ambi_launch *call, ambi_array *in) {
    const conv_attributes *how = call->attributes;
    in[0] = call->in[0];
    in[1] = weight_of(call, how->weight.at, 4);
    return (ambi_launch){&ambi_conv_primitive, &how->options, in, call->out, 2, 1, call->epilogue};
}

static void infer_conv(const ambi_launch *call, ambi_type *type) {
    ambi_array in[2];
    ambi_launch plain = plain_conv(call, in);
    ambi_infer(&plain, type);
}

static void convolve(const ambi_launch *call) {
    ambi_array in[2];
    ambi_launch plain = plain_conv(call, in);
    ambi_conv conv = ambi_conv_of(&plain);
    conv.is_packed = true;
    ambi_conv_forward(&conv, in[0].data, in[1].data, call->out->data, call->epilogue);
}

static const ambi_primitive conv_primitive = {
    .name = "packed_conv",
    .fields = (const ambi_field[]){AMBI_CONV_FIELDS, {"weight", AMBI_FIELD_DIMS}, {0}},
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_DENSE_INPUTS | AMBI_TAKES_EPILOGUE,
    .infer = infer_conv,
    .kernel = {[AMBI_CPU] = convolve},
};

/* winograd_conv(x, weight, winograd_pack(weight)) */

typedef struct {
    ambi_conv_attributes options;
    int64_t side;
} winograd_attributes;

static void infer_transformed(const ambi_launch *call, ambi_type *type) {
    const ambi_dim *shape = call->in->shape;
    int side = (int)*(const int64_t *)call->attributes;
    *type = (ambi_type){AMBI_FLOAT32, AMBI_DIMS(ambi_winograd_count(side, shape[1], shape[0]))};
}

static void transform(const ambi_launch *call) {
    ambi_winograd_pack((int)*(const int64_t *)call->attributes, call->out->data, call->in->data,
                       call->in->shape[1], call->in->shape[0]);
}

static const ambi_primitive transform_primitive = {
    .name = "winograd_pack",
    .fields = (const ambi_field[]){{"side", AMBI_FIELD_INT}, {0}},
    .inputs = 1,
    .outputs = 1,
    .flags = AMBI_DENSE_INPUTS | AMBI_PACKS_WEIGHT,
    .infer = infer_transformed,
    .kernel = {[AMBI_CPU] = transform},
};

static void infer_winograd(const ambi_launch *call, ambi_type *type) {
    ambi_infer(&(ambi_launch){&ambi_conv_primitive, call->attributes, call->in, NULL, 2, 1}, type);
}

static void convolve_tiles(const ambi_launch *call) {
    ambi_conv conv = ambi_conv_of(call);
    ambi_winograd_forward(&conv, (int)((const winograd_attributes *)call->attributes)->side,
                          call->in[0].data, call->in[2].data, call->in[1].data, call->out->data,
                          call->epilogue);
}

static const ambi_primitive winograd_primitive = {
    .name = "winograd_conv",
    .fields = (const ambi_field[]){AMBI_CONV_FIELDS, {"side", AMBI_FIELD_INT}, {0}},
    .inputs = 3,
    .outputs = 1,
    .flags = AMBI_DENSE_INPUTS | AMBI_TAKES_EPILOGUE,
    .infer = infer_winograd,
    .kernel = {[AMBI_CPU] = convolve_tiles},
};

/* 0 unless that method applies, and is the faster. */
static int64_t winograd_side(const ambi_node *node) {
    const ambi_conv_attributes *options = node->attributes;
    const ambi_array *weight = &node->in[1]->type;
    bool applies = weight->dtype == AMBI_FLOAT32 && options->groups == 1;
    for (int axis = 0; axis < 2; axis++)
        applies = applies && weight->shape[2 + axis] == 3 && options->stride.at[axis] == 1 &&
                  options->dilation.at[axis] == 1;
    const ambi_dim *y = node->out[0]->type.shape;
    return applies ? ambi_winograd_side(ambi_max64(y[0], -1), ambi_max64(y[1], -1),
                                        ambi_max64(y[2], -1), weight->shape[1], weight->shape[0])
                   : 0;
}

static ambi_tensor *packed_conv(const ambi_node *node, ambi_tensor *x, ambi_tensor *weight) {
    conv_attributes how = {*(const ambi_conv_attributes *)node->attributes, ambi_shape(weight)};
    const ambi_dim *shape = how.weight.at, groups = how.options.groups;
    if (shape[0] / groups < FEWEST_COLUMNS)
        return NULL;
    winograd_attributes tiled = {how.options, winograd_side(node)};
    if (tiled.side)
        return ambi_apply(
            &winograd_primitive, &tiled,
            AMBI_TENSORS(x, weight, ambi_apply(&transform_primitive, &tiled.side, &weight, 1)));
    ambi_tensor *rows =
        ambi_reshape(weight, AMBI_DIMS(groups, shape[0] / groups, shape[1] * shape[2] * shape[3]));
    ambi_tensor *columns = ambi_swapaxes(rows, 1, 2);
    return ambi_apply(&conv_primitive, &how,
                      AMBI_TENSORS(x, ambi_apply(&pack_primitive, NULL, &columns, 1)));
}

ambi_tensor *ambi_pack_weights(const ambi_survey *block, const ambi_node *node,
                               ambi_tensor *const *tensors) {
    bool multiplies = node->primitive == &ambi_matmul_primitive;
    if (!multiplies && node->primitive != &ambi_conv_primitive)
        return NULL;
    const ambi_value *weight = node->in[1];
    if (!ambi_facts_of(block, weight)->is_weight || ambi_array_count(&weight->type) == 0 ||
        (weight->type.dtype != AMBI_FLOAT32 && weight->type.dtype != AMBI_FLOAT64) ||
        ambi_attributes_have_symbols(node->primitive, node->attributes))
        return NULL;
    return (multiplies ? packed_product : packed_conv)(node, tensors[node->in[0]->id],
                                                       tensors[weight->id]);
}
