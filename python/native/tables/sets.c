/* Distinct values, and tensors as sets. An `assume_unique` that is not read changes no result. */
#include "native/data.h"
#include "native/table.h"

/* The values, and then those of the indices, the inverse and the counts that are asked for. */
static PyObject *distinct(ambi_tensor *x, const int64_t *axis, bool equal_nan, bool indices,
                          bool inverse, bool counts) {
    ambi_tensor *results[4];
    int count = 1;
    ambi_unique_extras extras;
    extras.indices = indices ? &results[count++] : NULL;
    extras.inverse = inverse ? &results[count++] : NULL;
    extras.counts = counts ? &results[count++] : NULL;
    results[0] = axis ? ambi_unique_along(x, *axis, extras) : ambi_unique(x, equal_nan, extras);
    return count == 1 ? ambi_py_wrap(results[0]) : ambi_py_wrap_tuple(results, count);
}

static PyObject *unique_row(const ambi_py_call *call) {
    ambi_tensor *x = OPERAND;
    int64_t axis = IS_NONE(4) ? 0 : ambi_check_axis("unique", INTEGER(4), ambi_ndim(x));
    bool is_flat = IS_NONE(4) || ambi_ndim(x) == 1;
    return distinct(x, is_flat ? NULL : &axis, FLAG(5), FLAG(1), FLAG(2), FLAG(3));
}

FUNCTION(ARRAY, unique,
         "ar, return_index=False, return_inverse=False, return_counts=False, axis=None, *, "
         "equal_nan=True, sorted=True"
         " -> tuple[Tensor, ...] if return_index or return_inverse or return_counts else Tensor",
         "The distinct elements, or slices along `axis`, always sorted. The flags add where each "
         "first occurs, the positions that rebuild `ar` from them, and how often each occurs.",
         unique_row(call))
FUNCTION(ARRAY, unique_values, "x, /", "The distinct elements, sorted. Each NaN is distinct.",
         ambi_unique(OPERAND, false, (ambi_unique_extras){0}))
FUNCTION(ARRAY, unique_counts, "x, / -> UniqueCountsResult(values, counts)",
         "`unique_values`, and how often each occurs.",
         distinct(OPERAND, NULL, false, false, false, true))
FUNCTION(ARRAY, unique_inverse, "x, / -> UniqueInverseResult(values, inverse_indices)",
         "`unique_values`, and the position among them of each element of `x`.",
         distinct(OPERAND, NULL, false, false, true, false))
FUNCTION(ARRAY, unique_all, "x, / -> UniqueAllResult(values, indices, inverse_indices, counts)",
         "`unique_values`, where each first occurs, the position among them of each element of "
         "`x`, and how often each occurs.",
         distinct(OPERAND, NULL, false, true, true, true))

static ambi_tensor *isin_row(const ambi_py_call *call) {
    if (!IS_NONE(4))
        CHOICE(4, "sort", "table");
    ambi_tensor *found = ambi_isin(COMPARED(0, 1), COMPARED(1, 0));
    return FLAG(3) ? ambi_logical_not(found) : found;
}

FUNCTION(ARRAY, isin, "element, test_elements, assume_unique=False, invert=False, *, kind=None",
         "Whether each element equals any of `test_elements`. The method suits the data, whichever "
         "`kind` is asked for.",
         isin_row(call))

static PyObject *intersect_row(const ambi_py_call *call) {
    bool indexed = FLAG(3);
    ambi_tensor *results[3];
    results[0] = ambi_intersect1d(COMPARED(0, 1), COMPARED(1, 0), indexed ? results + 1 : NULL);
    return indexed ? ambi_py_wrap_tuple(results, 3) : ambi_py_wrap(results[0]);
}

FUNCTION(ARRAY, intersect1d,
         "ar1, ar2, assume_unique=False, return_indices=False"
         " -> tuple[Tensor, Tensor, Tensor] if return_indices else Tensor",
         "The sorted values that are in both, and optionally where they first occur in each.",
         intersect_row(call))
FUNCTION(ARRAY, union1d, "ar1, ar2", "The sorted values that are in either.",
         ambi_union1d(settled(COMPARED(0, 1)), COMPARED(1, 0)))
FUNCTION(ARRAY, setxor1d, "ar1, ar2, assume_unique=False",
         "The sorted values that are in one of the two, and not in both.",
         ambi_setxor1d(settled(COMPARED(0, 1)), COMPARED(1, 0)))
FUNCTION(ARRAY, setdiff1d, "ar1, ar2, assume_unique=False",
         "The sorted values of `ar1` that are not in `ar2`. With `assume_unique` they keep their "
         "order.",
         ambi_setdiff1d(settled(COMPARED(0, 1)), COMPARED(1, 0), FLAG(2)))
