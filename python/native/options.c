#include "native/options.h"

#include "native/native.h"

bool ambi_py_has_items(PyObject *object) {
    if (ambi_py_is_list(object))
        return true;
    const ambi_tensor *x = PySequence_Check(object) ? ambi_py_to_operand(object) : NULL;
    return x ? ambi_ndim(x) > 0 : PySequence_Check(object) && !PyUnicode_Check(object);
}

static const char *const casting_names[] = {"no", "equiv", "safe", "same_kind", "unsafe", NULL};

ambi_py_casting ambi_py_casting_argument(const ambi_py_call *call, int index) {
    return (ambi_py_casting)ambi_py_choice_argument(call, index, casting_names);
}

bool ambi_py_casting_allows(ambi_py_casting rule, ambi_dtype from, ambi_dtype to) {
    return from == to || rule == AMBI_CAST_UNSAFE ||
           (rule == AMBI_CAST_SAME_KIND && ambi_casts_within_kind(from, to)) ||
           (rule == AMBI_CAST_SAFE && ambi_can_cast(from, to));
}

void ambi_py_require_casting(const char *name, ambi_py_casting rule, ambi_tensor *x,
                             ambi_dtype dtype) {
    ambi_dtype own = x->weak
                         ? ambi_result_type(AMBI_TENSORS(x, ambi_zeros_view(AMBI_NO_DIMS, dtype)))
                         : ambi_dtype_of(x);
    if (!ambi_ok() || ambi_py_casting_allows(rule, own, dtype))
        return;
    ambi_fail(AMBI_TYPE_ERROR, "%s: %s cannot be cast to %s with casting='%s'", name,
              ambi_dtype_name(own), ambi_dtype_name(dtype), casting_names[rule]);
}
