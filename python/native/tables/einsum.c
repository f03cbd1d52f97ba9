/* einsum, whose subscripts are a string, or a list of labels after each operand. */
#include "native/data.h"
#include "native/options.h"
#include "native/table.h"
#include "tensor/examples.h"

static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

static const char *text_of(PyObject *subscripts) {
    Py_ssize_t length = 0;
    char *bytes = NULL;
    const char *text = PyUnicode_Check(subscripts) ? PyUnicode_AsUTF8AndSize(subscripts, &length)
                       : PyBytes_AsStringAndSize(subscripts, &bytes, &length) ? NULL
                                                                              : bytes;
    if (!text)
        ambi_py_fail();
    else if (strlen(text) < (size_t)length)
        ambi_fail(AMBI_VALUE_ERROR, "einsum: the subscripts have the byte 0x00 at position %zu",
                  strlen(text));
    return text;
}

static void spell_label(ambi_text *text, PyObject *label) {
    if (label == Py_Ellipsis) {
        ambi_print(text, "...");
    } else if (!PyIndex_Check(label)) {
        ambi_fail(AMBI_TYPE_ERROR, "einsum: a label is an integer or ..., not %s",
                  Py_TYPE(label)->tp_name);
    } else {
        int64_t number = ambi_dim_specialize(ambi_py_to_dim(label, true), "einsum");
        if (number >= 0 && number < AMBI_COUNT(letters) - 1)
            ambi_print(text, "%c", letters[number]);
        else
            ambi_fail(AMBI_VALUE_ERROR, "einsum: a label goes from 0 to 51, not %lld",
                      (long long)number);
    }
}

/* The subscripts for `a, labels, b, labels, ...` and perhaps the labels of the result. */
static const char *spell_lists(PyObject *arguments) {
    ambi_text text = {0};
    Py_ssize_t count = PyTuple_GET_SIZE(arguments);
    for (Py_ssize_t i = 1; i <= count && ambi_ok(); i += 2) {
        PyObject *list = PyTuple_GET_ITEM(arguments, i < count ? i : i - 1);
        if (!PySequence_Check(list))
            ambi_fail(AMBI_TYPE_ERROR,
                      "einsum: without a string first, a list of labels follows each operand, "
                      "not %s",
                      Py_TYPE(list)->tp_name);
        ambi_print(&text, "%s", i == count ? "->" : i > 1 ? "," : "");
        PyObject *labels = items_of(list);
        for (Py_ssize_t j = 0; labels && j < PyTuple_GET_SIZE(labels) && ambi_ok(); j++)
            spell_label(&text, PyTuple_GET_ITEM(labels, j));
        Py_XDECREF(labels);
    }
    return ambi_text_finish(&text);
}

enum { OUT = 1, OPTIMIZE, RESULT_DTYPE, CASTING };

/* As in NumPy, a wider `out` widens the arithmetic. */
static ambi_dtype working_type(const ambi_py_call *call, ambi_py_tensors operands,
                               ambi_py_casting rule) {
    ambi_dtype dtype = DTYPE(RESULT_DTYPE), usual = ambi_result_type(operands.at, operands.count);
    if (dtype == AMBI_DEFAULT_DTYPE)
        dtype = IS_NONE(OUT) ? usual : ambi_promote_types(usual, ambi_dtype_of(TARGET(OUT)));
    /* Promotion counts as safe, also where it takes a wide integer to a narrow float. */
    for (int i = 0; i < operands.count && (dtype != usual || rule < AMBI_CAST_SAFE); i++)
        ambi_py_require_casting("einsum", rule, operands.at[i], dtype);
    return dtype;
}

static ambi_tensor *einsum_row(const ambi_py_call *call) {
    PyObject *all = OBJECT(0);
    Py_ssize_t count = PyTuple_GET_SIZE(all);
    if (count < 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "einsum: needs subscripts and at least one operand");
    if (!PyBool_Check(OBJECT(OPTIMIZE)) && !IS_NONE(OPTIMIZE))
        CHOICE(OPTIMIZE, "greedy", "optimal");
    PyObject *first = PyTuple_GET_ITEM(all, 0);
    bool is_text = PyUnicode_Check(first) || PyBytes_Check(first);
    const char *subscripts = is_text ? text_of(first) : spell_lists(all);

    ambi_py_tensors operands = {NULL, (int)Py_MIN(is_text ? count - 1 : count / 2, INT_MAX)};
    operands.at = AMBI_TEMPORARY(ambi_tensor *, operands.count);
    for (Py_ssize_t i = 0; i < operands.count && ambi_ok(); i++) {
        PyObject *operand = PyTuple_GET_ITEM(all, is_text ? i + 1 : 2 * i);
        operands.at[i] = ambi_py_tensor_argument(&(ambi_py_call){"einsum", NULL, &operand}, 0);
        operands.at[i] = ambi_py_beside(operand, operands.at[i], &all, 1);
    }
    if (!ambi_ok())
        return ambi_poison();
    ambi_py_casting rule = CASTING_RULE(CASTING);
    ambi_dtype dtype = working_type(call, operands, rule);
    ambi_tensor *result = ambi_einsum(subscripts, operands.at, operands.count, dtype);
    if (IS_NONE(OUT))
        return result;
    ambi_py_require_casting("einsum", rule, result, ambi_dtype_of(TARGET(OUT)));
    return deliver(call, OUT, ambi_astype(result, ambi_dtype_of(TARGET(OUT))));
}

FUNCTION(ARRAY, einsum, "*operands, out=None, optimize=False, dtype=None, casting='safe'",
         "A sum of products in Einstein's notation: einsum('bij,bjk->bik', a, b), or "
         "einsum(a, [0, 1], b, [1, 2], [0, 2]), whose labels appear in errors as A-Z and a-z.\n\n"
         "Operands are always multiplied in pairs, as matrices, in an order that keeps the "
         "intermediate results small, so `optimize` changes nothing. With one operand and nothing "
         "to sum, the result is a view.",
         einsum_row(call))
