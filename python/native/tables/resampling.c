/* Copies that are repeated, rolled, packed or padded. */
#include "native/options.h"
#include "native/table.h"
#include "tensor/examples.h"

static ambi_tensor *repeat_row(const ambi_py_call *call) {
    ambi_tensor *x = ambi_atleast(FLAT_UNLESS(2), 1);
    return ambi_py_has_items(OBJECT(1)) ? ambi_repeat_each(x, INDICES(1), AXIS_OR_FLAT(2))
                                        : ambi_repeat(x, SIZE(1), AXIS_OR_FLAT(2));
}

FUNCTION(ARRAY, tile, "A, reps", "Copies of a tensor side by side, `reps` along its last axes.",
         ambi_tile(OPERAND, DIMS(1)))
FUNCTION(METHOD, repeat, "a, repeats, axis=None",
         "Repeats each element, along `axis` or along the flattened tensor.\n\n"
         "`repeats` is one count for all, or a vector with a count for each.",
         repeat_row(call))
FUNCTION(ARRAY, resize, "a, new_shape",
         "The elements in C order, repeated or cut short to fill `new_shape`.",
         ambi_resize(OPERAND, DIMS(1)))
FUNCTION(ARRAY, roll, "a, shift, axis=None",
         "Shifts the elements along the given axes, or in C order, wrapping around.",
         ambi_roll(OPERAND, DIMS(1), AXES(2)))

/* Bits */

#define BIT_ORDER(i) ((ambi_bit_order)CHOICE(i, "big", "little"))

static ambi_tensor *unpackbits_row(const ambi_py_call *call) {
    ambi_dim count = IS_NONE(2) ? 0 : SIZE(2);
    return ambi_unpackbits(FLAT_UNLESS(1), AXIS_OR_FLAT(1), IS_NONE(2) ? NULL : &count,
                           BIT_ORDER(3));
}

FUNCTION(ARRAY, packbits, "a, /, axis=None, bitorder='big'",
         "Whether each element is not zero, eight to a uint8, along `axis` or flattened.",
         ambi_packbits(FLAT_UNLESS(1), AXIS_OR_FLAT(1), BIT_ORDER(2)))
FUNCTION(ARRAY, unpackbits, "a, /, axis=None, count=None, bitorder='big'",
         "The bits of uint8 elements: all, the first `count`, or all but the last -`count`.",
         unpackbits_row(call))

/* Padding */

enum { CONSTANT_VALUES = 3, END_VALUES, STAT_LENGTH, REFLECT_TYPE };

static void read_pair(PyObject *object, int axis, ambi_dims sides[2]) {
    ambi_dims pair = ambi_py_to_dims(object);
    if (pair.count != 1 && pair.count != 2)
        ambi_fail(AMBI_VALUE_ERROR, "pad: an axis takes one number or two, not %s",
                  AMBI_DIMS_TEXT(pair));
    sides[0].at[axis] = pair.at[0];
    sides[1].at[axis] = pair.at[pair.count == 2];
}

static void read_pairs_by_axis(PyObject *dict, int ndim, ambi_dims sides[2]) {
    PyObject *items = ambi_py_check(PyDict_Items(dict));
    for (Py_ssize_t i = 0; items && i < PyList_GET_SIZE(items); i++) {
        PyObject *item = PyList_GET_ITEM(items, i);
        int64_t axis = ambi_dim_specialize(ambi_py_to_dim(PyTuple_GET_ITEM(item, 0), false), "pad");
        read_pair(PyTuple_GET_ITEM(item, 1), ambi_check_axis("pad", axis, ndim), sides);
    }
    Py_XDECREF(items);
}

/* Integers that broadcast to [ndim, 2]. */
static void read_pairs(PyObject *object, int ndim, ambi_dims sides[2]) {
    PyObject *items = ambi_py_has_items(object) ? items_of(object) : NULL;
    Py_ssize_t count = items ? PyTuple_GET_SIZE(items) : 0;
    bool is_nested = count && ambi_py_has_items(PyTuple_GET_ITEM(items, 0));
    if (is_nested && count != 1 && count != ndim)
        ambi_fail(AMBI_VALUE_ERROR, "pad: there are %zd pairs for %d axes", count, ndim);
    sides[0].count = sides[1].count = ndim;
    for (int axis = 0; axis < ndim && ambi_ok(); axis++)
        read_pair(is_nested ? PyTuple_GET_ITEM(items, count == 1 ? 0 : axis) : object, axis, sides);
    Py_XDECREF(items);
}

/* Reads the mode, and refuses the keywords of the others. */
static ambi_pad_mode mode_of(const ambi_py_call *call) {
    static const char *const keywords[] = {"constant_values", "end_values", "stat_length",
                                           "reflect_type"};
    static const struct {
        ambi_pad_mode mode;
        int keyword;
    } modes[] = {
        {AMBI_PAD_CONSTANT, CONSTANT_VALUES},
        {AMBI_PAD_CONSTANT, 0},
        {AMBI_PAD_REPLICATE, 0},
        {AMBI_PAD_CIRCULAR, 0},
        {AMBI_PAD_REFLECT, REFLECT_TYPE},
        {AMBI_PAD_SYMMETRIC, REFLECT_TYPE},
        {AMBI_PAD_RAMP, END_VALUES},
        {AMBI_PAD_MAXIMUM, STAT_LENGTH},
        {AMBI_PAD_MINIMUM, STAT_LENGTH},
        {AMBI_PAD_MEAN, STAT_LENGTH},
        {AMBI_PAD_MEDIAN, STAT_LENGTH},
    };
    int chosen = CHOICE(2, "constant", "empty", "edge", "wrap", "reflect", "symmetric",
                        "linear_ramp", "maximum", "minimum", "mean", "median");
    for (int i = CONSTANT_VALUES; i <= REFLECT_TYPE; i++)
        if (!IS_NONE(i) && i != modes[chosen].keyword)
            ambi_fail(AMBI_VALUE_ERROR, "pad: this mode takes no %s",
                      keywords[i - CONSTANT_VALUES]);
    ambi_pad_mode mode = modes[chosen].mode;
    if (IS_NONE(REFLECT_TYPE) || !CHOICE(REFLECT_TYPE, "even", "odd"))
        return mode;
    return mode == AMBI_PAD_REFLECT ? AMBI_PAD_REFLECT_ODD : AMBI_PAD_SYMMETRIC_ODD;
}

static ambi_tensor *pad_row(const ambi_py_call *call, ambi_tensor *x) {
    int ndim = ambi_ndim(x);
    ambi_padding padding = {mode_of(call), {{ndim, {0}}, {ndim, {0}}}};
    if (PyDict_Check(OBJECT(1)))
        read_pairs_by_axis(OBJECT(1), ndim, padding.widths);
    else
        read_pairs(OBJECT(1), ndim, padding.widths);
    if (!IS_NONE(STAT_LENGTH))
        read_pairs(OBJECT(STAT_LENGTH), ndim, padding.lengths);
    if (!IS_NONE(CONSTANT_VALUES))
        padding.values = VALUES(CONSTANT_VALUES, ambi_dtype_of(x));
    if (!IS_NONE(END_VALUES))
        padding.values = VALUES(END_VALUES, ambi_promote_types(ambi_dtype_of(x), AMBI_FLOAT64));
    return ambi_pad_with(x, &padding);
}

FUNCTION(
    ARRAY, pad,
    "array, pad_width, mode='constant', *, constant_values=None, end_values=None, "
    "stat_length=None, reflect_type=None",
    "A copy with margins before and after each axis.\n\n"
    "`pad_width` is one width, a (before, after) pair, a pair for each axis, or a dict from\n"
    "axes to either. The values and lengths of these modes take the same forms but the last:\n\n"
    "- 'constant': `constant_values`, by default 0. 'empty' leaves the margins to be filled.\n"
    "- 'edge', 'wrap': the nearest element, or those from the other end.\n"
    "- 'reflect', 'symmetric': a mirror image, without or with the edge repeated. With\n"
    "  `reflect_type='odd'`, it is subtracted from twice the edge.\n"
    "- 'linear_ramp': a line from the edge to `end_values`, by default 0.\n"
    "- 'maximum', 'minimum', 'mean', 'median': that of the nearest `stat_length`, or of all.",
    pad_row(call, OPERAND))
