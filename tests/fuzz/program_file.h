/* The parts of a .ambi file (docs/format.md), found in bytes that need not be one. */
#pragma once

#include "harness.h"

enum { VERSION_AT = 8, FILE_BYTES_AT = 16, DESCRIPTION_BYTES_AT = 24, HEADER_BYTES = 32 };

typedef struct {
    uint8_t *description, *elements; /* the second goes on to the end, over the checksum */
    size_t description_bytes, element_bytes;
} program_parts;

static inline size_t elements_after(size_t description_bytes) {
    return (size_t)ambi_round_up(HEADER_BYTES + (int64_t)description_bytes, 64);
}

static inline bool find_parts(uint8_t *data, size_t size, program_parts *parts) {
    uint64_t described = UINT64_MAX;
    if (size >= HEADER_BYTES)
        memcpy(&described, data + DESCRIPTION_BYTES_AT, sizeof described);
    if (described == 0 || described > size || elements_after(described) >= size)
        return false;
    size_t start = elements_after(described);
    *parts = (program_parts){data + HEADER_BYTES, data + start, described, size - start};
    return true;
}
