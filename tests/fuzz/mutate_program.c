/* Changes to a .ambi file that are likely to leave a program. Most of a description is LEB128
 * numbers, and libFuzzer's own changes would mostly put all that follows out of step. */
#include "kernels/array.h"
#include "program_file.h"

enum { ROOM = 1 << 16, LONGEST_NUMBER = 10 };

typedef struct {
    uint8_t bytes[ROOM];
    size_t size;
    uint64_t random;
} description;

static size_t read_number(const description *d, size_t at, uint64_t *number) {
    size_t length = 0;
    for (*number = 0; at + length < d->size && length < LONGEST_NUMBER;) {
        *number |= (uint64_t)(d->bytes[at + length] & 127) << 7 * length;
        if (d->bytes[at + length++] < 128)
            break;
    }
    return length;
}

static void replace(description *d, size_t at, size_t length, const void *with, size_t new_length) {
    if (at + length > d->size || d->size - length + new_length > ROOM)
        return;
    memmove(d->bytes + at + new_length, d->bytes + at + length, d->size - at - length);
    memcpy(d->bytes + at, with, new_length);
    d->size += new_length - length;
}

static void replace_number(description *d, size_t at, uint64_t number) {
    uint8_t bytes[LONGEST_NUMBER];
    size_t length = 0;
    do {
        bytes[length++] = (uint8_t)((number & 127) | (number > 127 ? 128 : 0));
    } while (number >>= 7);
    replace(d, at, read_number(d, at, &number), bytes, length);
}

/* Returns where the strings end. Stores where one of those that name a dtype begins, or 0. */
static size_t skip_strings(description *d, size_t *dtype_at) {
    uint64_t count, length, dtypes = 0;
    size_t at = read_number(d, 0, &count);
    for (*dtype_at = 0; count > 0 && at < d->size; count--) {
        size_t start = at + read_number(d, at, &length);
        if (length > d->size - start)
            return 0;
        for (ambi_dtype dtype = 0; dtype < AMBI_DTYPE_COUNT; dtype++)
            if (strlen(ambi_dtype_name(dtype)) == length &&
                memcmp(ambi_dtype_name(dtype), d->bytes + start, length) == 0 &&
                fuzz_pick(&d->random, ++dtypes) == 0)
                *dtype_at = at;
        at = start + length;
    }
    return at < d->size ? at : 0;
}

static void change_dtype(description *d, size_t at) {
    const char *name = ambi_dtype_name((ambi_dtype)fuzz_pick(&d->random, AMBI_DTYPE_COUNT));
    replace(d, at + 1, d->bytes[at], name, strlen(name));
    d->bytes[at] = (uint8_t)strlen(name);
}

/* As it is stored, with its sign in the lowest bit. */
static uint64_t any_integer(description *d) {
    static const int64_t edges[] = {0, 0, 1, 1, 2, 3, 16, 17, 33, 64, 255, 1000, 8193, 65536};
    static const int shifts[] = {20, 31, 31, 32, 40, 61, 62, 62, 63};
    uint64_t magnitude = (uint64_t)FUZZ_PICK(&d->random, edges);
    if (fuzz_pick(&d->random, 4) == 0)
        magnitude = (UINT64_C(1) << FUZZ_PICK(&d->random, shifts)) - fuzz_pick(&d->random, 2);
    else if (fuzz_pick(&d->random, 3) == 0)
        magnitude = fuzz_pick(&d->random, 20);
    return 2 * magnitude - (magnitude && fuzz_pick(&d->random, 6) == 0);
}

/* A constant size is a zero and an integer. Changes one, or all that are like it. */
static void change_size(description *d, size_t first, size_t at, bool everywhere) {
    while (at + 2 < d->size && (d->bytes[at] || (everywhere && d->bytes[at + 1] < 4)))
        at++;
    if (at + 2 >= d->size)
        return;
    uint8_t old = d->bytes[at + 1];
    uint64_t integer = any_integer(d);
    if (!everywhere && fuzz_pick(&d->random, 8) == 0)
        replace(d, at, 2, &(uint8_t){(uint8_t)(1 + fuzz_pick(&d->random, 3))}, 1); /* a symbol */
    else if (!everywhere)
        replace_number(d, at + 1, integer);
    for (at = d->size - 1; everywhere && at > first; at--)
        if (d->bytes[at - 1] == 0 && d->bytes[at] == old)
            replace_number(d, at, integer);
}

static void change_description(description *d) {
    size_t dtype_at, first = skip_strings(d, &dtype_at);
    size_t at = first + fuzz_pick(&d->random, d->size - first);
    uint64_t kind = fuzz_pick(&d->random, 16), number;
    read_number(d, at, &number);
    if (kind < 8)
        change_size(d, first, at, kind < 3);
    else if (kind < 11)
        replace_number(d, at, number + (fuzz_pick(&d->random, 2) ? 1 : (uint64_t)-1));
    else if (kind < 13)
        replace_number(d, at, fuzz_pick(&d->random, number + 4 ? number + 4 : 1));
    else if (kind < 15 && dtype_at)
        change_dtype(d, dtype_at);
    else
        d->size = LLVMFuzzerMutate(d->bytes, d->size, ROOM);
}

size_t fuzz_mutate_program(uint8_t *data, size_t size, size_t room, uint64_t seed) {
    static description d;
    program_parts parts;
    uint64_t kind = fuzz_pick(&seed, 32);
    if (!find_parts(data, size, &parts) || parts.description_bytes > ROOM || kind == 0)
        return LLVMFuzzerMutate(data, size, room);
    if (kind == 1)
        LLVMFuzzerMutate(parts.elements, parts.element_bytes, parts.element_bytes);
    if (kind == 2 || kind == 3)
        data[VERSION_AT] = (uint8_t)fuzz_pick(&seed, 256);
    if (kind <= 3)
        return size;

    memcpy(d.bytes, parts.description, d.size = parts.description_bytes);
    d.random = seed;
    change_description(&d);
    size_t start = elements_after(d.size);
    if (start + parts.element_bytes > room)
        return size;
    memmove(data + start, parts.elements, parts.element_bytes);
    memset(parts.description, 0, start - HEADER_BYTES);
    memcpy(parts.description, d.bytes, d.size);
    memcpy(data + DESCRIPTION_BYTES_AT, &(uint64_t){d.size}, sizeof(uint64_t));
    return start + parts.element_bytes;
}
