#include "native/ufunc.h"

#include "native/data.h"
#include "native/table.h"
#include "ops/numpy/broadcasting.h"
#include "ops/numpy/cast.h"
#include "ops/primitives/elementwise.h"

enum { OUT, WHERE, CASTING, WANTED_DTYPE }; /* the options' places after the operands */

typedef struct {
    const ambi_py_call *call;
    const ambi_py_ufunc *ufunc;
    int count;
    ambi_tensor *operands[3]; /* a ternary function's last two may be NULL */
    ambi_tensor *mask;        /* NULL for all */
    ambi_dtype dtype;
    bool unsafe;
} request;

static void require_dtype(const request *r, const ambi_tensor *result) {
    if (r->dtype != AMBI_DEFAULT_DTYPE && r->dtype != ambi_dtype_of(result))
        ambi_fail(AMBI_TYPE_ERROR, "%s: cannot give a result of dtype %s", r->call->function,
                  ambi_dtype_name(r->dtype));
}

/* A Python integer has no sign in its type, so only its value must fit. */
static ambi_tensor *cast_operand(const request *r, ambi_tensor *x) {
    ambi_dtype own = ambi_dtype_of(x), dtype = r->dtype;
    if (r->ufunc->casts == CASTS_MAGNITUDE && ambi_is_kind(own, AMBI_COMPLEX))
        dtype = ambi_promote_types(dtype, AMBI_COMPLEX64);
    bool by_value = x->weak && ambi_is_kind(own, AMBI_INTEGER) && dtype != AMBI_BOOL;
    if (!r->unsafe && !by_value && !ambi_casts_within_kind(own, dtype))
        return AMBI_RAISE(AMBI_TYPE_ERROR,
                          "%s: an operand in %s cannot be cast to %s, unless casting='unsafe'",
                          r->call->function, ambi_dtype_name(own), ambi_dtype_name(dtype));
    return ambi_settle_as(x, dtype);
}

/* A zero gradient times an infinite slope would be NaN, so the mask must also stand before the
 * function. A program may be differentiated later. */
static ambi_tensor *shielded(ambi_tensor *x, ambi_tensor *mask) {
    bool has_gradient = ambi_is_tracing() ? !x->weak && ambi_is_kind(ambi_dtype_of(x), AMBI_INEXACT)
                                          : ambi_is_recording() && ambi_requires_grad(x);
    return has_gradient ? ambi_where(mask, x, ambi_integer(1)) : x;
}

static ambi_tensor *read_mask(const ambi_py_call *call, int index) {
    if (OBJECT(index) == Py_True)
        return NULL;
    ambi_tensor *mask = TENSOR(index);
    if (ambi_py_is_list(OBJECT(index)) || mask->weak)
        return ambi_astype(mask, AMBI_BOOL);
    if (ambi_dtype_of(mask) != AMBI_BOOL)
        return AMBI_RAISE(AMBI_TYPE_ERROR, "%s: where must be of dtype bool, not %s",
                          call->function, ambi_dtype_name(ambi_dtype_of(mask)));
    return mask;
}

static request read_request(const ambi_py_call *call, const ambi_py_ufunc *ufunc) {
    int count = ufunc->ternary ? 3 : ufunc->binary || ufunc->binary_pair ? 2 : 1;
    request r = {call, ufunc, count};
    r.mask = read_mask(call, count + WHERE);
    r.unsafe = CHOICE(count + CASTING, "same_kind", "unsafe") == 1;
    r.dtype = DTYPE(count + WANTED_DTYPE);
    int cast = ufunc->casts == CASTS_NONE ? 0 : ufunc->casts == CASTS_FIRST ? 1 : count;
    for (int i = 0; i < count; i++) {
        ambi_tensor *x = ufunc->ternary && i > 0 ? OPTIONAL_TENSOR(i)
                         : ufunc->compares       ? COMPARED(i, 1 - i)
                                                 : TENSOR(i);
        if (x && i < cast && r.dtype != AMBI_DEFAULT_DTYPE)
            x = cast_operand(&r, x);
        r.operands[i] = x && r.mask ? shielded(x, r.mask) : x;
    }
    return r;
}

/* Item `index` of the `count` that `out` names, or NULL. */
static ambi_tensor *target_of(const request *r, int index, int count) {
    PyObject *out = r->call->values[r->count + OUT];
    if (out == Py_None)
        return NULL;
    if (PyTuple_Check(out) ? PyTuple_GET_SIZE(out) != count : count != 1)
        return AMBI_RAISE(PyTuple_Check(out) ? AMBI_VALUE_ERROR : AMBI_TYPE_ERROR,
                          "%s: out must be a tuple of %d, one for each result", r->call->function,
                          count);
    out = PyTuple_Check(out) ? PyTuple_GET_ITEM(out, index) : out;
    return out == Py_None ? NULL : ambi_py_to_target(r->call, r->count + OUT, out);
}

static void require_room(const request *r, ambi_tensor *x, const ambi_tensor *target) {
    if (x->value)
        x = ambi_settle_ones_for(x, ambi_shape(target), 0);
    bool fits = ambi_ndim(x) <= ambi_ndim(target);
    for (int back = 1; fits && back <= ambi_ndim(x); back++) {
        ambi_dim size = ambi_axis_size(x, -back);
        fits = size == 1 || ambi_dim_require_equal(size, ambi_axis_size(target, -back));
    }
    if (!fits)
        ambi_fail(AMBI_VALUE_ERROR, "%s: shape %s does not broadcast to `out` of shape %s",
                  r->call->function, AMBI_SHAPE_TEXT(&x->array), AMBI_SHAPE_TEXT(&target->array));
}

static ambi_tensor *hand_over(const request *r, ambi_tensor *result, ambi_tensor *target) {
    ambi_dtype dtype = ambi_dtype_of(result);
    if (!target && r->mask)
        return ambi_where(r->mask, result, ambi_zeros(AMBI_NO_DIMS, dtype));
    if (!target)
        return result == r->operands[0] ? ambi_copy(result) : result;
    if (!r->unsafe && !ambi_casts_within_kind(dtype, ambi_dtype_of(target)))
        ambi_fail(AMBI_TYPE_ERROR, "%s: a result in %s cannot be written to `out` in %s",
                  r->call->function, ambi_dtype_name(dtype),
                  ambi_dtype_name(ambi_dtype_of(target)));
    require_room(r, result, target);
    if (r->mask) {
        require_room(r, r->mask, target);
        result = ambi_where(r->mask, ambi_astype(result, ambi_dtype_of(target)), target);
    }
    return ambi_assign(target, result);
}

/* The row that is all there is to the function, or AMBI_ROW_COUNT. */
static ambi_row row_of(const ambi_py_ufunc *ufunc) {
    static const ambi_py_ufunc rows[AMBI_ROW_COUNT] = {
#define PLAIN_1(name) [AMBI_ROW_##name] = {.unary = ambi_##name},
#define PLAIN_2(name) [AMBI_ROW_##name] = {.binary = ambi_##name},
#define CUSTOM_1(name)
#define CUSTOM_2(name)
#define ROW(name, arity, kinds, result, front, ...) front##_##arity(name)
#include "kernels/elementwise.def"
    };
    for (int row = 0; row < AMBI_ROW_COUNT; row++)
        if (rows[row].unary == ufunc->unary && rows[row].binary == ufunc->binary)
            return (ambi_row)row;
    return AMBI_ROW_COUNT;
}

/* Spares the temporary and its copy. */
static bool computes_into(const request *r, ambi_tensor *target) {
    if (r->mask || (r->dtype != AMBI_DEFAULT_DTYPE && r->dtype != ambi_dtype_of(target)))
        return false;
    ambi_tensor *x = r->operands[0], *y = r->operands[1];
    if (r->ufunc->ternary == ambi_clip)
        return ambi_try_clip_in_place(x, y, r->operands[2], target);
    if (r->ufunc->unary == ambi_square)
        return ambi_try_row_in_place(AMBI_ROW_multiply, x, x, target);
    bool is_real_abs = r->ufunc->unary == ambi_abs && ambi_is_kind(ambi_dtype_of(x), AMBI_ORDERED);
    ambi_row row = is_real_abs ? AMBI_ROW_abs : row_of(r->ufunc);
    return row != AMBI_ROW_COUNT && ambi_try_row_in_place(row, x, y, target);
}

ambi_tensor *ambi_py_call_ufunc(const ambi_py_call *call, const ambi_py_ufunc *ufunc) {
    request r = read_request(call, ufunc);
    ambi_tensor *target = target_of(&r, 0, 1), *x = r.operands[0], *y = r.operands[1];
    if (target && computes_into(&r, target))
        return target;
    ambi_tensor *result = ufunc->unary    ? ufunc->unary(x)
                          : ufunc->binary ? ufunc->binary(x, y)
                                          : ufunc->ternary(x, y, r.operands[2]);
    require_dtype(&r, result);
    return hand_over(&r, result, target);
}

PyObject *ambi_py_call_ufunc_pair(const ambi_py_call *call, const ambi_py_ufunc *ufunc) {
    request r = read_request(call, ufunc);
    ambi_tensor *targets[] = {target_of(&r, 0, 2), target_of(&r, 1, 2)}, *results[2];
    if (ufunc->unary_pair)
        ufunc->unary_pair(r.operands[0], &results[0], &results[1]);
    else
        ufunc->binary_pair(r.operands[0], r.operands[1], &results[0], &results[1]);
    require_dtype(&r, results[0]);
    for (int i = 0; i < 2; i++)
        results[i] = hand_over(&r, results[i], targets[i]);
    return ambi_py_wrap_tuple(results, 2);
}
