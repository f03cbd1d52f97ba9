#include "ops/primitives/rows.h"

#include <math.h>

#include "ops/global/pieces.h"
#include "tensor/symbols.h"

/* Each piece of a row gets one more element, so the rows are still split as evenly as they must be,
 * and nothing moves. */
static ambi_tensor *lengthened_pieces(ambi_tensor *x) {
    int last = ambi_ndim(x) - 1;
    ambi_dims shape = ambi_shape(x);
    shape.at[last] = ambi_dim_add(shape.at[last], ambi_piece_count(x->sharding, last));
    ambi_tensor *piece = x->piece;
    if (ambi_holds_piece(x->sharding)) {
        ambi_dims column = ambi_shape(piece);
        column.at[last] = 1;
        ambi_tensor *lowest = ambi_astype(ambi_scalar(-INFINITY), ambi_dtype_of(x));
        piece = ambi_concatenate(AMBI_TENSORS(piece, ambi_broadcast_to(lowest, column)), last);
    }
    return ambi_tensor_of_piece(piece, &shape, x->sharding);
}

ambi_tensor *ambi_row_max(ambi_tensor *x) {
    ambi_dim length = ambi_axis_size(x, -1);
    if (length == 0)
        return ambi_row_sum(x);
    bool may_be_empty = x->piece && ambi_dim_is_symbol(length);
    return ambi_max(may_be_empty ? lengthened_pieces(x) : x, AMBI_DIMS(-1), true);
}
