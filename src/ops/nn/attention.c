#include "ops/primitives/attention.h"

#include <math.h>

#include "ops/numpy/real.h"

static const char name[] = "scaled_dot_product_attention";

/* Checks the query, the key and the value, and stores the axes before their last two. */
static bool check_operands(ambi_tensor *const *x, ambi_dims *heads) {
    bool fit = ambi_ndim(x[0]) >= 2 && ambi_ndim(x[1]) >= 2 && ambi_ndim(x[2]) >= 2 &&
               ambi_dim_require_equal(ambi_axis_size(x[0], -1), ambi_axis_size(x[1], -1)) &&
               ambi_dim_require_equal(ambi_axis_size(x[1], -2), ambi_axis_size(x[2], -2));
    if (!fit)
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: shapes %s, %s and %s are not [..., queries, width], [..., keys, width] and "
                  "[..., keys, value width]",
                  name, AMBI_SHAPE_TEXT(&x[0]->array), AMBI_SHAPE_TEXT(&x[1]->array),
                  AMBI_SHAPE_TEXT(&x[2]->array));
    ambi_array leading[3];
    for (int i = 0; i < 3; i++)
        leading[i] = (ambi_array){.ndim = ambi_ndim(x[i]) - 2, .shape = x[i]->array.shape};
    return ambi_ok() && ambi_broadcast_shapes(name, leading, 3, heads);
}

static ambi_tensor *for_each_head(ambi_tensor *x, ambi_dims heads, ambi_dim rows,
                                  ambi_dim columns) {
    ambi_dims_push(name, &heads, rows);
    ambi_dims_push(name, &heads, columns);
    ambi_array wanted = {.ndim = (int)heads.count, .shape = heads.at};
    return ambi_same_shape(&x->array, &wanted) ? x : ambi_broadcast_to(x, heads);
}

/* The mask as a term of the scores of `query` and `key`. */
static ambi_tensor *additive(ambi_tensor *mask, ambi_tensor *query, ambi_tensor *key,
                             ambi_dims heads) {
    if (!ambi_is_kind(ambi_dtype_of(mask), AMBI_BOOLEAN | AMBI_REAL))
        ambi_fail(AMBI_TYPE_ERROR, "%s: attn_mask must be bool or floating, not %s", name,
                  ambi_dtype_name(ambi_dtype_of(mask)));
    if (ambi_dtype_of(mask) == AMBI_BOOL)
        mask = ambi_where(mask, ambi_scalar(0), ambi_scalar(-INFINITY));
    mask = ambi_astype(mask, ambi_dtype_of(query));
    if (!ambi_ok())
        return mask;
    mask = for_each_head(mask, heads, ambi_axis_size(query, -2), ambi_axis_size(key, -2));
    if (!ambi_ok())
        ambi_explain(" (attn_mask of %s)", name);
    return mask;
}

ambi_tensor *ambi_scaled_dot_product_attention(ambi_tensor *query, ambi_tensor *key,
                                               ambi_tensor *value, ambi_tensor *mask,
                                               double dropout, bool causal, const double *scale) {
    ambi_tensor *x[4] = {query, key, value}, *outputs[3];
    ambi_dims heads;
    if (!(dropout >= 0 && dropout <= 1))
        ambi_fail(AMBI_VALUE_ERROR, "%s: dropout_p must be between 0 and 1, not %g", name, dropout);
    if (!check_operands(x, &heads))
        return ambi_poison();
    ambi_dim width = ambi_axis_size(query, -1);
    ambi_real_call call = AMBI_REAL_BEGIN(name, &x[0], &x[1], &x[2]);
    ambi_attention_attributes attributes = {scale ? *scale : 1, causal};
    if (!scale && ambi_dim_is_symbol(width))
        x[0] =
            ambi_divide(x[0], ambi_sqrt(ambi_astype(ambi_dim_scalar(width), ambi_dtype_of(x[0]))));
    else if (!scale && width > 0)
        attributes.scale = 1 / sqrt((double)width);
    for (int i = 0; i < 3; i++)
        x[i] = for_each_head(x[i], heads, ambi_axis_size(x[i], -2), ambi_axis_size(x[i], -1));
    x[3] = mask ? additive(mask, x[0], x[1], heads) : NULL;
    if (dropout > 0) {
        ambi_tensor *kept =
            ambi_dropout(ambi_attention_weights(x[0], x[1], x[3], &attributes), dropout);
        return ambi_real_end(call, ambi_matmul(kept, x[2]));
    }
    ambi_apply_many(&ambi_attention_primitive, &attributes, x, mask ? 4 : 3, outputs, 3);
    return ambi_real_end(call, outputs[0]);
}
