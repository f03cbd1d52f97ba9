#include "tensor/dtype.h"

#include "base/memory.h"
#include "tensor/tensor.h"

static bool is_dtype(ambi_dtype dtype) {
    return dtype >= 0 && dtype < AMBI_DTYPE_COUNT;
}

const char *ambi_dtype_name(ambi_dtype dtype) {
    return is_dtype(dtype) ? ambi_dtypes[dtype].name : "no dtype";
}

int64_t ambi_dtype_size(ambi_dtype dtype) {
    return is_dtype(dtype) ? ambi_dtypes[dtype].size : 0;
}

ambi_dtype ambi_dtype_or(const char *name, ambi_dtype dtype, ambi_dtype fallback) {
    if (!is_dtype(dtype) && dtype != AMBI_DEFAULT_DTYPE)
        ambi_fail(AMBI_TYPE_ERROR, "%s: %d is not a dtype", name, dtype);
    return is_dtype(dtype) ? dtype : fallback;
}

static const char *kinds_text(int kinds) {
    switch (kinds) {
    case AMBI_BOOLEAN:
        return "bool";
    case AMBI_REAL:
        return "a real floating type";
    case AMBI_INEXACT:
        return "a floating or complex type";
    case AMBI_INTEGER:
        return "an integer type";
    case AMBI_EXACT:
        return "bool or an integer type";
    case AMBI_NUMBER:
        return "a numeric type";
    default:
        return kinds & AMBI_COMPLEX ? "another type" : "a real numeric type";
    }
}

bool ambi_require_kind(const char *name, ambi_dtype dtype, int kinds) {
    if (!is_dtype(dtype) || !ambi_is_kind(dtype, kinds))
        ambi_fail(AMBI_TYPE_ERROR, "%s: needs %s, not %s", name, kinds_text(kinds),
                  ambi_dtype_name(dtype));
    return ambi_ok();
}

bool ambi_require_same_dtype(const char *name, const ambi_array *arrays, int count) {
    for (int i = 1; i < count; i++)
        if (arrays[i].dtype != arrays[0].dtype)
            ambi_fail(AMBI_TYPE_ERROR, "%s: dtypes %s and %s differ", name,
                      ambi_dtype_name(arrays[0].dtype), ambi_dtype_name(arrays[i].dtype));
    return ambi_ok();
}

/* bool < integer < floating < complex */
static int category(ambi_dtype dtype) {
    ambi_kind kind = ambi_dtypes[dtype].kind;
    return kind == AMBI_UNSIGNED ? AMBI_SIGNED : (int)kind;
}

ambi_dtype ambi_promote_types(ambi_dtype a, ambi_dtype b) {
    if (!is_dtype(a) || !is_dtype(b))
        return ambi_dtype_or("promote_types", AMBI_DTYPE_COUNT, AMBI_FLOAT32);
    ambi_dtype low = a < b ? a : b, high = a < b ? b : a;
    if (ambi_dtypes[low].kind == AMBI_SIGNED && ambi_dtypes[high].kind == AMBI_UNSIGNED) {
        int holds_unsigned = high - AMBI_UINT8 + AMBI_INT16;
        return high == AMBI_UINT64 ? AMBI_FLOAT64 : (ambi_dtype)ambi_max64(low, holds_unsigned);
    }
    if (low == AMBI_FLOAT16 && high == AMBI_BFLOAT16)
        return AMBI_FLOAT32;
    return low == AMBI_FLOAT64 && high == AMBI_COMPLEX64 ? AMBI_COMPLEX128 : high;
}

bool ambi_can_cast(ambi_dtype from, ambi_dtype to) {
    if (ambi_promote_types(from, to) != to || !ambi_ok())
        return false;
    bool may_round = ambi_is_kind(from, AMBI_INTEGER) && ambi_is_kind(to, AMBI_INEXACT);
    return !may_round ||
           ambi_dtype_size(ambi_real_type(to)) >= ambi_min64(2 * ambi_dtype_size(from), 8);
}

static ambi_dtype default_of_category(ambi_dtype dtype) {
    return ambi_is_kind(dtype, AMBI_REAL)      ? AMBI_FLOAT32
           : ambi_is_kind(dtype, AMBI_COMPLEX) ? AMBI_COMPLEX64
                                               : dtype;
}

ambi_dtype ambi_result_type(ambi_tensor *const *tensors, int count) {
    ambi_dtype strong = AMBI_BOOL, weak = AMBI_BOOL;
    for (int i = 0; i < count; i++) {
        if (!tensors[i])
            continue;
        ambi_dtype dtype = tensors[i]->array.dtype;
        if (tensors[i]->weak)
            weak = dtype > weak ? dtype : weak;
        else if (dtype != strong)
            strong = ambi_promote_types(strong, dtype);
    }
    if (category(weak) <= category(strong))
        return strong;
    return ambi_is_kind(strong, AMBI_REAL) ? ambi_promote_types(strong, default_of_category(weak))
                                           : default_of_category(weak);
}

ambi_dtype ambi_inexact_type(ambi_dtype dtype) {
    return ambi_is_kind(dtype, AMBI_INEXACT) ? dtype : AMBI_FLOAT32;
}

ambi_dtype ambi_real_type(ambi_dtype dtype) {
    return dtype == AMBI_COMPLEX64 ? AMBI_FLOAT32 : dtype == AMBI_COMPLEX128 ? AMBI_FLOAT64 : dtype;
}

bool ambi_casts_within_kind(ambi_dtype from, ambi_dtype to) {
    return category(from) <= category(to) &&
           !(ambi_is_kind(from, AMBI_SIGNED) && ambi_is_kind(to, AMBI_UNSIGNED));
}
