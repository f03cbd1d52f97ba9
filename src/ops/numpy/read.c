/* Reading a tensor's elements out. */
#include "kernels/convert.h"
#include "kernels/loop.h"
#include "ops/ops.h"

static ambi_tensor *concrete(const char *name, ambi_tensor *x) {
    if (!ambi_ok() || x->literal)
        return x;
    if (ambi_is_tracing())
        return AMBI_RAISE(AMBI_CONVERSION_ERROR,
                          "%s: a tensor's value is not known while a program is being built, so it "
                          "cannot steer Python or C; compute with tensors instead, for example "
                          "with `where`",
                          name);
    return ambi_prepare(x);
}

const ambi_array *ambi_read(const char *name, ambi_tensor *x) {
    x = concrete(name, x);
    return ambi_ok() ? &x->array : NULL;
}

const void *ambi_data(ambi_tensor *x) {
    const ambi_array *array = ambi_read("data", x);
    return array ? array->data : NULL;
}

void ambi_to_data(ambi_tensor *x, void *data, ambi_dtype dtype) {
    const ambi_array *array = ambi_read("to_data", x);
    int64_t strides[AMBI_MAX_DIMS];
    if (!array || !ambi_require_kind("to_data", dtype, AMBI_ANY_KIND))
        return;
    ambi_array to = ambi_dense_array(data, dtype, array->ndim, array->shape, strides);
    ambi_array_copy(&to, array);
}

bool ambi_read_one(const char *name, ambi_tensor *x, void *value, ambi_dtype dtype) {
    const ambi_array *array = ambi_read(name, x);
    if (array && ambi_array_count(array) != 1)
        ambi_fail(AMBI_VALUE_ERROR, "%s: needs a tensor with one element, not one of shape %s",
                  name, AMBI_SHAPE_TEXT(array));
    else if (array)
        ambi_convert(value, dtype, array->data, array->dtype, 1);
    return ambi_ok();
}

double ambi_item(ambi_tensor *x) {
    double value = __builtin_nan("");
    ambi_read_one("item", x, &value, AMBI_FLOAT64);
    return value;
}
