/* Sharing memory with NumPy and others, both ways, through the buffer protocol. */
#include "base/memory.h"
#include "native/memory.h"
#include "native/native.h"
#include "native/static/static.h"
#include "ops/global/layouts.h"

static const char *const formats[AMBI_DTYPE_COUNT] = {
    [AMBI_BOOL] = "?",    [AMBI_INT8] = "b",       [AMBI_INT16] = "h",       [AMBI_INT32] = "i",
    [AMBI_INT64] = "l",   [AMBI_UINT8] = "B",      [AMBI_UINT16] = "H",      [AMBI_UINT32] = "I",
    [AMBI_UINT64] = "L",  [AMBI_FLOAT16] = "e",    [AMBI_FLOAT32] = "f",     [AMBI_FLOAT64] = "d",
    [AMBI_BFLOAT16] = "", [AMBI_COMPLEX64] = "Zf", [AMBI_COMPLEX128] = "Zd",
};

/* Import */

/* AMBI_DEFAULT_DTYPE for a format that is foreign in kind or in byte order. */
static ambi_dtype dtype_of_buffer(const Py_buffer *view) {
    const char *format = view->format ? view->format : "B";
    format += *format && strchr("@=<", *format);
    format = strcmp(format, "q") == 0 ? "l" : strcmp(format, "Q") == 0 ? "L" : format;
    for (int dtype = 0; *format && dtype < AMBI_DTYPE_COUNT; dtype++)
        if (strcmp(format, formats[dtype]) == 0 && view->itemsize == ambi_dtype_size(dtype))
            return dtype;
    return AMBI_DEFAULT_DTYPE;
}

/* False if the memory cannot be used as it is. */
static bool describe(const Py_buffer *view, ambi_memory *memory) {
    *memory = (ambi_memory){
        view->buf, dtype_of_buffer(view), {view->ndim, {0}}, {view->ndim, {0}}, view->readonly};
    if (memory->dtype == AMBI_DEFAULT_DTYPE || view->suboffsets ||
        !ambi_py_is_aligned(view->buf, memory->dtype))
        return false;
    for (int axis = 0; axis < view->ndim && axis < AMBI_MAX_DIMS; axis++) {
        if (view->strides[axis] % view->itemsize)
            return false;
        memory->shape.at[axis] = view->shape[axis];
        memory->strides.at[axis] = view->strides[axis] / view->itemsize;
    }
    return true;
}

ambi_tensor *ambi_py_share_buffer(PyObject *object) {
    PyObject *view = PyMemoryView_FromObject(object);
    ambi_memory memory;
    if (!view || !describe(PyMemoryView_GET_BUFFER(view), &memory)) {
        ambi_py_forgive();
        Py_XDECREF(view);
        return NULL;
    }
    memory.release = ambi_py_release;
    memory.context = view;
    if (!ambi_is_tracing())
        return ambi_from_memory(&memory);
    Py_INCREF(view);
    ambi_tensor *constant = ambi_from_memory(&memory);
    ambi_py_note_array(constant, view);
    Py_DECREF(view);
    return constant;
}

ambi_tensor *ambi_py_import_buffer(PyObject *object) {
    static PyObject *plain_copy;
    ambi_tensor *tensor = ambi_py_share_buffer(object);
    if (tensor || !ambi_py_import(&plain_copy, "ambi._interchange", "plain_copy"))
        return tensor ? tensor : ambi_poison();
    PyObject *copy = ambi_py_check(PyObject_CallOneArg(plain_copy, object));
    tensor = copy ? ambi_py_share_buffer(copy) : NULL;
    Py_XDECREF(copy);
    return tensor ? tensor : AMBI_RAISE(AMBI_TYPE_ERROR, "the array's dtype is not one of Ambi's");
}

/* Export */

typedef struct {
    ambi_py_loan loan;
    Py_ssize_t shape[AMBI_MAX_DIMS], strides[AMBI_MAX_DIMS];
} export;

static bool asks(int flags, int request) {
    return (flags & request) == request;
}

static void check_request(ambi_tensor *x, int flags) {
    bool dense = ambi_array_is_dense(&x->array);
    bool wants_dense = !asks(flags, PyBUF_STRIDES) || asks(flags, PyBUF_C_CONTIGUOUS) ||
                       asks(flags, PyBUF_ANY_CONTIGUOUS);
    bool wants_fortran = asks(flags, PyBUF_F_CONTIGUOUS);
    if (ambi_dtype_of(x) == AMBI_BFLOAT16)
        ambi_fail(AMBI_TYPE_ERROR, "NumPy has no bfloat16; convert with astype('float32') first");
    else if ((flags & PyBUF_WRITABLE) && x->read_only)
        AMBI_PY_FAIL(BufferError, "the tensor is read-only");
    else if ((wants_dense && !dense) ||
             (wants_fortran && !ambi_py_has_order(x, AMBI_PY_FORTRAN_ORDER)))
        AMBI_PY_FAIL(BufferError, "the tensor is not contiguous");
}

static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
    ambi_scope scope = ambi_scope_open();
    if (flags & PyBUF_WRITABLE && ambi_sharding_like(ambi_py_unwrap(self)))
        AMBI_PY_FAIL(BufferError, "a write would not reach a global tensor; use to_local()");
    ambi_tensor *x = ambi_readable("numpy", ambi_py_unwrap(self));
    const ambi_array *array = ambi_read("numpy", x);
    if (array)
        check_request(x, flags);
    export *kept = array && ambi_ok() ? ambi_allocate(sizeof *kept) : NULL;
    view->obj = NULL;
    if (!kept)
        return ambi_py_finish_status(scope);
    int64_t size = ambi_dtype_size(array->dtype);
    kept->loan = ambi_py_begin_loan(x);
    for (int axis = 0; axis < array->ndim; axis++) {
        kept->shape[axis] = array->shape[axis];
        kept->strides[axis] = array->strides[axis] * size;
    }
    *view = (Py_buffer){.buf = array->data,
                        .obj = Py_NewRef(self),
                        .len = ambi_array_count(array) * size,
                        .itemsize = size,
                        .readonly = x->read_only,
                        .ndim = flags & PyBUF_ND ? array->ndim : 1,
                        .format = flags & PyBUF_FORMAT ? (char *)formats[array->dtype] : NULL,
                        .shape = flags & PyBUF_ND ? kept->shape : NULL,
                        .strides = asks(flags, PyBUF_STRIDES) ? kept->strides : NULL,
                        .internal = kept};
    return ambi_py_finish_status(scope);
}

static void release_buffer(PyObject *Py_UNUSED(self), Py_buffer *view) {
    export *kept = view->internal;
    ambi_py_end_loan(kept->loan);
    free(kept);
}

PyBufferProcs ambi_py_tensor_as_buffer = {get_buffer, release_buffer};
