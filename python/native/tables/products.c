/* Products of vectors, matrices and tensors, and norms. */
#include "native/options.h"
#include "native/table.h"

/* Stacks of vectors and matrices */

/* Argument `index`, in the dtype of argument 3 if there is one. */
static ambi_tensor *factor(const ambi_py_call *call, int index) {
    ambi_tensor *x = TENSOR(index);
    if (IS_NONE(3))
        return x;
    ambi_dtype dtype = DTYPE(3);
    ambi_py_require_casting(call->function, AMBI_CAST_SAME_KIND, x, dtype);
    return ambi_astype(x, dtype);
}

#define FACTORS factor(call, 0), factor(call, 1)

static ambi_tensor *vecdot_row(const ambi_py_call *call, int64_t axis) {
    ambi_tensor *dots = ambi_vecdot(FACTORS, axis);
    return FLAG(5) ? ambi_expand_dims(dots, AMBI_DIMS(axis)) : dots;
}

FUNCTION(ARRAY, matmul, "x1, x2, /, out=None, *, dtype=None",
         "The matrix product. Leading axes broadcast, and a vector counts as a row or a column.",
         deliver(call, 2, ambi_matmul(FACTORS)))
FUNCTION(ARRAY, matvec, "x1, x2, /, out=None, *, dtype=None",
         "Matrices times vectors. Leading axes broadcast.", deliver(call, 2, ambi_matvec(FACTORS)))
FUNCTION(ARRAY, vecmat, "x1, x2, /, out=None, *, dtype=None",
         "Conjugated vectors times matrices. Leading axes broadcast.",
         deliver(call, 2, ambi_vecmat(FACTORS)))
FUNCTION(ARRAY, vecdot, "x1, x2, /, out=None, *, dtype=None, axis=-1, keepdims=False",
         "Dot products of the vectors along `axis`, with those of x1 conjugated. Other axes "
         "broadcast.",
         deliver(call, 2, vecdot_row(call, INTEGER(4))))

/* Sums over pairs of axes */

static ambi_tensor *over_ends(ambi_tensor *a, ambi_tensor *b, int64_t count) {
    if (count < 0 || count > ambi_ndim(a) || count > ambi_ndim(b))
        return AMBI_RAISE(count < 0 ? AMBI_VALUE_ERROR : AMBI_INDEX_ERROR,
                          "tensordot: shapes %s and %s do not have %lld axes to sum over",
                          AMBI_SHAPE_TEXT(&a->array), AMBI_SHAPE_TEXT(&b->array), (long long)count);
    ambi_dims last = {count, {0}}, first = {count, {0}};
    for (int i = 0; i < count; i++) {
        last.at[i] = i - count;
        first.at[i] = i;
    }
    return ambi_tensordot(a, b, last, first);
}

static ambi_tensor *tensordot_row(const ambi_py_call *call) {
    ambi_tensor *a = TENSOR(0), *b = TENSOR(1);
    if (PyObject_Length(OBJECT(2)) < 0) {
        ambi_py_forgive();
        return over_ends(a, b, INTEGER(2));
    }
    PyObject *pair = items_of(OBJECT(2));
    if (pair && PyTuple_GET_SIZE(pair) != 2)
        ambi_fail(AMBI_VALUE_ERROR, "tensordot: axes is a count, or a pair of lists, not %zd items",
                  PyTuple_GET_SIZE(pair));
    ambi_dims axes[2] = {0};
    for (int i = 0; i < 2 && pair && ambi_ok(); i++)
        axes[i] = ambi_py_to_dims(PyTuple_GET_ITEM(pair, i));
    Py_XDECREF(pair);
    return ambi_tensordot(a, b, axes[0], axes[1]);
}

FUNCTION(METHOD, dot, "a, b, out=None",
         "Sums of products over the last axis of `a`, and the one before the last of `b`, or its "
         "only one. A 0-d operand scales the other.",
         deliver(call, 2, ambi_dot(TENSOR(0), TENSOR(1))))
FUNCTION(ARRAY, inner, "a, b, /", "Sums of products over the last axis of each.",
         ambi_inner(TENSOR(0), TENSOR(1)))
FUNCTION(ARRAY, vdot, "a, b, /", "The dot product of the flattened tensors, with `a` conjugated.",
         ambi_vdot(TENSOR(0), TENSOR(1)))
FUNCTION(ARRAY, tensordot, "a, b, axes=2",
         "Sums of products over so many last axes of `a` and first axes of `b`, or over a pair of "
         "lists of axes.",
         tensordot_row(call))

/* Products with no sum */

FUNCTION(ARRAY, outer, "a, b, out=None", "The matrix of each element of `a` times each of `b`.",
         deliver(call, 2, ambi_outer(TENSOR(0), TENSOR(1))))
FUNCTION(ARRAY, kron, "a, b",
         "The Kronecker product: a scaled copy of `b` for each element of `a`.",
         ambi_kron(TENSOR(0), TENSOR(1)))

#define UNLESS_AXIS(i) INTEGER(IS_NONE(5) ? (i) : 5)

FUNCTION(ARRAY, cross, "a, b, axisa=-1, axisb=-1, axisc=-1, axis=None",
         "Cross products of the vectors along `axisa` and `axisb`, which go along `axisc`; `axis` "
         "sets all three. Other axes broadcast.",
         ambi_cross(TENSOR(0), TENSOR(1), UNLESS_AXIS(2), UNLESS_AXIS(3), UNLESS_AXIS(4)))

/* The products in ambi.linalg, which are stricter */

static ambi_tensor *vector(const ambi_py_call *call, int index) {
    ambi_tensor *x = TENSOR(index);
    return ambi_ndim(x) == 1 ? x
                             : AMBI_RAISE(AMBI_VALUE_ERROR, "%s: shape %s is not that of a vector",
                                          call->function, AMBI_SHAPE_TEXT(&x->array));
}

static ambi_tensor *triples(const ambi_py_call *call, int index, int64_t axis) {
    ambi_tensor *x = TENSOR(index);
    ambi_dim size = ambi_axis_size(x, ambi_check_axis("cross", axis, ambi_ndim(x)));
    return size != 2
               ? x
               : AMBI_RAISE(AMBI_VALUE_ERROR, "cross: axis %d of shape %s must have 3 elements",
                            (int)axis, AMBI_SHAPE_TEXT(&x->array));
}

static ambi_tensor *strict_cross_row(const ambi_py_call *call, int64_t axis) {
    return ambi_cross(triples(call, 0, axis), triples(call, 1, axis), axis, axis, axis);
}

static ambi_tensor *multi_dot_row(ambi_py_tensors matrices) {
    return ambi_multi_dot(matrices.at, matrices.count);
}

FUNCTION(LINALG, matmul, "x1, x2, /", "The matrix product, as `ambi.matmul`.",
         ambi_matmul(TENSOR(0), TENSOR(1)))
FUNCTION(LINALG, vecdot, "x1, x2, /, *, axis=-1", "Dot products along `axis`, as `ambi.vecdot`.",
         ambi_vecdot(TENSOR(0), TENSOR(1), INTEGER(2)))
FUNCTION(LINALG, tensordot, "x1, x2, /, *, axes=2", "Sums of products, as `ambi.tensordot`.",
         tensordot_row(call))
FUNCTION(LINALG, outer, "x1, x2, /", "The outer product of two vectors.",
         ambi_outer(vector(call, 0), vector(call, 1)))
FUNCTION(LINALG, cross, "x1, x2, /, *, axis=-1",
         "Cross products of the vectors of three elements along `axis`.",
         strict_cross_row(call, INTEGER(2)))
FUNCTION(LINALG, multi_dot, "arrays, *, out=None",
         "The product of a chain of matrices, in the order that takes the least work. The first "
         "and the last may be vectors.",
         deliver(call, 1, multi_dot_row(TENSORS(0))))
FUNCTION(LINALG, matrix_power, "a, n",
         "Square matrices to the power `n`, which must not be negative.",
         ambi_matrix_power(TENSOR(0), INTEGER(1)))

/* Norms, whose order is argument `index` */

static ambi_tensor *of_vectors(const ambi_py_call *call, ambi_tensor *x, int index, ambi_dims axes,
                               bool keepdims) {
    if (PyUnicode_Check(OBJECT(index)))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: for a vector, ord must be a number, not a string",
                          call->function);
    return ambi_vector_norm(x, IS_NONE(index) ? 2 : REAL(index), axes, keepdims);
}

static ambi_tensor *of_matrices(const ambi_py_call *call, ambi_tensor *x, int index, ambi_dims axes,
                                bool keepdims) {
    if (!IS_NONE(index) && !PyUnicode_Check(OBJECT(index)))
        return ambi_matrix_norm(x, REAL(index), axes, keepdims);
    if (!IS_NONE(index) && CHOICE(index, "nuc", "fro", "f") == 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "%s: the order 'nuc' needs singular values, which Ambi does not compute",
                          call->function);
    return ambi_vector_norm(x, 2, axes, keepdims);
}

static ambi_tensor *norm_row(const ambi_py_call *call, ambi_tensor *x, ambi_dims axes) {
    int64_t count = IS_NONE(2) ? ambi_ndim(x) : axes.count;
    if (count == 1 || (IS_NONE(1) && IS_NONE(2)))
        return of_vectors(call, x, 1, axes, FLAG(3));
    if (count == 2)
        return of_matrices(call, x, 1, IS_NONE(2) ? AMBI_DIMS(0, 1) : axes, FLAG(3));
    return AMBI_RAISE(AMBI_VALUE_ERROR,
                      "norm: needs one axis or two, not %d; vector_norm takes any number",
                      (int)count);
}

FUNCTION(LINALG, norm, "x, ord=None, axis=None, keepdims=False",
         "As `vector_norm` over one axis, and as `matrix_norm` over two. With neither `ord` nor "
         "`axis`, the Euclidean norm of all elements.",
         norm_row(call, TENSOR(0), AXES(2)))
FUNCTION(LINALG, vector_norm, "x, /, *, axis=None, keepdims=False, ord=2",
         "sum(abs(x)**ord)**(1/ord) over the given axes. An infinite order gives the largest or "
         "the smallest magnitude, and 0 counts the elements other than 0. Where a norm is 0, so is "
         "its gradient.",
         of_vectors(call, TENSOR(0), 3, AXES(1), FLAG(2)))
FUNCTION(LINALG, matrix_norm, "x, /, *, keepdims=False, ord='fro'",
         "The Frobenius norm of the last two axes, or the largest sum of magnitudes in a column "
         "(ord=1) or a row (inf), or the smallest (-1, -inf). Orders that need singular values "
         "raise ValueError.",
         of_matrices(call, TENSOR(0), 2, AMBI_DIMS(-2, -1), FLAG(1)))
