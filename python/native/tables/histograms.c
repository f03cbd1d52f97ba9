/* Histograms. */
#include "native/data.h"
#include "native/table.h"
#include "tensor/examples.h"

static ambi_tensor *data_of(const ambi_py_call *call, PyObject *object) {
    ambi_tensor *x = ambi_py_to_tensor(object);
    return ambi_scope_hold(ambi_py_beside(object, x, call->values, PyTuple_GET_SIZE(call->names)));
}

/* The items of a sequence that must have `count`, as a new tuple. NULL after an error. */
static PyObject *exactly(const ambi_py_call *call, PyObject *sequence, int count,
                         const char *role) {
    PyObject *items = items_of(sequence);
    if (!items || PyTuple_GET_SIZE(items) == count)
        return items;
    ambi_fail(AMBI_VALUE_ERROR, "%s: %s must have %d items, not %zd", call->function, role, count,
              PyTuple_GET_SIZE(items));
    Py_DECREF(items);
    return NULL;
}

static ambi_bin_rule rule_named(const ambi_py_call *call, PyObject *name) {
    if (name != OBJECT(1))
        ambi_fail(AMBI_TYPE_ERROR, "%s: bins are numbers or edges, not a rule", call->function);
    return (ambi_bin_rule)(AMBI_BINS_AUTO +
                           CHOICE(1, "auto", "fd", "doane", "scott", "rice", "sturges", "sqrt"));
}

/* The bins of the coordinate `x`, from a number, a rule or edges, and from None or two bounds. */
static ambi_bins bins_from(const ambi_py_call *call, const ambi_tensor *x, PyObject *given,
                           PyObject *range) {
    ambi_bins bins = {0};
    ambi_tensor *edges = PyUnicode_Check(given) ? NULL : data_of(call, given);
    if (!edges)
        bins.rule = rule_named(call, given);
    else if (ambi_ndim(edges) > 0)
        return (ambi_bins){.edges = ambi_py_compared(given, edges, x)};
    else if (ambi_require_kind(call->function, ambi_dtype_of(edges), AMBI_EXACT))
        bins.count = ambi_py_to_dim(given, false);
    PyObject *bounds = range == Py_None ? NULL : exactly(call, range, 2, "a range");
    if (bounds) {
        bins.low = data_of(call, PyTuple_GET_ITEM(bounds, 0));
        bins.high = data_of(call, PyTuple_GET_ITEM(bounds, 1));
        Py_DECREF(bounds);
    }
    return bins;
}

static PyObject *histogram_row(const ambi_py_call *call) {
    ambi_tensor *x = OPERAND, *results[2];
    ambi_bins bins = bins_from(call, x, OBJECT(1), OBJECT(2));
    x = bins.edges ? ambi_py_compared(OBJECT(0), x, bins.edges) : x;
    results[0] = ambi_histogram(x, bins, OPTIONAL_TENSOR(4), FLAG(3), &results[1]);
    return ambi_py_wrap_tuple(results, 2);
}

static ambi_tensor *bin_edges_row(const ambi_py_call *call, ambi_tensor *x) {
    return ambi_histogram_bin_edges(x, bins_from(call, x, OBJECT(1), OBJECT(2)),
                                    OPTIONAL_TENSOR(3));
}

/* Stores the totals, and then each coordinate's edges. The bins are in argument `first`, for all
 * the coordinates or with `each` one by one; the range, the density and the weights follow. */
static void tally_points(const ambi_py_call *call, ambi_py_tensors coordinates, int first,
                         bool each, ambi_tensor **results) {
    int count = coordinates.count;
    PyObject *given = each ? exactly(call, OBJECT(first), count, "bins") : NULL;
    PyObject *ranges = IS_NONE(first + 1) ? NULL : exactly(call, OBJECT(first + 1), count, "range");
    ambi_bins bins[AMBI_MAX_DIMS] = {0};
    for (int i = 0; i < count && ambi_ok(); i++)
        bins[i] =
            bins_from(call, coordinates.at[i], given ? PyTuple_GET_ITEM(given, i) : OBJECT(first),
                      ranges ? PyTuple_GET_ITEM(ranges, i) : Py_None);
    Py_XDECREF(given);
    Py_XDECREF(ranges);
    if (ambi_ok())
        results[0] = ambi_histogramdd(coordinates.at, bins, count, OPTIONAL_TENSOR(first + 3),
                                      FLAG(first + 2), results + 1);
}

/* The number of items in argument `index`, or 0 for a scalar. */
static int64_t length_of(const ambi_py_call *call, int index) {
    if (ambi_py_is_list(OBJECT(index)))
        return PySequence_Size(OBJECT(index));
    ambi_tensor *x = TENSOR(index);
    return ambi_ndim(x) ? ambi_dim_specialize(ambi_axis_size(x, 0), call->function) : 0;
}

static PyObject *histogram2d_row(const ambi_py_call *call) {
    ambi_tensor *coordinates[] = {TENSOR(0), TENSOR(1)}, *results[3] = {0};
    tally_points(call, (ambi_py_tensors){coordinates, 2}, 2, length_of(call, 2) == 2, results);
    return ambi_py_wrap_tuple(results, 3);
}

/* The items of a list, the columns of a matrix, or one vector. */
static ambi_py_tensors coordinates_of(const ambi_py_call *call, ambi_tensor **room) {
    ambi_py_tensors items = ambi_py_is_list(OBJECT(0)) ? TENSORS(0) : (ambi_py_tensors){0};
    if (items.count && ambi_ndim(items.at[0]) > 0)
        return items;
    ambi_tensor *points = TENSOR(0);
    if (ambi_ndim(points) != 2) {
        room[0] = points;
        return (ambi_py_tensors){room, 1};
    }
    int64_t count = ambi_dim_specialize(ambi_axis_size(points, 1), call->function);
    for (int i = 0; i < count && i < AMBI_MAX_DIMS; i++)
        room[i] = ambi_slice_at(points, 1, i);
    return (ambi_py_tensors){room, count < INT_MAX ? (int)count : INT_MAX};
}

static PyObject *histogramdd_row(const ambi_py_call *call) {
    ambi_tensor *columns[AMBI_MAX_DIMS], *results[AMBI_MAX_DIMS + 1] = {0};
    ambi_py_tensors coordinates = coordinates_of(call, columns);
    if (coordinates.count > AMBI_MAX_DIMS)
        ambi_fail(AMBI_VALUE_ERROR, "histogramdd: points have at most %d coordinates, not %d",
                  AMBI_MAX_DIMS, coordinates.count);
    tally_points(call, coordinates, 1, length_of(call, 1) > 0, results);
    return ambi_ok() ? Py_BuildValue("NN", ambi_py_wrap(results[0]),
                                     ambi_py_wrap_list(results + 1, coordinates.count))
                     : NULL;
}

FUNCTION(ARRAY, bincount, "x, /, weights=None, minlength=0",
         "Element i tells how often the vector `x` holds i, or the sum of those places' `weights`.",
         ambi_bincount(ambi_py_to_indices(OBJECT(0)), OPTIONAL_TENSOR(1), SIZE(2)))
FUNCTION(ARRAY, histogram,
         "a, bins=10, range=None, density=None, weights=None -> tuple[Tensor, Tensor]",
         "The count or total weight in each bin, and the bins' edges. `bins` is a number, the "
         "edges, or the name of a rule. A bin holds its lower edge, and the last one both.",
         histogram_row(call))
FUNCTION(ARRAY, histogram_bin_edges, "a, bins=10, range=None, weights=None",
         "The edges that `histogram` gives.", bin_edges_row(call, OPERAND))
FUNCTION(ARRAY, histogram2d,
         "x, y, bins=10, range=None, density=None, weights=None -> tuple[Tensor, Tensor, Tensor]",
         "The histogram of the points (x, y), and the edges along each of its axes.",
         histogram2d_row(call))
FUNCTION(ARRAY, histogramdd,
         "sample, bins=10, range=None, density=None, weights=None -> tuple[Tensor, list[Tensor]]",
         "The histogram of the points in the rows of a matrix, or of a list of coordinates, and "
         "the edges along each of its axes.",
         histogramdd_row(call))
