/* Element types and devices. */
#ifndef AMBI_DTYPE_H
#define AMBI_DTYPE_H

#include <ambi/base.h>

AMBI_BEGIN_API

/* NumPy's, and bfloat16. A bool takes one byte. */
typedef enum {
    AMBI_DEFAULT_DTYPE = -1, /* as an argument: let the function choose */
    AMBI_BOOL,
    AMBI_INT8,
    AMBI_INT16,
    AMBI_INT32,
    AMBI_INT64,
    AMBI_UINT8,
    AMBI_UINT16,
    AMBI_UINT32,
    AMBI_UINT64,
    AMBI_FLOAT16,
    AMBI_BFLOAT16,
    AMBI_FLOAT32,
    AMBI_FLOAT64,
    AMBI_COMPLEX64,
    AMBI_COMPLEX128,
} ambi_dtype;

/* Where the memory of a tensor is. */
typedef enum { AMBI_CPU } ambi_device;

/* Its name, such as "float32", and the bytes of one element. */
const char *ambi_dtype_name(ambi_dtype dtype);
int64_t ambi_dtype_size(ambi_dtype dtype);

/* NumPy's promotion, except that an integer with a floating type gives that floating type. */
ambi_dtype ambi_promote_types(ambi_dtype a, ambi_dtype b);

/* NumPy's "safe" rule: `to` holds every value of `from`, with float64 counted as holding int64. */
bool ambi_can_cast(ambi_dtype from, ambi_dtype to);

AMBI_END_API
#endif
