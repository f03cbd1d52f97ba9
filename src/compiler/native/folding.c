/* conv(x, w) * scale + shift = conv(x, w * scale) + shift, for weights with a number per channel.
 * Batch norm in eval mode has that form, however it was written. */
#include "compiler/native/native.h"
#include "ops/primitives/conv.h"
#include "ops/primitives/elementwise.h"

enum { MOST_STEPS = 8 };

/* A node that adds, subtracts, multiplies or divides by a weight. */
typedef struct {
    ambi_row row;
    const ambi_value *operand, *weight;
} step;

static bool is_per_channel(const ambi_survey *block, const ambi_value *value,
                           const ambi_array *image) {
    const ambi_array *type = &value->type;
    bool fits = ambi_facts_of(block, value)->is_weight && type->ndim >= 1 && type->ndim <= 4 &&
                type->shape[type->ndim - 1] == image->shape[3];
    for (int axis = 0; fits && axis < type->ndim - 1; axis++)
        fits = type->shape[axis] == 1;
    return fits;
}

static bool is_scaling(ambi_row row) {
    return row == AMBI_ROW_multiply || row == AMBI_ROW_divide;
}

static bool find_step(const ambi_survey *block, const ambi_node *node, step *found) {
    static const ambi_row rows[] = {AMBI_ROW_add, AMBI_ROW_multiply, AMBI_ROW_subtract,
                                    AMBI_ROW_divide};
    const ambi_array *image = &node->out[0]->type;
    for (int i = 0; i < AMBI_COUNT(rows) && image->ndim == 4; i++) {
        bool commutes = i < 2;
        if (node->primitive != &ambi_elementwise_rows[rows[i]].primitive)
            continue;
        for (int side = 0; side <= commutes; side++) {
            *found = (step){rows[i], node->in[side], node->in[!side]};
            if (is_per_channel(block, found->weight, image) &&
                ambi_same_shape(&found->operand->type, image))
                return true;
        }
    }
    return false;
}

/* Stores the steps from the last to the first, and returns the convolution before them or NULL. */
static const ambi_node *find_steps(const ambi_survey *block, const ambi_node *node, step *steps,
                                   int *count) {
    bool scales = false;
    for (*count = 0; *count < MOST_STEPS && find_step(block, node, &steps[*count]); ++*count) {
        const ambi_facts *facts = ambi_facts_of(block, steps[*count].operand);
        if (facts->uses != 1 || !(node = steps[*count].operand->producer))
            return NULL;
        scales |= is_scaling(steps[*count].row);
    }
    return scales && node->primitive == &ambi_conv_primitive &&
                   ambi_facts_of(block, node->in[1])->is_weight
               ? node
               : NULL;
}

ambi_tensor *ambi_fold_scaling(const ambi_survey *block, const ambi_node *node,
                               ambi_tensor *const *tensors) {
    step steps[MOST_STEPS];
    int count;
    const ambi_node *conv = find_steps(block, node, steps, &count);
    if (!conv || ambi_attributes_have_symbols(conv->primitive, conv->attributes))
        return NULL;
    ambi_tensor *weight = tensors[conv->in[1]->id], *bias = NULL;
    ambi_dim channels = ambi_axis_size(weight, 0);
    for (const step *s = steps + count - 1; s >= steps; s--) {
        ambi_tensor *each = ambi_reshape(tensors[s->weight->id], AMBI_DIMS(channels));
        if (is_scaling(s->row))
            weight =
                ambi_apply_row(s->row, weight, ambi_reshape(each, AMBI_DIMS(channels, 1, 1, 1)));
        if (bias)
            bias = ambi_apply_row(s->row, bias, each);
        else if (!is_scaling(s->row))
            bias = s->row == AMBI_ROW_add ? each : ambi_negative(each);
    }
    ambi_tensor *y = ambi_apply(conv->primitive, conv->attributes,
                                AMBI_TENSORS(tensors[conv->in[0]->id], weight));
    return bias ? ambi_add(y, bias) : y;
}
