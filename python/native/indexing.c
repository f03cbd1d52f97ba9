#include "native/indexing.h"

#include "native/options.h"
#include "native/static/number.h"

/* Each axis can be removed, and then as many made anew, around one ellipsis. */
enum { MAX_ITEMS = 2 * AMBI_MAX_DIMS + 1 };

ambi_tensor *ambi_py_to_indices(PyObject *object) {
    ambi_tensor *indices = ambi_py_to_tensor(object);
    bool untyped = ambi_py_is_list(object);
    return untyped && ambi_element_count(indices) == 0 ? ambi_astype(indices, AMBI_INT64) : indices;
}

static ambi_dim read_bound(PyObject *bound) {
    return bound == Py_None ? AMBI_OPEN : ambi_py_to_dim(bound, true);
}

static ambi_index_item read_slice(const PySliceObject *slice) {
    ambi_dim start = read_bound(slice->start);
    ambi_dim stop = read_bound(slice->stop);
    ambi_dim step = slice->step == Py_None ? 1 : ambi_py_to_dim(slice->step, true);
    return AMBI_RANGE(start, stop, ambi_dim_specialize(step, "the step of a slice"));
}

ambi_index_item ambi_py_to_index_item(PyObject *key) {
    if (PySlice_Check(key))
        return read_slice((PySliceObject *)key);
    if (key == Py_None)
        return AMBI_NEW_AXIS;
    if (key == Py_Ellipsis)
        return AMBI_ELLIPSIS;
    if (PyLong_CheckExact(key))
        return AMBI_AT(ambi_py_to_dim(key, true));
    if (ambi_py_is_symbolic(key) && ambi_py_number_dtype(key) != AMBI_INT64)
        return AMBI_BY(ambi_py_number_tensor(key));
    /* Tensors and NumPy's arrays have __index__ too, and differ from integers in having a length.
     */
    bool has_length = PySequence_Check(key) || PyMapping_Check(key);
    if (!has_length && !PyBool_Check(key) && PyIndex_Check(key))
        return AMBI_AT(ambi_py_to_dim(key, true));
    if (PyUnicode_Check(key) || PyBytes_Check(key) || (!has_length && !PyNumber_Check(key)))
        ambi_fail(
            AMBI_INDEX_ERROR,
            "index: %s is not an integer, a slice, an ellipsis, None, or an array of integers "
            "or bools",
            Py_TYPE(key)->tp_name);
    return ambi_ok() ? AMBI_BY(ambi_py_to_indices(key)) : AMBI_ELLIPSIS;
}

static int read_key(PyObject *key, ambi_index_item *items) {
    if (!PyTuple_Check(key)) {
        items[0] = ambi_py_to_index_item(key);
        return 1;
    }
    if (PyTuple_GET_SIZE(key) > MAX_ITEMS)
        ambi_fail(AMBI_INDEX_ERROR, "index: too many indices: %zd", PyTuple_GET_SIZE(key));
    int count = 0;
    for (; count < PyTuple_GET_SIZE(key) && ambi_ok(); count++)
        items[count] = ambi_py_to_index_item(PyTuple_GET_ITEM(key, count));
    return count;
}

PyObject *ambi_py_getitem(PyObject *self, PyObject *key) {
    ambi_scope scope = ambi_scope_open();
    ambi_index_item items[MAX_ITEMS];
    int count = read_key(key, items);
    return ambi_py_finish(scope, ambi_py_wrap(ambi_index(ambi_py_unwrap(self), items, count)));
}

int ambi_py_setitem(PyObject *self, PyObject *key, PyObject *value) {
    if (!value) {
        PyErr_SetString(PyExc_ValueError, "index: elements of a tensor cannot be deleted");
        return -1;
    }
    ambi_scope scope = ambi_scope_open();
    ambi_index_item items[MAX_ITEMS];
    int count = read_key(key, items);
    ambi_tensor *x = ambi_py_unwrap(self);
    if (ambi_ok())
        ambi_index_assign(x, items, count, ambi_py_to_values(value, ambi_dtype_of(x)));
    PyObject *result = ambi_py_finish(scope, Py_NewRef(Py_None));
    Py_XDECREF(result);
    return result ? 0 : -1;
}
