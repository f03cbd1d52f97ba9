/* The converters that binding rows apply to their arguments. */
#include "native/data.h"
#include "native/native.h"
#include "native/static/number.h"
#include "ops/control/numbers.h"

static const char *name_of(const ambi_py_call *call, int index) {
    const char *name = call->names ? PyUnicode_AsUTF8(PyTuple_GET_ITEM(call->names, index)) : NULL;
    return name ? name : "an argument";
}

static void reject(const ambi_py_call *call, int index, const char *expected, PyObject *given) {
    ambi_fail(AMBI_TYPE_ERROR, "%s: %s must be %s, not %s", call->function, name_of(call, index),
              expected, Py_TYPE(given)->tp_name);
}

static Py_ssize_t count_of(const ambi_py_call *call) {
    return call->names ? PyTuple_GET_SIZE(call->names) : 0;
}

static ambi_tensor *operand(const ambi_py_call *call, int index, PyObject *object,
                            const char *expected) {
    /* It meets the arguments before it, or the second if it is the first. */
    Py_ssize_t count = Py_MIN(count_of(call), Py_MAX(index, 2));
    ambi_tensor *tensor = ambi_py_to_operand_among(object, call->values, count);
    if (!tensor)
        reject(call, index, expected, object);
    return tensor ? tensor : ambi_poison();
}

ambi_tensor *ambi_py_tensor_argument(const ambi_py_call *call, int index) {
    ambi_tensor *x = operand(call, index, OBJECT(index), "a tensor, an array, a list or a number");
    return ambi_py_beside(OBJECT(index), x, call->values, count_of(call));
}

ambi_tensor *ambi_py_to_target(const ambi_py_call *call, int index, PyObject *object) {
    ambi_tensor *tensor = ambi_py_unwrap(object);
    if (tensor || !ambi_ok())
        return tensor ? tensor : ambi_poison();
    /* A NumPy scalar has a buffer too, and is no sequence. */
    bool is_array = PyObject_CheckBuffer(object) && PySequence_Check(object);
    if (!is_array && (ambi_py_is_symbolic(object) || !ambi_py_lazy_operand(object)))
        reject(call, index, "a Tensor or an array", object);
    else if (ambi_is_tracing())
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "%s: a program cannot write into this NumPy array; make %s a Tensor",
                  call->function, name_of(call, index));
    else if (!(tensor = ambi_py_share_buffer(object)))
        ambi_fail(AMBI_TYPE_ERROR,
                  "%s: the dtype, byte order or alignment of %s is not one that Ambi can write",
                  call->function, name_of(call, index));
    return tensor ? tensor : ambi_poison();
}

/* The items of a sequence are beside each other too. The first rounded list decides for all. */
static void keep_digits(const ambi_py_call *call, PyObject *items, ambi_py_tensors tensors) {
    bool widens = false;
    for (int i = 0; i < tensors.count && ambi_ok(); i++) {
        PyObject *item = PyTuple_GET_ITEM(items, i);
        if (!ambi_py_is_rounded(item, tensors.at[i]))
            continue;
        ambi_tensor *x = widens ? ambi_py_unrounded(item, tensors.at[i])
                                : ambi_py_beside(item, tensors.at[i], &items, 1);
        x = ambi_py_beside(item, x, call->values, count_of(call));
        if (x == tensors.at[i])
            return;
        tensors.at[i] = x;
        widens = true;
    }
}

ambi_py_tensors ambi_py_tensors_argument(const ambi_py_call *call, int index) {
    ambi_py_tensors tensors = {0};
    if (!Py_TYPE(OBJECT(index))->tp_iter && !PySequence_Check(OBJECT(index)))
        reject(call, index, "a sequence of tensors", OBJECT(index));
    PyObject *items = ambi_ok() ? ambi_py_check(PySequence_Tuple(OBJECT(index))) : NULL;
    Py_ssize_t count = items ? PyTuple_GET_SIZE(items) : 0;
    if (count > INT_MAX / 4)
        ambi_fail(AMBI_VALUE_ERROR, "%s: %zd tensors are too many", call->function, count);
    tensors.at = ambi_ok() ? AMBI_TEMPORARY(ambi_tensor *, count) : NULL;
    while (tensors.at && tensors.count < count && ambi_ok()) {
        PyObject *item = PyTuple_GET_ITEM(items, tensors.count);
        tensors.at[tensors.count++] =
            ambi_scope_hold(operand(call, index, item, "made of tensors"));
    }
    keep_digits(call, items, tensors);
    Py_XDECREF(items);
    tensors.count = ambi_ok() ? tensors.count : 0;
    return tensors;
}

ambi_dim ambi_py_size_argument(const ambi_py_call *call, int index) {
    if (!PyIndex_Check(OBJECT(index)))
        reject(call, index, "an integer", OBJECT(index));
    return ambi_py_to_dim(OBJECT(index), false);
}

int64_t ambi_py_integer_argument(const ambi_py_call *call, int index) {
    return ambi_dim_specialize(ambi_py_size_argument(call, index), call->function);
}

static void check_real(const ambi_py_call *call, int index) {
    if (!PyNumber_Check(OBJECT(index)))
        reject(call, index, "a number", OBJECT(index));
    ambi_tensor *tensor = ambi_py_unwrap(OBJECT(index));
    if (tensor && ambi_is_recording() && ambi_requires_grad(tensor))
        ambi_fail(AMBI_TYPE_ERROR,
                  "%s: %s is read as a number, so no gradient would reach it; detach() it, or "
                  "multiply by it yourself",
                  call->function, name_of(call, index));
}

double ambi_py_real_argument(const ambi_py_call *call, int index) {
    check_real(call, index);
    double value = ambi_ok() ? PyFloat_AsDouble(OBJECT(index)) : 1;
    if (value == -1 && PyErr_Occurred())
        ambi_py_fail();
    return value;
}

ambi_tensor *ambi_py_float_argument(const ambi_py_call *call, int index) {
    ambi_tensor *x = ambi_is_tracing() ? ambi_py_lazy_operand(OBJECT(index)) : NULL;
    if (!x)
        return ambi_scalar(ambi_py_real_argument(call, index));
    check_real(call, index);
    return ambi_number_cast(ambi_number_of(call->function, x), AMBI_FLOAT64);
}

bool ambi_py_flag_argument(const ambi_py_call *call, int index) {
    int truth = ambi_ok() ? PyObject_IsTrue(OBJECT(index)) : 0;
    if (truth < 0)
        ambi_py_fail();
    return truth > 0;
}

ambi_dtype ambi_py_dtype_argument(const ambi_py_call *call, int index) {
    return ambi_ok() ? ambi_py_to_dtype(OBJECT(index)) : AMBI_DEFAULT_DTYPE;
}

ambi_dims ambi_py_dims_argument(const ambi_py_call *call, int index) {
    if (!PyIndex_Check(OBJECT(index)) && !PySequence_Check(OBJECT(index)))
        reject(call, index, "an integer or a sequence of integers", OBJECT(index));
    return ambi_py_to_dims(OBJECT(index));
}

int ambi_py_choice_argument(const ambi_py_call *call, int index, const char *const *choices) {
    PyObject *given = OBJECT(index);
    for (int i = 0; choices[i] && PyUnicode_Check(given); i++)
        if (PyUnicode_CompareWithASCIIString(given, choices[i]) == 0)
            return i;
    ambi_text text = {0};
    for (int i = 0; choices[i]; i++)
        ambi_print(&text, "%s'%s'", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    const char *known = ambi_text_finish(&text);
    if (ambi_ok())
        ambi_py_check(PyErr_Format(PyExc_ValueError, "%s: %s must be %s, not %R", call->function,
                                   name_of(call, index), known, given));
    return 0;
}

ambi_device ambi_py_device_argument(const ambi_py_call *call, int index) {
    return IS_NONE(index) ? AMBI_CPU : (ambi_device)CHOICE(index, "cpu");
}

/* Initializers */

static const char initializer_capsule[] = "ambi.initializer";

static void release_initializer(PyObject *capsule) {
    ambi_release(PyCapsule_GetPointer(capsule, initializer_capsule));
}

PyObject *ambi_py_wrap_initializer(ambi_initializer *initializer) {
    PyObject *capsule =
        ambi_ok() ? PyCapsule_New(initializer, initializer_capsule, release_initializer) : NULL;
    if (capsule)
        ambi_retain(initializer);
    return capsule;
}

ambi_initializer *ambi_py_to_initializer(PyObject *object) {
    if (object == Py_None || !ambi_ok())
        return NULL;
    if (PyType_Check(object) || !PyObject_HasAttrString(object, "_make")) {
        ambi_fail(AMBI_TYPE_ERROR,
                  "an initializer must be one of ambi.init's, such as "
                  "ambi.init.Normal(0, 1), not %s",
                  PyType_Check(object) ? "a class" : Py_TYPE(object)->tp_name);
        return NULL;
    }
    PyObject *capsule = ambi_py_check(PyObject_CallMethod(object, "_make", NULL));
    ambi_initializer *initializer =
        capsule ? ambi_scope_hold(PyCapsule_GetPointer(capsule, initializer_capsule)) : NULL;
    if (!initializer)
        ambi_py_fail();
    Py_XDECREF(capsule);
    return initializer;
}
