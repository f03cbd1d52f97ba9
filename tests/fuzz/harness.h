/* What the fuzz targets share. `fuzz --target=NAME` picks one, and campaign.py runs them all.
 *
 * A finding is a sanitizer's report, or a broken promise that FINDING tells of. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ambi/ambi.h>

#include "base/containers.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/object.h"

#define FINDING(...) (fprintf(stderr, "finding: " __VA_ARGS__), fputc('\n', stderr), abort())

/* Each runs in a scope of its own, may change its input, and says whether Ambi accepted that. */
bool fuzz_safetensors(uint8_t *data, size_t size);
bool fuzz_npy(uint8_t *data, size_t size);
bool fuzz_npz(uint8_t *data, size_t size);
bool fuzz_idx(uint8_t *data, size_t size);
bool fuzz_einsum(uint8_t *data, size_t size);
bool fuzz_program(uint8_t *data, size_t size);
bool fuzz_run(uint8_t *data, size_t size);

/* Changes a .ambi file in place, and returns its new size. */
size_t fuzz_mutate_program(uint8_t *data, size_t size, size_t room, uint64_t seed);

/* It is reset for each input. */
extern struct fuzz_state {
    int64_t largest_buffer; /* what the input could unpack to, at first */
    bool may_run_out;       /* a larger one is then an error, and no finding */
    bool zero_checksums;    /* every CRC-32 comes out as 0, so that zeroing a stored one mends it */
} fuzz_state;

extern int64_t fuzz_accepted_count;

/* The path of a file with these contents, alone in its folder but for "shard.safetensors". */
const char *fuzz_file_with(const uint8_t *data, size_t size);

/* Takes the error, and checks its message. Returns its status. */
ambi_status fuzz_take_error(void);

/* The same for a parser, which has only one way to fail. Returns whether there was no error. */
bool fuzz_parsed(void);

/* It is a finding if `text` could send a command to a terminal. */
void fuzz_check_text(const char *text);

/* SplitMix64, as a number below `count`. */
static inline uint64_t fuzz_pick(uint64_t *state, uint64_t count) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % count;
}

#define FUZZ_PICK(state, array) ((array)[fuzz_pick(state, AMBI_COUNT(array))])

/* libFuzzer's interface */
int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
