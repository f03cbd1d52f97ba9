/* New tensors. */
#include "ops/numpy/creation.h"
#include "native/table.h"

static ambi_tensor *arange_row(const ambi_py_call *call) {
    int stop = IS_NONE(1) ? 0 : 1;
    if (ambi_is_kind(ambi_result_type(AMBI_TENSORS(TENSOR(0), TENSOR(stop), TENSOR(2))),
                     AMBI_EXACT))
        return ambi_arange(stop ? SIZE(0) : 0, SIZE(stop), INTEGER(2), DTYPE(3));
    return ambi_arange_between(stop ? FLOAT(0) : ambi_scalar(0), FLOAT(stop), FLOAT(2), DTYPE(3));
}

FUNCTION(ARRAY, zeros, "shape, dtype=None, *, device=None", "Zeros, by default float32.",
         ON_DEVICE(2, ambi_zeros(DIMS(0), DTYPE(1))))
FUNCTION(ARRAY, empty, "shape, dtype=None, *, device=None", "A tensor to be filled later.",
         ON_DEVICE(2, ambi_zeros(DIMS(0), DTYPE(1))))
FUNCTION(ARRAY, ones, "shape, dtype=None, *, device=None", "Ones, by default float32.",
         ON_DEVICE(2, ambi_ones(DIMS(0), DTYPE(1))))
FUNCTION(ARRAY, full, "shape, fill_value, dtype=None, *, device=None",
         "`fill_value`, broadcast to `shape`.",
         ON_DEVICE(3, ambi_full(DIMS(0), TENSOR(1), DTYPE(2))))
FUNCTION(ARRAY, zeros_like, "a, dtype=None, *, device=None",
         "Zeros with the shape and dtype of `a`.",
         ON_DEVICE(2, ambi_zeros_like(TENSOR(0), DTYPE(1))))
FUNCTION(ARRAY, empty_like, "prototype, dtype=None, *, device=None",
         "A tensor to be filled later, with the shape and dtype of `prototype`.",
         ON_DEVICE(2, ambi_zeros_like(TENSOR(0), DTYPE(1))))
FUNCTION(ARRAY, ones_like, "a, dtype=None, *, device=None", "Ones with the shape and dtype of `a`.",
         ON_DEVICE(2, ambi_ones_like(TENSOR(0), DTYPE(1))))
FUNCTION(ARRAY, full_like, "a, fill_value, dtype=None, *, device=None",
         "`fill_value` with the shape and dtype of `a`.",
         ON_DEVICE(3, ambi_full_like(TENSOR(0), TENSOR(1), DTYPE(2))))
FUNCTION(ARRAY, arange, "start, stop=None, step=1, dtype=None, *, device=None",
         "Numbers from `start` to below `stop`, or with one bound, from 0 to below it.",
         ON_DEVICE(4, arange_row(call)))
FUNCTION(ARRAY, linspace, "start, stop, num=50, endpoint=True, *, dtype=None, device=None",
         "`num` evenly spaced numbers from `start` to `stop`.",
         ON_DEVICE(5, ambi_linspace_between(FLOAT(0), FLOAT(1), SIZE(2), FLAG(3), DTYPE(4))))
FUNCTION(ARRAY, eye, "N, M=None, k=0, dtype=None, *, device=None",
         "A matrix with ones on diagonal `k`.",
         ON_DEVICE(4, ambi_eye(SIZE(0), SIZE(IS_NONE(1) ? 0 : 1), INTEGER(2), DTYPE(3))))
