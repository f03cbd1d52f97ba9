/* Layer functions that look up, pad, resize or drop elements. */
#include "native/table.h"

static ambi_tensor *embedding_row(const ambi_py_call *call) {
    int64_t padding_row = IS_NONE(2) ? 0 : INTEGER(2);
    return ambi_embedding(ambi_py_to_indices(OBJECT(0)), TENSOR(1),
                          IS_NONE(2) ? NULL : &padding_row);
}

static ambi_tensor *dropout_row(const ambi_py_call *call) {
    double p = REAL(1);
    bool valid = p >= 0 && p <= 1;
    return ambi_dropout(OPERAND, FLAG(2) || !valid ? p : 0);
}

/* PyTorch lists the widths in pairs, from the last axis. */
static ambi_tensor *pad_row(const ambi_py_call *call) {
    ambi_dims widths = DIMS(1), before = {widths.count / 2, {0}}, after = before;
    if (widths.count % 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "pad: widths come in pairs, and %s is an odd number",
                          AMBI_DIMS_TEXT(widths));
    for (int64_t i = 0; i < before.count; i++) {
        before.at[before.count - 1 - i] = widths.at[2 * i];
        after.at[after.count - 1 - i] = widths.at[2 * i + 1];
    }
    ambi_pad_mode mode = (ambi_pad_mode)CHOICE(2, "constant", "reflect", "replicate", "circular");
    bool has_value = !IS_NONE(3) && (mode == AMBI_PAD_CONSTANT || REAL(3) != 0);
    return ambi_pad(OPERAND, before, after, mode, has_value ? TENSOR(3) : NULL);
}

static ambi_tensor *scale_row(const ambi_py_call *call, ambi_tensor *x, int count,
                              ambi_interpolation method) {
    double factors[AMBI_MAX_DIMS];
    PyObject *items = PySequence_Check(OBJECT(2)) ? items_of(OBJECT(2)) : NULL;
    if (items && PyTuple_GET_SIZE(items) != count)
        ambi_fail(AMBI_VALUE_ERROR, "interpolate: shape %s needs %d scale factors, not %zd",
                  AMBI_SHAPE_TEXT(&x->array), count, PyTuple_GET_SIZE(items));
    for (int i = 0; i < count && ambi_ok(); i++) {
        factors[i] = PyFloat_AsDouble(items ? PyTuple_GET_ITEM(items, i) : OBJECT(2));
        if (PyErr_Occurred())
            ambi_py_fail();
    }
    Py_XDECREF(items);
    return ambi_ok() ? ambi_interpolate_by(x, factors, count, method) : ambi_poison();
}

static ambi_tensor *interpolate_row(const ambi_py_call *call) {
    ambi_tensor *x = OPERAND;
    int count = ambi_ndim(x) - 2;
    int mode = CHOICE(3, "nearest", "linear", "bilinear", "trilinear"); /* axes that it resizes */
    if (count < 1 || (mode && mode != count))
        ambi_fail(AMBI_VALUE_ERROR,
                  "interpolate: shape %s is not a batch, channels and the axes that this mode "
                  "resizes: one for linear, two for bilinear, three for trilinear",
                  AMBI_SHAPE_TEXT(&x->array));
    if (IS_NONE(1) == IS_NONE(2))
        ambi_fail(AMBI_VALUE_ERROR, "interpolate: give exactly one of size and scale_factor");
    if (!mode && !IS_NONE(4))
        ambi_fail(AMBI_VALUE_ERROR, "interpolate: align_corners is for the linear modes only");
    ambi_interpolation method = AMBI_INTERPOLATE_NEAREST;
    if (mode)
        method = FLAG(4) ? AMBI_INTERPOLATE_LINEAR_CORNERS : AMBI_INTERPOLATE_LINEAR;
    if (IS_NONE(1))
        return scale_row(call, x, count, method);
    ambi_dims sizes = DIMS(1);
    while (!PySequence_Check(OBJECT(1)) && sizes.count < count)
        sizes.at[sizes.count++] = sizes.at[0];
    if (sizes.count != count)
        ambi_fail(AMBI_VALUE_ERROR, "interpolate: shape %s needs %d sizes, not %s",
                  AMBI_SHAPE_TEXT(&x->array), count, AMBI_DIMS_TEXT(sizes));
    return ambi_interpolate(x, sizes, method);
}

FUNCTION(NN, embedding, "input, weight, padding_idx=None",
         "The rows of `weight` that `input` names. Row `padding_idx` gets no gradient.",
         embedding_row(call))
FUNCTION(NN, pad, "input, pad, mode='constant', value=None",
         "Pads by pairs of widths, the last axis's first. A negative width crops.\n\n"
         "`mode` is 'constant', 'reflect', 'replicate' or 'circular'.",
         pad_row(call))
FUNCTION(NN, interpolate, "input, size=None, scale_factor=None, mode='nearest', align_corners=None",
         "Resizes the axes that follow the batch and the channels.\n\n"
         "`mode` is 'nearest', 'linear', 'bilinear' or 'trilinear'.",
         interpolate_row(call))
FUNCTION(NN, dropout, "input, p=0.5, training=True",
         "In training, zeroes each element with probability `p` and divides the others by 1 - p.",
         dropout_row(call))
