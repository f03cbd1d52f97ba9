/* Sorting and searching. */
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
FUNCTION(METHOD, argsort, "a, axis=-1, kind=None, *, descending=False, stable=None",
         "The positions that sort a tensor. Equal elements keep their order.",
         ambi_argsort(FLAT_UNLESS(1), AXIS_OR_FLAT(1), sorts_down(call)))
FUNCTION(ARRAY, topk, "a, k, axis=-1, largest=True -> tuple[Tensor, Tensor]",
         "The `k` most extreme elements along `axis`, in order, and their positions.",
         topk_row(call))
