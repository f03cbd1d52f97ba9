/* Changes to a .ambi file that are likely to leave a program. Most of a description is LEB128
 * numbers, and libFuzzer's own changes would mostly put all that follows out of step. */
#include "ops/primitives/catalog.h"
#include "ops/primitives/elementwise.h"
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

/* Returns where the strings end, or 0. Stores where one of them begins. */
static size_t skip_strings(description *d, size_t *chosen) {
    uint64_t count, length;
    size_t at = read_number(d, 0, &count);
    for (uint64_t i = *chosen = 0; i < count && at < d->size; i++) {
        size_t start = at + read_number(d, at, &length);
        if (length > d->size - start)
            return 0;
        *chosen = fuzz_pick(&d->random, i + 1) == 0 ? at : *chosen;
        at = start + length;
    }
    return at < d->size ? at : 0;
}

static const ambi_primitive *any_primitive(description *d) {
    static const ambi_primitive *const listed[] = {
#define LISTED(name) &ambi_##name##_primitive,
#include "ops/primitives/catalog.def"
    };
    return fuzz_pick(&d->random, 4)
               ? FUZZ_PICK(&d->random, listed)
               : &ambi_elementwise_rows[fuzz_pick(&d->random, AMBI_ROW_COUNT)].primitive;
}

/* Any dtype for a dtype, and for a primitive one with the same attributes; or else NULL. */
static const char *name_like(description *d, const char *name) {
    for (ambi_dtype dtype = 0; dtype < AMBI_DTYPE_COUNT; dtype++)
        if (strcmp(ambi_dtype_name(dtype), name) == 0)
            return ambi_dtype_name((ambi_dtype)fuzz_pick(&d->random, AMBI_DTYPE_COUNT));
    const ambi_primitive *old = ambi_find_primitive(name);
    ambi_take_error(NULL);
    for (int try = 0; old && try < 200; try++) {
        const ambi_primitive *other = any_primitive(d);
        if (other != old && other->fields == old->fields)
            return other->name;
    }
    return NULL;
}

static void change_name(description *d) {
    for (int try = 0; try < 8; try++) {
        size_t at;
        char old[128] = {0};
        if (!skip_strings(d, &at) || !at || d->bytes[at] >= sizeof old)
            continue;
        const char *name = name_like(d, memcpy(old, d->bytes + at + 1, d->bytes[at]));
        if (name) {
            replace(d, at + 1, d->bytes[at], name, strlen(name));
            d->bytes[at] = (uint8_t)strlen(name);
            return;
        }
    }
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

/* Whether a count is at `at`, and as many small constant sizes follow it. */
static bool is_shape(const description *d, size_t at) {
    size_t end = at + 1 + 2 * (size_t)d->bytes[at];
    for (size_t size = at + 1; size < end; size += 2)
        if (end > d->size || d->bytes[size] || d->bytes[size + 1] > 127)
            return false;
    return d->bytes[at] > 0;
}

/* Drops the first axes of a shape, or puts axes of size 1 before them. */
static void change_rank(description *d, size_t at) {
    while (at < d->size && !is_shape(d, at))
        at++;
    if (at == d->size)
        return;
    uint64_t rank = fuzz_pick(&d->random, 8) ? fuzz_pick(&d->random, d->bytes[at] + 3U)
                                             : AMBI_MAX_DIMS - fuzz_pick(&d->random, 2);
    for (; d->bytes[at] > rank; d->bytes[at]--)
        replace(d, at + 1, 2, "", 0);
    for (; d->bytes[at] < rank; d->bytes[at]++)
        replace(d, at + 1, 0, (uint8_t[]){0, 2}, 2);
}

static void change_description(description *d) {
    size_t first = skip_strings(d, &(size_t){0});
    size_t at = first + fuzz_pick(&d->random, d->size - first);
    uint64_t kind = fuzz_pick(&d->random, 20), number;
    read_number(d, at, &number);
    if (kind < 8)
        change_size(d, first, at, kind < 3);
    else if (kind < 11)
        replace_number(d, at, number + (fuzz_pick(&d->random, 2) ? 1 : (uint64_t)-1));
    else if (kind < 13)
        replace_number(d, at, fuzz_pick(&d->random, number + 4 ? number + 4 : 1));
    else if (kind < 16)
        change_name(d);
    else if (kind < 19)
        change_rank(d, fuzz_pick(&d->random, 2) ? at : first + (at - first) / 4);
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
