#include "harness.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#endif

static const struct {
    const char *option;
    bool (*run)(uint8_t *data, size_t size);
    size_t (*mutate)(uint8_t *data, size_t size, size_t room, uint64_t seed);
} targets[] =
    {
        {"--target=safetensors", fuzz_safetensors},
        {"--target=npy", fuzz_npy},
        {"--target=npz", fuzz_npz},
        {"--target=idx", fuzz_idx},
        {"--target=einsum", fuzz_einsum},
        {"--target=program", fuzz_program, fuzz_mutate_program},
        {"--target=run", fuzz_run, fuzz_mutate_program},
},
  *target;

struct fuzz_state fuzz_state;
int64_t fuzz_accepted_count;

/* Files */

static char folder[PATH_MAX / 2], input_path[PATH_MAX], shard_path[PATH_MAX];
static int input_file;

static void remove_folder(void) {
    unlink(input_path);
    unlink(shard_path);
    rmdir(folder);
}

static void make_folder(void) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/ambi-fuzz-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        FINDING("cannot make %s", folder);
    atexit(remove_folder);
    snprintf(input_path, sizeof input_path, "%s/input", folder);
    snprintf(shard_path, sizeof shard_path, "%s/shard.safetensors", folder);
    input_file = open(input_path, O_WRONLY | O_CREAT, 0600);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *tensors[] = {ambi_iota(3), ambi_ones(AMBI_DIMS(2, 2), AMBI_FLOAT32)};
    ambi_save(shard_path, (const char *[]){"a", "b"}, tensors, 2);
    ambi_scope_close(scope);
}

const char *fuzz_file_with(const uint8_t *data, size_t size) {
    if (pwrite(input_file, data, size, 0) != (ssize_t)size || ftruncate(input_file, (off_t)size))
        FINDING("cannot write %s", input_path);
    return input_path;
}

/* Promises */

void fuzz_check_text(const char *text) {
    for (const uint8_t *c = (const uint8_t *)text; *c; c++)
        if ((*c < ' ' && *c != '\n' && *c != '\t') || *c == 0x7f ||
            (*c == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0))
            FINDING("a text has the control character 0x%02x", *c);
}

ambi_status fuzz_take_error(void) {
    const char *message;
    ambi_status status = ambi_take_error(&message);
    fuzz_check_text(message);
    return status;
}

/* An index may name a shard that is not there. */
bool fuzz_parsed(void) {
    ambi_status status = fuzz_take_error();
    if (status != AMBI_OK && status != AMBI_VALUE_ERROR && status != AMBI_OS_ERROR)
        FINDING("a parser failed with status %d", status);
    return status == AMBI_OK;
}

/* The library's functions that the linker sends here */

void *__real_ambi_buffer_new(int64_t bytes), *__wrap_ambi_buffer_new(int64_t bytes);
void *__real_ambi_buffer_zeros(int64_t bytes), *__wrap_ambi_buffer_zeros(int64_t bytes);
uint32_t __real_ambi_crc32(uint32_t crc, const void *data, int64_t bytes);
uint32_t __wrap_ambi_crc32(uint32_t crc, const void *data, int64_t bytes);

/* A buffer's size is rounded up, and what is read just past its end would go unseen. */
static void *bounded(void *(*allocate)(int64_t), int64_t bytes) {
    if (bytes > fuzz_state.largest_buffer && !fuzz_state.may_run_out)
        FINDING("a small file asks for %lld bytes", (long long)bytes);
    if (bytes > fuzz_state.largest_buffer) {
        ambi_fail(AMBI_MEMORY_ERROR, "cannot allocate %lld bytes", (long long)bytes);
        return NULL;
    }
    char *buffer = allocate(bytes);
    if (buffer)
        ASAN_POISON_MEMORY_REGION(buffer + bytes, (size_t)(-bytes & (AMBI_ALIGNMENT - 1)));
    return buffer;
}

void *__wrap_ambi_buffer_new(int64_t bytes) {
    return bounded(__real_ambi_buffer_new, bytes);
}

void *__wrap_ambi_buffer_zeros(int64_t bytes) {
    return bounded(__real_ambi_buffer_zeros, bytes);
}

uint32_t __wrap_ambi_crc32(uint32_t crc, const void *data, int64_t bytes) {
    crc = __real_ambi_crc32(crc, data, bytes);
    return fuzz_state.zero_checksums ? 0 : crc;
}

/* libFuzzer's interface */

int LLVMFuzzerInitialize(int *count, char ***words) {
    for (int i = 1; i < *count; i++)
        for (int t = 0; t < AMBI_COUNT(targets); t++)
            target = strcmp((*words)[i], targets[t].option) == 0 ? &targets[t] : target;
    if (!target) {
        for (int t = 0; t < AMBI_COUNT(targets); t++)
            fprintf(stderr, "usage: fuzz %s FILE...\n", targets[t].option);
        exit(2);
    }
    setenv("AMBI_CC", "/no/compiler", false);
    ambi_set_warning_handler(fuzz_check_text);
    ambi_set_num_threads(1);
    fuzz_state.largest_buffer = INT64_MAX;
    make_folder();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { BEST_RATIO = 1032, SLACK = 1 << 16 }; /* of deflate */
    fuzz_state = (struct fuzz_state){BEST_RATIO * (int64_t)size + SLACK};
    ambi_scope scope = ambi_scope_open();
    uint8_t *copy = AMBI_TEMPORARY(uint8_t, (int64_t)size);
    if (copy)
        fuzz_accepted_count += target->run(memcpy(copy, data, size), size);
    ambi_scope_close(scope);
    fuzz_take_error();
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    return target->mutate ? target->mutate(data, size, room, seed)
                          : LLVMFuzzerMutate(data, size, room);
}
