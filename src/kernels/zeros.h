/* Storing into huge results without touching the pages that would hold only zeros.
 *
 * Fresh pages read as zeros and take no memory until they are written. Masks, the gradients of
 * selections and extremes, and a program's `zeros` leave most of them so. */
#pragma once

#include "kernels/convert.h"

/* Whether the result is worth a detour through a tile. Memory of this size is never cached, so it
 * is fresh, and its page faults cost more than the detour. */
static inline bool ambi_spares_zeros(const ambi_array *result) {
    return ambi_array_count(result) * ambi_dtypes[result->dtype].size >= INT64_C(1) << 30;
}

/* As ambi_convert_patch, but writes nothing if both sides hold nothing but zero bits. */
void ambi_store_sparing_zeros(ambi_patch to, ambi_patch tile, int64_t rows, int64_t columns);
