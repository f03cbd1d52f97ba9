/* Tensors: making them, asking about them, reading and writing them.
 *
 * A tensor is a strided array, a recipe for one (init.h), or a value in a program that is being
 * traced (program.h). Computed results are C-contiguous. Strides count elements. */
#ifndef AMBI_TENSOR_H
#define AMBI_TENSOR_H

#include <ambi/dims.h>
#include <ambi/dtype.h>

AMBI_BEGIN_API

/* Queries. None of them determines a recipe. */

ambi_dtype ambi_dtype_of(const ambi_tensor *x);
ambi_device ambi_device_of(const ambi_tensor *x);
int ambi_ndim(const ambi_tensor *x);
ambi_dims ambi_shape(const ambi_tensor *x);
ambi_dims ambi_strides(const ambi_tensor *x);
ambi_dim ambi_axis_size(const ambi_tensor *x, int64_t axis); /* -1 is the last */
ambi_dim ambi_element_count(const ambi_tensor *x);
bool ambi_is_lazy(const ambi_tensor *x); /* stands for a value in a program */

/* Weak scalars. As an operand, one takes the dtype of the tensors beside it, if that is of its kind
 * or a higher one. They cannot be written to. */

ambi_tensor *ambi_scalar(double value);
ambi_tensor *ambi_integer(int64_t value);
ambi_tensor *ambi_boolean(bool value);
ambi_tensor *ambi_complex(double real, double imaginary);
ambi_tensor *ambi_dim_scalar(ambi_dim dim); /* an integer that may be a symbol */

/* Creation. AMBI_DEFAULT_DTYPE gives float32, or what suits the given values. */

ambi_tensor *ambi_zeros(ambi_dims shape, ambi_dtype dtype);
ambi_tensor *ambi_ones(ambi_dims shape, ambi_dtype dtype);
ambi_tensor *ambi_full(ambi_dims shape, ambi_tensor *value, ambi_dtype dtype);
ambi_tensor *ambi_zeros_like(ambi_tensor *x, ambi_dtype dtype);
ambi_tensor *ambi_ones_like(ambi_tensor *x, ambi_dtype dtype);
ambi_tensor *ambi_full_like(ambi_tensor *x, ambi_tensor *value, ambi_dtype dtype);
ambi_tensor *ambi_iota(ambi_dim count); /* 0, 1, ... count - 1 as int64 */

/* Copies C-contiguous `data`. */
ambi_tensor *ambi_from_data(const void *data, ambi_dims shape, ambi_dtype dtype);

/* Memory that a tensor uses in place. `release(context)` runs once no tensor needs it, also if
 * ambi_from_memory fails; it may be NULL. */
typedef struct {
    void *data;
    ambi_dtype dtype;
    ambi_dims shape;
    ambi_dims strides; /* if empty, those of C order */
    bool read_only;
    void (*release)(void *context);
    void *context;
    ambi_device device;
    uintptr_t reserved[4];
} ambi_memory;

/* A tensor on that memory, with no copy. */
ambi_tensor *ambi_from_memory(const ambi_memory *memory);

/* Reading. A lazy tensor has no data: these fail on it with AMBI_CONVERSION_ERROR. */

/* The only element of `x`. */
double ambi_item(ambi_tensor *x);

/* Stores the elements of `x` in C order, converted to `dtype`. */
void ambi_to_data(ambi_tensor *x, void *data, ambi_dtype dtype);

/* The first element, valid while `x` lives. To write from C, use ambi_assign or ambi_from_memory.
 */
const void *ambi_data(ambi_tensor *x);

/* Copies, casts and writes */

ambi_tensor *ambi_copy(ambi_tensor *x);
ambi_tensor *ambi_astype(ambi_tensor *x, ambi_dtype dtype); /* `x` itself if it has that dtype */
ambi_tensor *ambi_contiguous(ambi_tensor *x);               /* `x` itself if it is C-contiguous */

/* target[...] = value, broadcast and cast, as if `value` were copied first. Returns `target`.
 * The write is differentiated and traced, through views too. */
ambi_tensor *ambi_assign(ambi_tensor *target, ambi_tensor *value);

AMBI_END_API
#endif
