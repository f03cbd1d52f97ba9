/* A Tensor's properties. */
#include "dispatch/determine.h"
#include "dispatch/view.h"
#include "native/layouts.h"
#include "native/native.h"
#include "native/static/number.h"
#include "ops/autograd/certainty.h"

const char *const ambi_py_grad_requests[] = {"null", "write", "add", NULL};

static PyObject *tuple_of(const ambi_tensor *x, const ambi_dims *dims, bool unknown_as_none) {
    PyObject *tuple = PyTuple_New(dims->count);
    for (int i = 0; tuple && i < dims->count; i++) {
        PyObject *item = unknown_as_none && dims->at[i] == AMBI_UNKNOWN_SIZE
                             ? Py_NewRef(Py_None)
                             : ambi_py_wrap_dim_of(x, dims->at[i]);
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *shape_of(const ambi_tensor *x) {
    ambi_dims shape = ambi_shape(x);
    return tuple_of(x, &shape, true);
}

/* The element count times `scale`. */
static PyObject *count_of(ambi_tensor *x, int64_t scale) {
    if (!ambi_has_known_shape(&x->array))
        ambi_determine(x); /* which says what is missing */
    ambi_py_require_own_sizes(x);
    return ambi_py_wrap_dim(ambi_dim_multiply(ambi_element_count(x), scale));
}

static PyObject *strides_of(const ambi_tensor *x) {
    ambi_dims strides = ambi_strides(x);
    ambi_py_require_own_sizes(x);
    for (int i = 0; i < strides.count; i++)
        strides.at[i] = ambi_dim_multiply(strides.at[i], ambi_dtype_size(ambi_dtype_of(x)));
    return tuple_of(x, &strides, false);
}

static bool requires_grad(ambi_tensor *x) {
    ambi_check_history_is_known("requires_grad", x);
    return ambi_requires_grad(x);
}

static bool is_leaf(ambi_tensor *x) {
    ambi_check_leaf_is_known("is_leaf", x);
    return ambi_is_leaf(x);
}

static ambi_tensor *base_of(ambi_tensor *x) {
    if (ambi_is_tracing())
        ambi_fail(AMBI_CONVERSION_ERROR, "base: a program cannot ask which tensors are views");
    return x->view ? ambi_base_of(x) : NULL;
}

static PyObject *sbp_of(ambi_tensor *x) {
    ambi_dims sbp = ambi_sbp_of(x);
    return ambi_py_wrap_sbp(&sbp);
}

/* An instance, for this tensor, of a class in ambi/_attributes.py. */
#define HELD_BY(class)                                                                             \
    static PyObject *new_##class(PyObject * self) {                                                \
        static PyObject *cache;                                                                    \
        return ambi_py_call_method(&cache, "ambi._attributes", #class, self, NULL, NULL);          \
    }
HELD_BY(Flags)
HELD_BY(Flat)

#define GETTER(name, result)                                                                       \
    static PyObject *get_##name(PyObject *self, void *Py_UNUSED(closure)) {                        \
        ambi_tensor *x __attribute__((unused)) = ambi_py_unwrap(self);                             \
        ambi_scope scope = ambi_scope_open();                                                      \
        return ambi_py_finish(scope, result);                                                      \
    }
GETTER(shape, shape_of(x))
GETTER(strides, strides_of(x))
GETTER(ndim, PyLong_FromLong(ambi_ndim(x)))
GETTER(size, count_of(x, 1))
GETTER(nbytes, count_of(x, ambi_dtype_size(ambi_dtype_of(x))))
GETTER(itemsize, PyLong_FromLongLong(ambi_dtype_size(ambi_dtype_of(x))))
GETTER(dtype, (ambi_follow_leader(x), ambi_py_wrap_dtype(ambi_dtype_of(x))))
GETTER(device, PyUnicode_FromString("cpu"))
GETTER(base, ambi_py_wrap(base_of(x)))
GETTER(flags, new_Flags(self))
GETTER(flat, new_Flat(self))
GETTER(T, ambi_py_wrap(ambi_transpose(x, AMBI_ALL_AXES)))
GETTER(mT, ambi_py_wrap(ambi_matrix_transpose(x)))
GETTER(real, ambi_py_wrap(ambi_real(x)))
GETTER(imag, ambi_py_wrap(ambi_imag(x)))
GETTER(requires_grad, PyBool_FromLong(requires_grad(x)))
GETTER(grad_req, PyUnicode_FromString(ambi_py_grad_requests[ambi_get_grad_req(x)]))
GETTER(grad, ambi_py_wrap(ambi_get_grad(x)))
GETTER(is_leaf, PyBool_FromLong(is_leaf(x)))
GETTER(is_determined, PyBool_FromLong(ambi_is_determined(x)))
GETTER(is_lazy, PyBool_FromLong(ambi_is_lazy(x)))
GETTER(is_local, PyBool_FromLong(!ambi_placement_of(x)))
GETTER(is_global, PyBool_FromLong(ambi_placement_of(x) != NULL))
GETTER(placement, ambi_py_wrap_placement(ambi_placement_of(x)))
GETTER(sbp, sbp_of(x))

static void change_requires_grad(ambi_tensor *x, bool wanted) {
    if (wanted != requires_grad(x))
        ambi_set_grad_req(x, wanted ? AMBI_GRAD_ADD : AMBI_GRAD_NULL);
}

/* `statement` is written like a row, with the new value as argument 0. Deleting sets None. */
#define SETTER(name, statement)                                                                    \
    static int set_##name(PyObject *self, PyObject *value, void *Py_UNUSED(closure)) {             \
        ambi_tensor *x = ambi_py_unwrap(self);                                                     \
        const ambi_py_call *call = &(ambi_py_call){#name, NULL, &value};                           \
        value = value ? value : Py_None;                                                           \
        ambi_scope scope = ambi_scope_open();                                                      \
        statement;                                                                                 \
        return ambi_py_finish_status(scope);                                                       \
    }
SETTER(requires_grad, change_requires_grad(x, FLAG(0)))
SETTER(grad_req, ambi_set_grad_req(x, ambi_py_choice_argument(call, 0, ambi_py_grad_requests)))
SETTER(grad,
       ambi_set_grad(x, IS_NONE(0) ? NULL : ambi_py_as_tensor(value, AMBI_DEFAULT_DTYPE, false)))

static int set_flat(PyObject *self, PyObject *value, void *closure) {
    PyObject *flat = get_flat(self, closure);
    int status = flat ? PyObject_SetItem(flat, Py_Ellipsis, value ? value : Py_None) : -1;
    Py_XDECREF(flat);
    return status;
}

/* Assigning to `data`, as PyTorch code does, would otherwise only add an attribute to a subclass.
 */
static PyObject *get_data(PyObject *Py_UNUSED(self), void *Py_UNUSED(closure)) {
    return PyErr_Format(PyExc_AttributeError, "a Tensor has no `data`; read t.detach(), and write "
                                              "with t[...] = value under no_grad()");
}

static int set_data(PyObject *self, PyObject *Py_UNUSED(value), void *closure) {
    return get_data(self, closure) ? 0 : -1;
}

#define PROPERTY(name, setter, doc)                                                                \
    { #name, get_##name, setter, doc, NULL }

PyGetSetDef ambi_py_tensor_properties[] = {
    PROPERTY(shape, NULL, "The size of each axis; None where it is not known yet."),
    PROPERTY(strides, NULL, "The bytes from one element to the next along each axis."),
    PROPERTY(ndim, NULL, "The number of axes."),
    PROPERTY(size, NULL, "The number of elements."),
    PROPERTY(nbytes, NULL, "The bytes in all the elements."),
    PROPERTY(itemsize, NULL, "The bytes in one element."),
    PROPERTY(dtype, NULL, "The element type."),
    PROPERTY(device, NULL, "Where the elements are."),
    PROPERTY(base, NULL, "The tensor that this is a view of, or None."),
    PROPERTY(flags, NULL, "Whether it is contiguous, owns its memory, and can be written to."),
    PROPERTY(flat, set_flat, "The elements in C order, to iterate over, read or write."),
    PROPERTY(T, NULL, "A view with the axes reversed."),
    PROPERTY(mT, NULL, "A view with the last two axes swapped."),
    PROPERTY(real, NULL, "The real part."),
    PROPERTY(imag, NULL, "The imaginary part."),
    PROPERTY(requires_grad, set_requires_grad,
             "Whether operations on it are recorded. Turning it on makes `grad_req` 'add'."),
    PROPERTY(grad_req, set_grad_req,
             "What a backward pass does with its gradient: 'null', 'write' or 'add'."),
    PROPERTY(grad, set_grad, "Its gradient, or None."),
    PROPERTY(is_leaf, NULL, "Whether it has no recorded history."),
    PROPERTY(is_determined, NULL, "False while it is only a recipe."),
    PROPERTY(is_lazy, NULL, "Whether it stands for a value in a program."),
    PROPERTY(is_local, NULL, "Whether it belongs to this process alone."),
    PROPERTY(is_global, NULL, "Whether it is laid out over the ranks of a placement."),
    PROPERTY(placement, NULL, "The ranks that a global tensor is on; None for a local one."),
    PROPERTY(sbp, NULL, "Its layout along each axis of their mesh, as a tuple; or None."),
    PROPERTY(data, set_data, NULL),
    {0},
};
