/* Sorting and searching. */
#include "native/data.h"
#include "native/table.h"

static PyObject *topk_row(const ambi_py_call *call) {
    ambi_tensor *results[2];
    ambi_topk(OPERAND, SIZE(1), INTEGER(2), FLAG(3), &results[0], &results[1]);
    return ambi_py_wrap_tuple(results, 2);
}

/* Whether to sort downward. The sort is stable whichever kind is asked for. */
static bool sorts_down(const ambi_py_call *call) {
    if (!IS_NONE(2))
        CHOICE(2, "stable", "quicksort", "mergesort", "heapsort");
    return FLAG(3);
}

FUNCTION(ARRAY, sort, "a, axis=-1, kind=None, *, descending=False, stable=None",
         "A sorted copy. The sort is always stable, and NaN is above every number.",
         ambi_sort(FLAT_UNLESS(1), AXIS_OR_FLAT(1), sorts_down(call)))
FUNCTION(METHOD_ONLY, sort, "self, axis=-1, kind=None, *, descending=False, stable=None -> None",
         "Sorts in place.",
         NOTHING(ambi_assign(TENSOR(0), ambi_sort(TENSOR(0), INTEGER(1), sorts_down(call)))))
FUNCTION(METHOD, argsort, "a, axis=-1, kind=None, *, descending=False, stable=None",
         "The positions that sort a tensor. Equal elements keep their order.",
         ambi_argsort(FLAT_UNLESS(1), AXIS_OR_FLAT(1), sorts_down(call)))
FUNCTION(ARRAY, topk, "a, k, axis=-1, largest=True -> TopKResult(values, indices)",
         "The `k` most extreme elements along `axis`, in order, and their positions.",
         topk_row(call))
FUNCTION(ARRAY, sort_complex, "a",
         "A complex copy, sorted along the last axis by real and then by imaginary parts.",
         ambi_astype(ambi_sort(OPERAND, -1, false),
                     ambi_promote_types(ambi_dtype_of(OPERAND), AMBI_COMPLEX64)))

static ambi_tensor *places_to_sort(const ambi_py_call *call) {
    CHOICE(3, "introselect");
    return ambi_py_to_indices(OBJECT(1));
}

FUNCTION(ARRAY, partition, "a, kth, axis=-1, kind='introselect'",
         "A copy that is sorted at each place in `kth`, with no larger element before that place "
         "and no smaller one after it.",
         ambi_partition(FLAT_UNLESS(2), places_to_sort(call), AXIS_OR_FLAT(2)))
FUNCTION(METHOD_ONLY, partition, "self, kth, axis=-1, kind='introselect' -> None",
         "Partitions in place.",
         NOTHING(ambi_assign(TENSOR(0),
                             ambi_partition(TENSOR(0), places_to_sort(call), INTEGER(2)))))
FUNCTION(METHOD, argpartition, "a, kth, axis=-1, kind='introselect'",
         "The positions that give a `partition`.",
         ambi_argpartition(FLAT_UNLESS(2), places_to_sort(call), AXIS_OR_FLAT(2)))

static ambi_tensor *lexsort_row(const ambi_py_call *call) {
    if (!ambi_py_is_list(OBJECT(0)))
        return ambi_lexsort_stacked(TENSOR(0), INTEGER(1));
    ambi_py_tensors keys = TENSORS(0);
    return ambi_lexsort(keys.at, keys.count, INTEGER(1));
}

FUNCTION(ARRAY, lexsort, "keys, axis=-1",
         "The positions that sort by the last key, among equals by the one before, and so on.",
         lexsort_row(call))
FUNCTION(METHOD, searchsorted, "a, v, side='left', sorter=None",
         "Where each of `v` belongs in the sorted vector `a`: on the given `side` of the elements "
         "that equal it. `sorter` holds the positions that sort `a`, if it is not sorted.",
         ambi_searchsorted(COMPARED(0, 1), COMPARED(1, 0), CHOICE(2, "left", "right"),
                           IS_NONE(3) ? NULL : ambi_py_to_indices(OBJECT(3))))
FUNCTION(ARRAY, digitize, "x, bins, right=False",
         "The bin of each element: how many of the rising or falling edges `bins` come before it. "
         "A bin holds its smaller edge, or with `right` its larger one.",
         ambi_digitize(COMPARED(0, 1), COMPARED(1, 0), FLAG(2)))
