/* Reading a tensor's elements out. */
#include "kernels/convert.h"
#include "kernels/loop.h"
#include "ops/autograd/slots.h"
#include "ops/global/layouts.h"
#include "ops/ops.h"

static ambi_tensor *gathered(ambi_tensor *x) {
    ambi_scope scope = ambi_scope_open();
    bool recording = ambi_set_recording(false);
    ambi_tensor *whole = ambi_scope_return(scope, ambi_to_layout(x, NULL));
    whole = ambi_scope_return(scope, ambi_own(whole));
    ambi_set_recording(recording);
    return whole;
}

ambi_tensor *ambi_readable(const char *name, ambi_tensor *x) {
    if (!ambi_ok() || x->literal)
        return x;
    if (ambi_is_tracing())
        return AMBI_RAISE(AMBI_CONVERSION_ERROR,
                          "%s: a tensor's value is not known while a program is being built, so it "
                          "cannot steer Python or C; compute with tensors instead, for example "
                          "with `where`",
                          name);
    x = ambi_prepare(x);
    return x->piece ? gathered(x) : x;
}

const ambi_array *ambi_read(const char *name, ambi_tensor *x) {
    x = ambi_readable(name, x);
    return ambi_ok() ? &x->array : NULL;
}

const void *ambi_data(ambi_tensor *x) {
    if (ambi_sharding_like(x))
        ambi_fail(AMBI_VALUE_ERROR, "data: a global tensor has no one memory; use ambi_to_data, "
                                    "or the data of ambi_to_local");
    const ambi_array *array = ambi_read("data", x);
    return array ? array->data : NULL;
}

void ambi_to_data(ambi_tensor *x, void *data, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    const ambi_array *array = ambi_read("to_data", x);
    int64_t strides[AMBI_MAX_DIMS];
    if (array && ambi_require_kind("to_data", dtype, AMBI_ANY_KIND)) {
        ambi_array to = ambi_dense_array(data, dtype, array->ndim, array->shape, strides);
        ambi_array_copy(&to, array);
    }
    ambi_scope_close(scope);
}

bool ambi_read_one(const char *name, ambi_tensor *x, void *value, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    const ambi_array *array = ambi_read(name, x);
    if (array && ambi_array_count(array) != 1)
        ambi_fail(AMBI_VALUE_ERROR, "%s: needs a tensor with one element, not one of shape %s",
                  name, AMBI_SHAPE_TEXT(array));
    else if (array)
        ambi_convert(value, dtype, array->data, array->dtype, 1);
    ambi_scope_close(scope);
    return ambi_ok();
}

double ambi_item(ambi_tensor *x) {
    double value = __builtin_nan("");
    ambi_read_one("item", x, &value, AMBI_FLOAT64);
    return value;
}
