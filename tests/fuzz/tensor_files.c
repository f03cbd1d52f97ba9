/* The targets for files of tensors. `ambi_load` goes by the content, so the first three differ in
 * their seeds and in what they mend. Those of safetensors include indexes of shards. */
#include "harness.h"
#include "io/file.h"
#include "io/idx.h"

static void read_elements(ambi_tensor *x) {
    int64_t bytes = ambi_element_count(x) * ambi_dtype_size(ambi_dtype_of(x));
    const uint8_t *data = ambi_data(x);
    uint8_t all = 0;
    for (int64_t i = 0; i < bytes; i++)
        all |= ((const volatile uint8_t *)data)[i];
    if (ambi_dtype_of(x) == AMBI_BOOL && all > 1)
        FINDING("a boolean is neither 0 nor 1");
}

static bool load(const uint8_t *data, size_t size) {
    const ambi_archive *archive = ambi_load(fuzz_file_with(data, size));
    for (int i = 0; i < ambi_archive_count(archive); i++) {
        ambi_tensor *x = ambi_archive_tensor(archive, i);
        if (ambi_archive_find(archive, ambi_archive_name(archive, i)) != x)
            FINDING("a tensor is not found by its name");
        read_elements(x);
    }
    return fuzz_parsed();
}

/* A header that has grown or shrunk gets the length that its last brace gives it. */
bool fuzz_safetensors(uint8_t *data, size_t size) {
    if (load(data, size))
        return true;
    const uint8_t *brace = size > 8 ? memrchr(data + 8, '}', size - 8) : NULL;
    if (!brace)
        return false;
    uint64_t length = (uint64_t)(brace + 1 - data) - 8;
    while (8 + length < size && data[8 + length] == ' ')
        length++;
    memcpy(data, &length, sizeof length);
    return load(data, size);
}

/* Here the first newline gives that length. */
bool fuzz_npy(uint8_t *data, size_t size) {
    enum { LENGTH_AT = 8, HEADER_AT = 10 };
    if (load(data, size))
        return true;
    const uint8_t *end = size > HEADER_AT ? memchr(data + HEADER_AT, '\n', size - HEADER_AT) : NULL;
    if (!end)
        return false;
    memcpy(data + LENGTH_AT, &(uint16_t){(uint16_t)(end + 1 - data - HEADER_AT)}, 2);
    return load(data, size);
}

bool fuzz_npz(uint8_t *data, size_t size) {
    enum { CHECKSUM_AT = 16 }; /* in an entry of the directory */
    for (size_t at = 0; at + CHECKSUM_AT + 4 <= size; at++)
        if (memcmp(data + at, "PK\1\2", 4) == 0)
            memset(data + at + CHECKSUM_AT, 0, 4);
    fuzz_state.zero_checksums = true;
    return load(data, size);
}

static bool load_idx(const uint8_t *data, size_t size) {
    ambi_tensor *x = ambi_load_idx(fuzz_file_with(data, size));
    if (ambi_ok())
        read_elements(x);
    return fuzz_parsed();
}

/* Writes a gzip member with one stored block, and returns its end. */
static uint8_t *put_member(uint8_t *to, const uint8_t *data, uint16_t size) {
    static const uint8_t start[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3, 1};
    to = mempcpy(to, start, sizeof start);
    to = mempcpy(to, (uint16_t[]){size, (uint16_t)~size}, 4);
    to = mempcpy(to, data, size);
    return mempcpy(to, (uint32_t[]){ambi_crc32(0, data, size), size}, 8);
}

/* zlib checks the checksums of gzip itself, so each input is also packed, in two members. */
bool fuzz_idx(uint8_t *data, size_t size) {
    bool accepted = load_idx(data, size);
    uint8_t *packed = AMBI_TEMPORARY(uint8_t, (int64_t)size + 64);
    if (size == 0 || size > UINT16_MAX || data[0] == 0x1f)
        return accepted;
    uint16_t half = (uint16_t)(data[size - 1] % size);
    uint8_t *end = put_member(put_member(packed, data, half), data + half, (uint16_t)(size - half));
    if (load_idx(packed, (size_t)(end - packed)) != accepted)
        FINDING("gzip changes whether a file is accepted");
    return accepted;
}
