#include "native/dlpack.h"

#include "base/memory.h"
#include "native/memory.h"
#include "native/native.h"

/* The layouts that the protocol fixes. */

typedef struct {
    void *data;
    int32_t device_type, device_number;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; /* no strides means C order */
    uint64_t byte_offset;
} description;

typedef struct legacy {
    description array;
    void *context;
    void (*deleter)(struct legacy *self);
} legacy;

typedef struct versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct versioned *self);
    uint64_t flags;
    description array;
} versioned;

enum { MAJOR_VERSION = 1, MINOR_VERSION = 0 };
enum { FLAG_READ_ONLY = 1, FLAG_COPIED = 2 };
enum { CODE_INT, CODE_UINT, CODE_FLOAT, CODE_BFLOAT = 4, CODE_COMPLEX, CODE_BOOL };

/* A consumer takes over what a capsule holds by renaming it. */
static const char legacy_name[] = "dltensor", used_legacy_name[] = "used_dltensor";
static const char versioned_name[] = "dltensor_versioned";
static const char used_versioned_name[] = "used_dltensor_versioned";

static uint8_t code_of(ambi_dtype dtype) {
    switch (ambi_dtypes[dtype].kind) {
    case AMBI_BOOLEAN:
        return CODE_BOOL;
    case AMBI_SIGNED:
        return CODE_INT;
    case AMBI_UNSIGNED:
        return CODE_UINT;
    case AMBI_COMPLEX:
        return CODE_COMPLEX;
    default:
        return dtype == AMBI_BFLOAT16 ? CODE_BFLOAT : CODE_FLOAT;
    }
}

static void delete_legacy(void *managed) {
    legacy *self = managed;
    if (self->deleter)
        self->deleter(self);
}

static void delete_versioned(void *managed) {
    versioned *self = managed;
    if (self->deleter)
        self->deleter(self);
}

/* Export */

typedef struct {
    legacy legacy;
    versioned versioned; /* one of the two is handed out */
    ambi_py_loan loan;
    int64_t shape[AMBI_MAX_DIMS], strides[AMBI_MAX_DIMS];
} export;

/* Any thread may call it, without the interpreter's lock. */
static void end_export(export *self) {
    ambi_py_end_loan(self->loan);
    free(self);
}

static void end_legacy(legacy *self) {
    end_export(self->context);
}

static void end_versioned(versioned *self) {
    end_export(self->context);
}

static void drop_unless_taken(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, legacy_name))
        delete_legacy(PyCapsule_GetPointer(capsule, legacy_name));
    else if (PyCapsule_IsValid(capsule, versioned_name))
        delete_versioned(PyCapsule_GetPointer(capsule, versioned_name));
}

PyObject *ambi_py_export_dlpack(ambi_tensor *x, bool is_versioned, bool copied) {
    const ambi_array *array = ambi_read("__dlpack__", x = ambi_readable("__dlpack__", x));
    if (array && x->read_only && !is_versioned)
        AMBI_PY_FAIL(BufferError,
                     "__dlpack__: an unversioned capsule cannot say that the tensor is "
                     "read-only; pass max_version=(1, 0) or copy=True");
    export *self = array && ambi_ok() ? ambi_allocate(sizeof *self) : NULL;
    if (!self)
        return NULL;
    for (int axis = 0; axis < array->ndim; axis++) {
        self->shape[axis] = array->shape[axis];
        self->strides[axis] = array->strides[axis];
    }
    description described = {.data = array->data,
                             .device_type = AMBI_PY_DLPACK_CPU,
                             .ndim = array->ndim,
                             .code = code_of(array->dtype),
                             .bits = (uint8_t)(8 * ambi_dtype_size(array->dtype)),
                             .lanes = 1,
                             .shape = self->shape,
                             .strides = self->strides};
    uint64_t flags = (x->read_only ? FLAG_READ_ONLY : 0) | (copied ? FLAG_COPIED : 0);
    self->legacy = (legacy){described, self, end_legacy};
    self->versioned =
        (versioned){MAJOR_VERSION, MINOR_VERSION, self, end_versioned, flags, described};
    self->loan = ambi_py_begin_loan(x);
    PyObject *capsule = is_versioned
                            ? PyCapsule_New(&self->versioned, versioned_name, drop_unless_taken)
                            : PyCapsule_New(&self->legacy, legacy_name, drop_unless_taken);
    if (!capsule)
        end_export(self);
    return capsule;
}

/* Import */

static ambi_dtype dtype_of(const description *array) {
    for (int dtype = 0; array->lanes == 1 && dtype < AMBI_DTYPE_COUNT; dtype++)
        if (array->code == code_of(dtype) && array->bits == 8 * ambi_dtype_size(dtype))
            return dtype;
    AMBI_PY_FAIL(BufferError, "from_dlpack: no dtype has code %d, %d bits and %d lanes",
                 array->code, array->bits, array->lanes);
    return AMBI_UINT8;
}

static bool describe(const description *array, ambi_memory *memory) {
    if (array->device_type != AMBI_PY_DLPACK_CPU)
        AMBI_PY_FAIL(
            BufferError,
            "from_dlpack: the data is on a device of type %d; pass device='cpu' for a copy",
            array->device_type);
    else if (array->ndim < 0 || array->ndim > AMBI_MAX_DIMS)
        AMBI_PY_FAIL(BufferError, "from_dlpack: %d axes are more than the %d of a tensor",
                     array->ndim, AMBI_MAX_DIMS);
    else
        memory->dtype = dtype_of(array);
    if (!ambi_ok())
        return false;
    memory->data = array->data ? (char *)array->data + array->byte_offset : NULL;
    memory->shape.count = memory->strides.count = array->ndim;
    for (int axis = 0; axis < array->ndim; axis++) {
        memory->shape.at[axis] = array->shape[axis];
        memory->strides.at[axis] = array->strides ? array->strides[axis] : 0;
    }
    if (ambi_check_shape("from_dlpack", &memory->shape) && !array->strides)
        ambi_dense_strides(memory->shape.at, array->ndim, memory->strides.at);
    return ambi_ok();
}

/* Copies the bytes, as an array with one more axis. */
static ambi_tensor *aligned_copy(ambi_memory memory) {
    ambi_dims shape = memory.shape;
    ambi_dtype dtype = memory.dtype;
    for (int axis = 0; axis < shape.count; axis++)
        memory.strides.at[axis] =
            ambi_dim_multiply(memory.strides.at[axis], ambi_dtype_size(dtype));
    ambi_dims_push("from_dlpack", &memory.shape, ambi_dtype_size(dtype));
    ambi_dims_push("from_dlpack", &memory.strides, 1);
    memory.dtype = AMBI_UINT8;
    return ambi_reshape(ambi_py_reinterpret(ambi_copy(ambi_from_memory(&memory)), dtype), shape);
}

/* A capsule that is refused keeps its contents, and frees them itself. */
static ambi_tensor *take_capsule(PyObject *capsule, bool may_copy) {
    ambi_memory memory = {0};
    const description *array = NULL;
    const char *used_name = used_legacy_name;
    if (PyCapsule_IsValid(capsule, versioned_name)) {
        versioned *managed = memory.context = PyCapsule_GetPointer(capsule, versioned_name);
        if (managed->major != MAJOR_VERSION)
            return AMBI_PY_RAISE(BufferError, "from_dlpack: the capsule has version %u, not %d",
                                 managed->major, MAJOR_VERSION);
        array = &managed->array;
        used_name = used_versioned_name;
        memory.read_only = managed->flags & FLAG_READ_ONLY;
        memory.release = delete_versioned;
    } else if (PyCapsule_IsValid(capsule, legacy_name)) {
        legacy *managed = memory.context = PyCapsule_GetPointer(capsule, legacy_name);
        array = &managed->array;
        memory.release = delete_legacy;
    } else {
        return AMBI_RAISE(AMBI_VALUE_ERROR, "from_dlpack: not a DLPack capsule, or a used one");
    }
    if (!describe(array, &memory))
        return ambi_poison();
    bool aligned = ambi_py_is_aligned(memory.data, memory.dtype);
    if (!aligned && !may_copy)
        return AMBI_PY_RAISE(BufferError, "from_dlpack: copy=False, but the data is not aligned");
    PyCapsule_SetName(capsule, used_name);
    return aligned ? ambi_from_memory(&memory) : aligned_copy(memory);
}

/* A producer from before version 1 takes none of the keywords. */
static PyObject *ask_for_capsule(PyObject *method, bool may_copy, bool move) {
    PyObject *device = move ? Py_BuildValue("ii", AMBI_PY_DLPACK_CPU, 0) : Py_NewRef(Py_None);
    PyObject *keywords = Py_BuildValue("{s(ii)sNsO}", "max_version", MAJOR_VERSION, MINOR_VERSION,
                                       "dl_device", device, "copy", may_copy ? Py_None : Py_False);
    PyObject *capsule = keywords ? PyObject_VectorcallDict(method, NULL, 0, keywords) : NULL;
    Py_XDECREF(keywords);
    if (capsule || !PyErr_ExceptionMatches(PyExc_TypeError))
        return capsule;
    PyErr_Clear();
    return PyObject_CallNoArgs(method);
}

ambi_tensor *ambi_py_import_dlpack(PyObject *source, bool may_copy, bool move) {
    if (!ambi_ok())
        return ambi_poison();
    if (PyCapsule_CheckExact(source))
        return take_capsule(source, may_copy);
    PyObject *method = ambi_py_check(PyObject_GetAttrString(source, "__dlpack__"));
    PyObject *capsule = method ? ambi_py_check(ask_for_capsule(method, may_copy, move)) : NULL;
    ambi_tensor *tensor = capsule ? take_capsule(capsule, may_copy) : ambi_poison();
    Py_XDECREF(capsule);
    Py_XDECREF(method);
    return tensor;
}
