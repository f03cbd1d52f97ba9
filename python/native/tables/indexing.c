/* Reading and writing by indices and masks. */
#include "native/table.h"

FUNCTION(METHOD, take, "a, indices, axis=None, out=None",
         "The elements at `indices` along `axis`, or along the flattened tensor.",
         deliver(call, 3,
                 ambi_take(FLAT_UNLESS(2), ambi_py_to_indices(OBJECT(1)), AXIS_OR_FLAT(2))))
FUNCTION(ARRAY, take_along_axis, "arr, indices, axis=-1",
         "From each line along `axis`, the elements that the same line of `indices` names.",
         ambi_take_along_axis(FLAT_UNLESS(2), ambi_py_to_indices(OBJECT(1)), AXIS_OR_FLAT(2)))
FUNCTION(ARRAY, index_add, "a, indices, values, axis=0",
         "A copy of `a` with `values` added at `indices` along `axis`. Duplicates add up.",
         ambi_index_add(OPERAND, ambi_py_to_indices(OBJECT(1)), TENSOR(2), INTEGER(3)))
FUNCTION(METHOD, nonzero, "a -> tuple[Tensor, ...]",
         "The coordinates of the elements that are not zero, axis by axis.", nonzero_row(call))
FUNCTION(ARRAY_AND_NN, one_hot, "indices, num_classes, *, dtype=None",
         "Adds a last axis that holds 1 at each index and 0 elsewhere, by default as int64.",
         ambi_one_hot(ambi_py_to_indices(OBJECT(0)), SIZE(1), DTYPE(2)))
FUNCTION(ARRAY, tril, "m, k=0", "A copy with zeros above diagonal `k` of the last two axes.",
         ambi_tril(OPERAND, SIZE(1)))
FUNCTION(ARRAY, triu, "m, k=0", "A copy with zeros below diagonal `k` of the last two axes.",
         ambi_triu(OPERAND, SIZE(1)))
