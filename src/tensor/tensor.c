#include "tensor/tensor.h"

#include <string.h>

#include "kernels/loop.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

ambi_tensor *ambi_poison(void) {
    /* Sizes of 1 beyond its rank keep code that has not yet noticed the error within bounds. */
    static const ambi_dim ones[AMBI_MAX_DIMS] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    static ambi_tensor poison = {.array = {NULL, AMBI_FLOAT32, 0, ones, ones}, .read_only = true};
    return &poison;
}

static void destroy_tensor(void *self) {
    ambi_tensor *x = self;
    /* No one can read its gradient now, and one with a history would lead back to the slot. */
    if (x->slot)
        x->slot->orphaned = true;
    if (x->slot && ambi_try_turn(&x->slot->delivery)) {
        AMBI_REPLACE(x->slot->gradient, NULL);
        ambi_end_turn(&x->slot->delivery);
    }
    void *held[] = {x->storage, x->program, x->recipe,  x->history.node, x->leaf,
                    x->slot,    x->view,    x->aliases, x->only_if,      x->piece};
#pragma GCC unroll 16
    for (size_t i = 0; i < sizeof held / sizeof held[0]; i++)
        if (held[i])
            ambi_release(held[i]);
}

/* A tensor with no data and no strides yet, or NULL. */
static ambi_tensor *new_handle(ambi_dtype dtype, const ambi_dim *shape, int ndim) {
    if (!ambi_ok())
        return NULL;
    ambi_tensor *x = ambi_scope_adopt(
        ambi_object_new(sizeof *x + 2 * (size_t)ndim * sizeof(ambi_dim), destroy_tensor));
    if (!x)
        return NULL;
    x->array = (ambi_array){NULL, dtype, ndim, x->dims, x->dims + ndim};
    x->region = ambi_context.region;
    for (int axis = 0; axis < ndim; axis++)
        x->dims[axis] = shape[axis];
    return x;
}

ambi_tensor *ambi_tensor_ghost(ambi_dtype dtype, const ambi_dim *shape, int ndim) {
    ambi_tensor *x = new_handle(dtype, shape, ndim);
    if (!x)
        return ambi_poison();
    ambi_dense_strides(shape, ndim, ambi_tensor_strides(x));
    if (ambi_ok())
        return x;
    ambi_explain(", in shape %s", AMBI_SHAPE_TEXT(&x->array));
    return ambi_poison();
}

ambi_tensor *ambi_tensor_new(ambi_dtype dtype, const ambi_dim *shape, int ndim, bool zeroed) {
    ambi_tensor *x = ambi_tensor_ghost(dtype, shape, ndim);
    int64_t bytes = ambi_dim_multiply(ambi_array_count(&x->array), ambi_dtypes[dtype].size);
    if (!ambi_ok())
        return ambi_poison();
    if (!(x->storage = ambi_storage_new(bytes, zeroed))) {
        ambi_explain(" for a %s tensor of shape %s", ambi_dtype_name(dtype),
                     AMBI_SHAPE_TEXT(&x->array));
        return ambi_poison();
    }
    x->array.data = x->storage->data;
    return x;
}

static bool take_piece(ambi_tensor *x, const ambi_tensor *piece) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *handle = piece ? ambi_tensor_alias(piece) : NULL;
    if (handle && ambi_ok())
        handle->per_rank = false;
    if (ambi_ok())
        AMBI_REPLACE(x->piece, handle);
    ambi_scope_close(scope);
    return ambi_ok();
}

void ambi_tensor_take_data(ambi_tensor *x, const ambi_tensor *source) {
    if ((x->piece || source->piece) && !take_piece(x, source->piece))
        return;
    int ndim = x->array.ndim;
    for (int axis = 0; axis < ndim; axis++) {
        x->dims[axis] = source->array.shape[axis];
        x->dims[ndim + axis] = source->array.strides[axis];
    }
    x->array = (ambi_array){source->array.data, source->array.dtype, ndim, x->dims, x->dims + ndim};
    x->value = source->value;
    x->read_only = source->read_only;
    AMBI_REPLACE(x->storage, source->storage);
    AMBI_REPLACE(x->program, source->program);
    x->sharding = source->sharding;
    x->zeros = source->zeros;
}

ambi_tensor *ambi_tensor_of_piece(const ambi_tensor *piece, const ambi_dims *shape,
                                  const ambi_sharding *sharding) {
    if (!sharding)
        return ambi_tensor_alias(piece);
    ambi_tensor *x = ambi_tensor_ghost(piece->array.dtype, shape->at, (int)shape->count);
    if (ambi_ok()) {
        x->sharding = sharding;
        take_piece(x, piece);
    }
    return ambi_ok() ? x : ambi_poison();
}

ambi_tensor *ambi_tensor_alias(const ambi_tensor *x) {
    ambi_tensor *alias = new_handle(x->array.dtype, x->array.shape, x->array.ndim);
    if (!alias)
        return ambi_poison();
    ambi_tensor_take_data(alias, x);
    alias->per_rank = x->per_rank;
    return alias;
}

ambi_tensor *ambi_tensor_clone(const ambi_array *array, ambi_dtype dtype) {
    ambi_tensor *copy = ambi_tensor_new(dtype, array->shape, array->ndim, false);
    if (ambi_ok())
        ambi_array_copy(&copy->array, array);
    return copy;
}

ambi_tensor *ambi_tensor_snapshot(const ambi_array *array) {
    ambi_dims distinct = ambi_array_shape(array);
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->strides[axis] == 0 && distinct.at[axis] > 1)
            distinct.at[axis] = 1;
    ambi_array source = {array->data, array->dtype, array->ndim, distinct.at, array->strides};
    ambi_tensor *copy = ambi_tensor_clone(&source, array->dtype);
    if (!ambi_ok())
        return copy;
    for (int axis = 0; axis < array->ndim; axis++) {
        copy->dims[axis] = array->shape[axis];
        if (distinct.at[axis] != array->shape[axis])
            ambi_tensor_strides(copy)[axis] = 0;
    }
    copy->read_only = true;
    return copy;
}

static bool check_memory(const ambi_memory *memory) {
    if (!ambi_check_shape("from_memory", &memory->shape) ||
        !ambi_require_kind("from_memory", memory->dtype, AMBI_ANY_KIND))
        return false;
    uintptr_t alignment = (uintptr_t)ambi_dtype_size(ambi_real_type(memory->dtype));
    if (memory->device != AMBI_CPU)
        ambi_fail(AMBI_VALUE_ERROR, "from_memory: %d is not a device", memory->device);
    else if (memory->strides.count != memory->shape.count)
        ambi_fail(AMBI_VALUE_ERROR, "from_memory: strides %s do not fit shape %s",
                  AMBI_DIMS_TEXT(memory->strides), AMBI_DIMS_TEXT(memory->shape));
    else if (ambi_dim_product(memory->shape.at, memory->shape.count) != 0 &&
             (!memory->data || (uintptr_t)memory->data % alignment))
        ambi_fail(AMBI_VALUE_ERROR, "from_memory: the data is NULL, or not aligned for %s",
                  ambi_dtype_name(memory->dtype));
    return ambi_ok();
}

ambi_tensor *ambi_tensor_wrap(const ambi_memory *memory) {
    ambi_storage *storage = ambi_storage_import(memory->data, memory->release, memory->context);
    ambi_tensor *x = check_memory(memory)
                         ? new_handle(memory->dtype, memory->shape.at, (int)memory->shape.count)
                         : NULL;
    if (!x) {
        ambi_release(storage);
        return ambi_poison();
    }
    x->storage = storage;
    x->array.data = memory->data;
    x->read_only = memory->read_only;
    for (int axis = 0; axis < x->array.ndim; axis++) {
        ambi_tensor_strides(x)[axis] = memory->strides.at[axis];
        /* Threads that wrote one element through several indices would race. */
        x->read_only |= memory->strides.at[axis] == 0 && ambi_array_count(&x->array) != 0 &&
                        memory->shape.at[axis] > 1;
    }
    return x;
}

/* Queries */

ambi_dtype ambi_dtype_of(const ambi_tensor *x) {
    return x->array.dtype;
}

ambi_device ambi_device_of(const ambi_tensor *x) {
    return !x->recipe && x->storage ? x->storage->device : AMBI_CPU;
}

int ambi_ndim(const ambi_tensor *x) {
    return x->array.ndim;
}

ambi_dims ambi_shape(const ambi_tensor *x) {
    return ambi_array_shape(&x->array);
}

ambi_dims ambi_strides(const ambi_tensor *x) {
    ambi_dims strides = {x->array.ndim, {0}};
    if (x->recipe)
        ambi_dense_strides(x->array.shape, x->array.ndim, strides.at);
    else
        memcpy(strides.at, x->array.strides, (size_t)x->array.ndim * sizeof(ambi_dim));
    return strides;
}

ambi_dim ambi_axis_size(const ambi_tensor *x, int64_t axis) {
    int checked = ambi_check_axis("size", axis, x->array.ndim);
    return ambi_ok() ? x->array.shape[checked] : 1;
}

ambi_dim ambi_element_count(const ambi_tensor *x) {
    return ambi_dim_product(x->array.shape, x->array.ndim);
}

bool ambi_is_lazy(const ambi_tensor *x) {
    return x->value != NULL;
}

/* Weak scalars */

static ambi_tensor *weak_scalar(ambi_dtype dtype, const void *value) {
    ambi_tensor *x = ambi_tensor_new(dtype, NULL, 0, false);
    if (x->storage) {
        memcpy(x->array.data, value, (size_t)ambi_dtypes[dtype].size);
        x->weak = x->literal = x->read_only = true;
    }
    return x;
}

ambi_tensor *ambi_scalar(double value) {
    return weak_scalar(AMBI_FLOAT64, &value);
}

ambi_tensor *ambi_integer(int64_t value) {
    return weak_scalar(AMBI_INT64, &value);
}

ambi_tensor *ambi_boolean(bool value) {
    return weak_scalar(AMBI_BOOL, &value);
}

ambi_tensor *ambi_complex(double real, double imaginary) {
    return weak_scalar(AMBI_COMPLEX128, (double[]){real, imaginary});
}
