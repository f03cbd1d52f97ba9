/* What the rows of shape.def call. */
#pragma once

static ambi_tensor *concatenate_row(const ambi_py_call *call, ambi_py_tensors parts) {
    for (int i = 0; IS_NONE(1) && i < parts.count; i++)
        parts.at[i] = ambi_flatten(parts.at[i], 0, -1);
    return ambi_concatenate(parts.at, parts.count, IS_NONE(1) ? 0 : INTEGER(1));
}

static ambi_tensor *stack_row(ambi_py_tensors parts, int64_t axis) {
    return ambi_stack(parts.at, parts.count, axis);
}

static PyObject *split_row(const ambi_py_call *call) {
    ambi_dim *cuts = NULL, count = 0;
    if (PySequence_Check(OBJECT(1))) {
        PyObject *items = items_of(OBJECT(1));
        count = items ? PyTuple_GET_SIZE(items) + 1 : 1;
        cuts = AMBI_TEMPORARY(ambi_dim, count);
        for (int64_t i = 0; i + 1 < count && cuts; i++)
            cuts[i] = ambi_py_to_dim(PyTuple_GET_ITEM(items, i), true);
        Py_XDECREF(items);
    } else {
        count = INTEGER(1);
    }
    ambi_tensor **pieces = result_list(call, count);
    if (!pieces)
        return NULL;
    ambi_split(OPERAND, cuts, (int)count, INTEGER(2), pieces);
    PyObject *tuple = ambi_py_wrap_tuple(pieces, (int)count);
    PyObject *list = tuple ? PySequence_List(tuple) : NULL;
    Py_XDECREF(tuple);
    return list;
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
