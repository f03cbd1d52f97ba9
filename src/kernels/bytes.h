/* Small tools for kernels that move bytes about. */
#pragma once

#include <string.h>

#include "kernels/array.h"

/* memcpy, at full speed whatever the distance between the two. */
void ambi_copy_long(char *to, const char *from, int64_t bytes);

/* From `piece` to twice as many bytes, as two moves that may overlap. */
AMBI_INLINE void ambi_copy_ends(char *to, const char *from, int64_t bytes, int64_t piece) {
    memcpy(to, from, (size_t)piece);
    memcpy(to + bytes - piece, from + bytes - piece, (size_t)piece);
}

/* memcpy of at least one byte, with no call for a few. In a loop the tests cost almost nothing. */
AMBI_INLINE void ambi_copy_bytes(char *to, const char *from, int64_t bytes) {
    if (bytes > 32)
        ambi_copy_long(to, from, bytes);
    else if (bytes >= 16)
        ambi_copy_ends(to, from, bytes, 16);
    else if (bytes >= 8)
        ambi_copy_ends(to, from, bytes, 8);
    else if (bytes >= 4)
        ambi_copy_ends(to, from, bytes, 4);
    else if (bytes >= 2)
        ambi_copy_ends(to, from, bytes, 2);
    else
        *to = *from;
}

/* For each byte, the numbers of its bits that are set, in order, and then those of the others. */
extern u8 ambi_set_bits_first[256][8];
