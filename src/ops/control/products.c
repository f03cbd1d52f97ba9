/* Taking the gradients of weights out of a backward loop.
 *
 * Each turn would add a thin product to a whole matrix, which costs more in memory traffic than in
 * arithmetic. The sum of those products is one product of all their rows, so the turns only put
 * their factors aside. */
#include "dispatch/markers.h"
#include "dispatch/trace.h"
#include "ops/control/joint.h"
#include "ops/ops.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/matmul.h"
#include "ops/primitives/views.h"

static ambi_value *past_stops(ambi_value *value) {
    while (value->producer && value->producer->primitive == &ambi_stop_gradient_primitive)
        value = value->producer->in[0];
    return value;
}

static const ambi_node *made_by(ambi_value *value, const ambi_primitive *primitive) {
    const ambi_node *node = past_stops(value)->producer;
    return node && node->primitive == primitive ? node : NULL;
}

/* A term of a sum that is left.T @ right, in any shape, or zeros unless `flag` holds. */
typedef struct {
    ambi_value *flag, *factors[2];
    bool transposed[2]; /* the factor is the transpose of that value */
} product_term;

static ambi_dim factor_size(const product_term *term, int factor, int axis) {
    return term->factors[factor]->type.shape[axis != term->transposed[factor]];
}

static bool is_mask(const ambi_node *where) {
    const ambi_tensor *other = ambi_constant_of(past_stops(where->in[2]));
    if (!other || other->array.ndim != 0 || where->in[0]->type.ndim != 0)
        return false;
    for (int64_t i = 0; i < ambi_dtype_size(other->array.dtype); i++)
        if (((const char *)other->array.data)[i])
            return false;
    return true;
}

static bool match(ambi_value *value, product_term *term) {
    const ambi_node *node = made_by(value, &ambi_where_elementwise.primitive);
    *term = (product_term){node && is_mask(node) ? node->in[0] : NULL};
    value = term->flag ? node->in[1] : value;
    while ((node = made_by(value, &ambi_reshape_primitive)))
        value = node->in[0];
    node = made_by(value, &ambi_transpose_primitive);
    bool swaps = node && value->type.ndim == 2 && ambi_view_dims(node->attributes)->at[0] == 1;
    node = made_by(swaps ? node->in[0] : value, &ambi_matmul_primitive);
    if (!node || node->out[0]->type.ndim != 2)
        return false;
    const ambi_matmul_attributes *options = node->attributes;
    term->factors[swaps] = past_stops(node->in[0]);
    term->factors[!swaps] = past_stops(node->in[1]);
    term->transposed[swaps] = !options->transpose_a;
    term->transposed[!swaps] = options->transpose_b;
    return true;
}

/* The rows must be as many in each turn, and take less room than the matrix that they make. */
static bool is_worth_deferring(const ambi_joint *joint, const product_term *term) {
    ambi_dim rows = factor_size(term, 0, 0), left = factor_size(term, 0, 1);
    ambi_dim right = factor_size(term, 1, 1);
    if (ambi_dim_is_symbol(left) || ambi_dim_is_symbol(right) || factor_size(term, 1, 0) != rows)
        return false;
    if (!ambi_dim_is_symbol(rows))
        return (double)rows * (double)(left + right) <= (double)left * (double)right;
    for (int i = 1; i < joint->input_count; i++)
        for (int axis = 0; axis < joint->in[i]->type.ndim; axis++)
            if (joint->in[i]->type.shape[axis] == rows && !ambi_joint_input_varies(joint, i, axis))
                return true;
    return false;
}

typedef struct {
    ambi_joint *joint;
    product_term *origins; /* by factor; only the first of each pair counts */
} finder;

static int add_factor(const finder *f, const product_term *term, int which) {
    ambi_joint *joint = f->joint;
    product_term origin = {term->flag, {term->factors[which]}, {term->transposed[which]}};
    for (int i = 0; i < joint->factor_count; i++)
        if (f->origins[i].flag == origin.flag && f->origins[i].factors[0] == origin.factors[0] &&
            f->origins[i].transposed[0] == origin.transposed[0])
            return i;
    ambi_tensor *factor = ambi_trace_tensor(origin.factors[0]);
    factor = origin.transposed[0] ? ambi_transpose(factor, AMBI_ALL_AXES) : factor;
    if (term->flag)
        factor = ambi_where(ambi_trace_tensor(term->flag), factor, ambi_scalar(0));
    f->origins[joint->factor_count] = origin;
    joint->factors[joint->factor_count] = factor->value;
    return joint->factor_count++;
}

/* The engine adds each gradient to the sum so far, so the terms hang from a chain of first
 * operands. */
static void defer_terms(const finder *f, int input) {
    ambi_joint *joint = f->joint;
    ambi_value *rest = joint->results[input].value;
    ambi_tensor *others = NULL;
    int before = joint->product_count;
    for (const ambi_node *sum; (sum = made_by(rest, AMBI_ROW_PRIMITIVE(add))); rest = sum->in[0]) {
        product_term term;
        if (!ambi_same_shape(&sum->in[0]->type, &sum->in[1]->type))
            break;
        if (match(sum->in[1], &term) && is_worth_deferring(joint, &term)) {
            ambi_deferred_product *product = &joint->products[joint->product_count++];
            *product = (ambi_deferred_product){input, add_factor(f, &term, 0)};
            product->right = add_factor(f, &term, 1);
        } else {
            ambi_tensor *other = ambi_trace_tensor(sum->in[1]);
            others = others ? ambi_add(other, others) : other;
        }
    }
    if (joint->product_count > before)
        joint->results[input].value =
            others ? ambi_add(ambi_trace_tensor(rest), others)->value : past_stops(rest);
}

void ambi_joint_defer_products(ambi_joint *joint) {
    int most = joint->program->block.nodes.count;
    finder f = {joint, AMBI_TEMPORARY(product_term, 2 * most)};
    joint->factors = AMBI_TEMPORARY(ambi_value *, 2 * most);
    joint->products = AMBI_TEMPORARY(ambi_deferred_product, most);
    for (int i = 1 + (int)joint->request.loop->carried; i < joint->input_count && ambi_ok(); i++)
        if (joint->reaches[i])
            defer_terms(&f, i);
}
