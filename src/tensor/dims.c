#include <ambi/dims.h>

#include "base/error.h"
#include "tensor/symbols.h"

static bool are_constants(ambi_dim a, ambi_dim b) {
    return !ambi_dim_is_symbol(a) && !ambi_dim_is_symbol(b);
}

static ambi_dim checked(bool overflowed, const int64_t *result, int64_t a, char sign, int64_t b) {
    if (!overflowed && *result <= AMBI_DIM_LIMIT && *result >= -AMBI_DIM_LIMIT)
        return *result;
    ambi_fail(AMBI_VALUE_ERROR, "the size %lld %c %lld is too large", (long long)a, sign,
              (long long)b);
    return 1;
}

ambi_dim ambi_dim_add(ambi_dim a, ambi_dim b) {
    int64_t sum;
    return are_constants(a, b) ? checked(__builtin_add_overflow(a, b, &sum), &sum, a, '+', b)
                               : ambi_symbol_combine(AMBI_SYMBOL_ADD, a, b);
}

ambi_dim ambi_dim_subtract(ambi_dim a, ambi_dim b) {
    return ambi_dim_add(a, ambi_dim_multiply(b, -1));
}

ambi_dim ambi_dim_multiply(ambi_dim a, ambi_dim b) {
    int64_t product;
    return are_constants(a, b)
               ? checked(__builtin_mul_overflow(a, b, &product), &product, a, '*', b)
               : ambi_symbol_combine(AMBI_SYMBOL_MULTIPLY, a, b);
}

ambi_dim ambi_dim_divide(ambi_dim a, ambi_dim b) {
    if (b == 0) {
        ambi_fail(AMBI_ZERO_DIVISION_ERROR, "a size was divided by zero");
        return 1;
    }
    if (are_constants(a, b))
        return a / b - (a % b != 0 && (a < 0) != (b < 0));
    ambi_dim quotient = ambi_symbol_combine(AMBI_SYMBOL_DIVIDE, a, b);
    if (ambi_dim_is_symbol(b) && ambi_dim_multiply(quotient, b) != a)
        ambi_dim_require((ambi_condition){1, ambi_dim_max(b, ambi_dim_multiply(b, -1)),
                                          .status = AMBI_ZERO_DIVISION_ERROR});
    return quotient;
}

ambi_dim ambi_dim_min(ambi_dim a, ambi_dim b) {
    return are_constants(a, b) ? (a < b ? a : b) : ambi_symbol_combine(AMBI_SYMBOL_MIN, a, b);
}

ambi_dim ambi_dim_max(ambi_dim a, ambi_dim b) {
    return are_constants(a, b) ? (a > b ? a : b) : ambi_symbol_combine(AMBI_SYMBOL_MAX, a, b);
}

ambi_dim ambi_dim_product(const ambi_dim *dims, int64_t count) {
    ambi_dim product = 1;
    for (int64_t i = 0; i < count; i++)
        product = ambi_dim_multiply(product, dims[i]);
    return product;
}

bool ambi_dim_require_equal(ambi_dim a, ambi_dim b) {
    return a == b || (!are_constants(a, b) && ambi_dim_require((ambi_condition){a, b, true}));
}

bool ambi_dim_require_at_most(ambi_dim a, ambi_dim b) {
    return are_constants(a, b) ? a <= b : ambi_dim_require((ambi_condition){a, b, false});
}
