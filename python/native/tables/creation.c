/* New tensors: filled ones, ranges, grids and windows. */
#include "dispatch/determine.h"
#include "native/memory.h"
#include "native/options.h"
#include "native/table.h"
#include "ops/global/layouts.h"
#include "ops/numpy/ranges.h"

/* Filled tensors */

/* Zeros if `value` is NULL. */
static ambi_tensor *filled(ambi_dims shape, ambi_tensor *value, ambi_dtype dtype,
                           ambi_element_order order) {
    if (order == AMBI_LAST_AXIS_FASTEST)
        return value ? ambi_full(shape, value, dtype) : ambi_zeros(shape, dtype);
    if (value)
        dtype = ambi_dtype_or("full", dtype, ambi_result_type(&value, 1));
    ambi_tensor *image =
        ambi_broadcast_to(value ? ambi_astype(value, dtype) : ambi_scalar(0), shape);
    image = ambi_transpose(image, AMBI_ALL_AXES);
    return ambi_transpose(value ? ambi_copy(image) : ambi_zeros(ambi_shape(image), dtype),
                          AMBI_ALL_AXES);
}

/* The dtype is argument `next`, and the order and the shape follow it. */
static ambi_tensor *like_row(const ambi_py_call *call, PyObject *fill, int next) {
    ambi_tensor *x = TENSOR(0);
    if (!ambi_has_known_shape(&x->array))
        ambi_determine(x); /* which says what is missing */
    ambi_dtype dtype = ambi_dtype_or(call->function, DTYPE(next), ambi_result_type(&x, 1));
    ambi_tensor *value = fill ? ambi_py_to_values(fill, dtype) : NULL;
    ambi_element_order order = ELEMENT_ORDER(next + 1);
    if (!ambi_sharding_like(x))
        return filled(IS_NONE(next + 2) ? ambi_shape(x) : DIMS(next + 2), value, dtype, order);
    if (!IS_NONE(next + 2))
        x = ambi_placed_with(ambi_zeros_view(DIMS(next + 2), dtype), x);
    x = value ? ambi_full_like(x, value, dtype) : ambi_zeros_like(x, dtype);
    return order == AMBI_LAST_AXIS_FASTEST ? x : ambi_py_copy_in_order(x, AMBI_PY_FORTRAN_ORDER);
}

/* The dtype is read before the order, so that zeros(2, 3, 4) is told about its shape. */
static ambi_tensor *filled_row(const ambi_py_call *call, ambi_tensor *value) {
    ambi_dims shape = DIMS(0);
    ambi_check_shape(call->function, &shape);
    ambi_dtype dtype = DTYPE(1);
    return filled(shape, value, dtype, ELEMENT_ORDER(2));
}

FUNCTION(ARRAY, zeros, "shape, dtype=None, order='C', *, device=None", "Zeros, by default float32.",
         ON_DEVICE(3, filled_row(call, NULL)))
FUNCTION(ARRAY, empty, "shape, dtype=None, order='C', *, device=None",
         "A tensor to be filled later.", ON_DEVICE(3, filled_row(call, NULL)))
FUNCTION(ARRAY, ones, "shape, dtype=None, order='C', *, device=None", "Ones, by default float32.",
         ON_DEVICE(3, filled_row(call, ambi_scalar(1))))
FUNCTION(ARRAY, full, "shape, fill_value, dtype=None, order='C', *, device=None",
         "`fill_value`, broadcast to `shape`.",
         ON_DEVICE(4, filled(DIMS(0), VALUES(1, DTYPE(2)), DTYPE(2), ELEMENT_ORDER(3))))
FUNCTION(ARRAY, zeros_like, "a, dtype=None, order='C', *, shape=None, device=None",
         "Zeros with the shape and dtype of `a`.", ON_DEVICE(4, like_row(call, NULL, 1)))
FUNCTION(ARRAY, empty_like, "prototype, dtype=None, order='C', *, shape=None, device=None",
         "A tensor to be filled later, with the shape and dtype of `prototype`.",
         ON_DEVICE(4, like_row(call, NULL, 1)))
FUNCTION(ARRAY, ones_like, "a, dtype=None, order='C', *, shape=None, device=None",
         "Ones with the shape and dtype of `a`.", ON_DEVICE(4, like_row(call, Py_True, 1)))
FUNCTION(ARRAY, full_like, "a, fill_value, dtype=None, order='C', *, shape=None, device=None",
         "`fill_value` with the shape and dtype of `a`.",
         ON_DEVICE(5, like_row(call, OBJECT(1), 2)))

/* Ranges */

/* A Python int may need all 64 bits, which a size does not have. */
static ambi_tensor *bound_of(const ambi_py_call *call, int index, bool whole) {
    return !whole                             ? FLOAT(index)
           : PyLong_CheckExact(OBJECT(index)) ? TENSOR(index)
                                              : ambi_dim_scalar(SIZE(index));
}

static ambi_tensor *arange_row(const ambi_py_call *call) {
    int stop = IS_NONE(1) ? 0 : 1;
    bool has_start = stop && !IS_NONE(0), whole = true;
    for (int i = 0; i < 3; i++)
        if (!IS_NONE(i))
            whole = whole && ambi_is_kind(ambi_dtype_of(TENSOR(i)), AMBI_EXACT);
    ambi_tensor *zero = whole ? ambi_integer(0) : ambi_scalar(0);
    ambi_tensor *one = whole ? ambi_integer(1) : ambi_scalar(1);
    return ambi_arange_between(has_start ? bound_of(call, 0, whole) : zero,
                               bound_of(call, stop, whole),
                               IS_NONE(2) ? one : bound_of(call, 2, whole), DTYPE(3));
}

/* The axis follows the dtype. */
static ambi_interval spacing_of(const ambi_py_call *call, int dtype_index) {
    ambi_dtype dtype = DTYPE(dtype_index);
    ambi_dtype wide = dtype == AMBI_DEFAULT_DTYPE ? dtype : ambi_promote_types(dtype, AMBI_FLOAT64);
    return (ambi_interval){VALUES(0, wide), VALUES(1, wide), SIZE(2), FLAG(3),
                           INTEGER(dtype_index + 1)};
}

static PyObject *linspace_row(const ambi_py_call *call) {
    ambi_tensor *results[2];
    bool with_step = FLAG(4);
    results[0] = ambi_linspace_with(spacing_of(call, 5), DTYPE(5), with_step ? &results[1] : NULL);
    return with_step ? ambi_py_wrap_tuple(results, 2) : ambi_py_wrap(results[0]);
}

FUNCTION(ARRAY, arange, "start=None, stop=None, step=1, dtype=None, *, device=None",
         "Numbers from `start` to below `stop`, or with one bound, from 0 to below it.",
         ON_DEVICE(4, arange_row(call)))
FUNCTION(ARRAY, linspace,
         "start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0, *, device=None"
         " -> tuple[Tensor, Tensor] if retstep else Tensor",
         "`num` evenly spaced values from `start` to `stop`, and with `retstep` their distance.\n\n"
         "The bounds may be tensors, which broadcast; the values then run along `axis`.",
         ON_DEVICE(7, linspace_row(call)))
FUNCTION(ARRAY, logspace,
         "start, stop, num=50, endpoint=True, base=10.0, dtype=None, axis=0, *, device=None",
         "`base` to the power of `num` evenly spaced values from `start` to `stop`.",
         ON_DEVICE(7, ambi_logspace(spacing_of(call, 5), TENSOR(4), DTYPE(5))))
FUNCTION(ARRAY, geomspace, "start, stop, num=50, endpoint=True, dtype=None, axis=0, *, device=None",
         "`num` values from `start` to `stop`, each the same multiple of the one before.",
         ON_DEVICE(6, ambi_geomspace(spacing_of(call, 4), DTYPE(4))))

/* Grids */

static PyObject *meshgrid_row(const ambi_py_call *call) {
    ambi_py_tensors vectors = TENSORS(0);
    int flags = (FLAG(1) ? 0 : AMBI_GRID_VIEWS) | (FLAG(2) ? AMBI_GRID_SPARSE : 0) |
                (CHOICE(3, "ij", "xy") ? AMBI_GRID_CARTESIAN : 0);
    ambi_meshgrid(vectors.at, vectors.count, flags, vectors.at);
    return ambi_py_wrap_tuple(vectors.at, vectors.count);
}

static PyObject *indices_row(const ambi_py_call *call) {
    ambi_dims shape = DIMS(0);
    if (!FLAG(2))
        return ambi_py_wrap(ambi_indices(shape, DTYPE(1)));
    ambi_check_shape("indices", &shape);
    ambi_tensor *ranges[AMBI_MAX_DIMS];
    for (int axis = 0; axis < shape.count; axis++)
        ranges[axis] = ambi_arange(0, shape.at[axis], 1, DTYPE(1));
    ambi_meshgrid(ranges, (int)shape.count, AMBI_GRID_SPARSE | AMBI_GRID_VIEWS, ranges);
    return ambi_py_wrap_tuple(ranges, (int)shape.count);
}

static PyObject *cross_indices_row(const ambi_py_call *call) {
    ambi_py_tensors vectors = TENSORS(0);
    for (int i = 0; i < vectors.count; i++)
        if (ambi_element_count(vectors.at[i]) == 0)
            vectors.at[i] = ambi_py_to_indices(PyTuple_GET_ITEM(OBJECT(0), i));
    ambi_ix(vectors.at, vectors.count, vectors.at);
    return ambi_py_wrap_tuple(vectors.at, vectors.count);
}

FUNCTION(ARRAY, meshgrid, "*xi, copy=True, sparse=False, indexing='xy' -> tuple[Tensor, ...]",
         "For each vector, its elements along an axis of its own, repeated along the others.\n\n"
         "With `indexing='xy'` the first two vectors swap axes, and with 'ij' they do not.",
         meshgrid_row(call))
FUNCTION(ARRAY, indices,
         "dimensions, dtype=None, sparse=False, *, device=None"
         " -> tuple[Tensor, ...] if sparse else Tensor",
         "The coordinates of each element of a shape: stacked, or with `sparse` a range an axis.",
         ON_DEVICE(3, indices_row(call)))
FUNCTION(ARRAY, ix_, "*args -> tuple[Tensor, ...]",
         "Indices that select each combination of the vectors, which hold integers or are masks.",
         cross_indices_row(call))

/* Windows */

FUNCTION(ARRAY, bartlett, "M, *, dtype=None, device=None", "A triangular window of `M` points.",
         ON_DEVICE(2, ambi_bartlett(SIZE(0), DTYPE(1))))
FUNCTION(ARRAY, blackman, "M, *, dtype=None, device=None", "Blackman's window of `M` points.",
         ON_DEVICE(2, ambi_blackman(SIZE(0), DTYPE(1))))
FUNCTION(ARRAY, hamming, "M, *, dtype=None, device=None", "Hamming's window of `M` points.",
         ON_DEVICE(2, ambi_hamming(SIZE(0), DTYPE(1))))
FUNCTION(ARRAY, hanning, "M, *, dtype=None, device=None", "A raised cosine of `M` points.",
         ON_DEVICE(2, ambi_hanning(SIZE(0), DTYPE(1))))
FUNCTION(ARRAY, kaiser, "M, beta, *, dtype=None, device=None",
         "Kaiser's window of `M` points, which narrows as `beta` grows.",
         ON_DEVICE(3, ambi_kaiser(SIZE(0), TENSOR(1), DTYPE(2))))
