#include "io/stream.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/blocking.h"
#include "base/memory.h"
#include "base/shared_objects.h"

enum {
    STEP_BYTES = 1 << 22,
    BEST_RATIO = 1032, /* that deflate can reach */
};

/* zlib */

/* Its z_stream, whose size it checks. */
struct inflater {
    const uint8_t *next_in;
    unsigned avail_in;
    unsigned long total_in;
    uint8_t *next_out;
    unsigned avail_out;
    unsigned long total_out;
    const char *message;
    void *state, *allocate, *release, *opaque;
    int data_type;
    unsigned long adler, reserved;
};

enum { ZLIB_OK = 0, ZLIB_STREAM_END = 1, ZLIB_MEMORY_ERROR = -4 };
enum { ZLIB_RAW_DEFLATE = -15, ZLIB_GZIP = 31 };

static struct {
    int (*begin)(struct inflater *, int window_bits, const char *version, int size);
    int (*inflate)(struct inflater *, int flush);
    int (*reset)(struct inflater *);
    int (*end)(struct inflater *);
} zlib;

static void load_zlib(void) {
    void *library = ambi_open_shared_object("libz.so.1", RTLD_LOCAL);
    if (!library)
        return;
    zlib.begin = (__typeof__(zlib.begin))dlsym(library, "inflateInit2_");
    zlib.inflate = (__typeof__(zlib.inflate))dlsym(library, "inflate");
    zlib.reset = (__typeof__(zlib.reset))dlsym(library, "inflateReset");
    zlib.end = (__typeof__(zlib.end))dlsym(library, "inflateEnd");
}

/* Streams */

static void destroy_stream(void *self) {
    ambi_stream *stream = self;
    if (stream->inflater)
        zlib.end(stream->inflater);
    free(stream->inflater);
}

ambi_stream *ambi_stream_open(ambi_file *file, const char *name, int64_t offset, int64_t bytes) {
    ambi_stream *stream =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *stream, destroy_stream)) : NULL;
    if (!stream)
        return NULL;
    stream->file = file;
    stream->at = offset;
    stream->end = offset + bytes;
    stream->left = bytes;
    if (name)
        snprintf(stream->prefix.chars, sizeof stream->prefix.chars,
                 "'%.200s': ", AMBI_NAME_TEXT(name));
    return stream;
}

static void start_inflating(ambi_stream *stream, int format, int64_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_zlib);
    if (!zlib.begin || !zlib.inflate || !zlib.reset || !zlib.end)
        ambi_fail(AMBI_RUNTIME_ERROR,
                  "%.600s is compressed, and zlib (libz.so.1) is not installed. Install it, or %s",
                  stream->file->path,
                  format == ZLIB_GZIP
                      ? "unpack the file with gunzip"
                      : "write the file with numpy.savez instead of savez_compressed");
    struct inflater *inflater = ambi_ok() ? ambi_allocate(sizeof *inflater) : NULL;
    if (!inflater)
        return;
    *inflater = (struct inflater){0};
    stream->inflater = inflater;
    stream->left = bytes;
    int result = zlib.begin(inflater, format, "1", (int)sizeof *inflater);
    if (result != ZLIB_OK)
        ambi_fail(result == ZLIB_MEMORY_ERROR ? AMBI_MEMORY_ERROR : AMBI_RUNTIME_ERROR,
                  "zlib could not start: error %d", result);
}

void ambi_stream_inflate(ambi_stream *stream, int64_t bytes) {
    if (bytes / BEST_RATIO > stream->left)
        AMBI_STREAM_FAIL(stream, "it is damaged: %lld compressed bytes cannot hold %lld",
                         (long long)stream->left, (long long)bytes);
    start_inflating(stream, ZLIB_RAW_DEFLATE, bytes);
}

void ambi_stream_gunzip(ambi_stream *stream) {
    stream->is_gzip = true;
    start_inflating(stream, ZLIB_GZIP, stream->left * BEST_RATIO);
}

bool ambi_stream_has(const ambi_stream *stream, int64_t bytes) {
    if (ambi_ok() && bytes > stream->left)
        AMBI_STREAM_FAIL(
            stream, "it is cut short: %lld more bytes are needed, and there are %s%lld",
            (long long)bytes, stream->is_gzip ? "at most " : "", (long long)stream->left);
    return ambi_ok();
}

/* A gzip file may be several, one after another, with zeros between them. */
static bool finds_next_member(ambi_stream *stream) {
    while (stream->at < stream->end && !stream->file->data[stream->at])
        stream->at++;
    return stream->at < stream->end;
}

/* Returns zlib's result, in which the end of the data is no success until `to` is full. */
static int inflate_step(ambi_stream *stream, uint8_t *to, int64_t bytes) {
    struct inflater *inflater = stream->inflater;
    inflater->next_out = to;
    inflater->avail_out = (unsigned)bytes;
    int result = ZLIB_OK;
    while (inflater->avail_out > 0 && result == ZLIB_OK) {
        inflater->next_in = stream->file->data + stream->at;
        inflater->avail_in = (unsigned)ambi_min64(stream->end - stream->at, STEP_BYTES);
        result = zlib.inflate(inflater, 0);
        stream->at = inflater->next_in - stream->file->data;
        if (result == ZLIB_STREAM_END && stream->is_gzip && finds_next_member(stream))
            result = zlib.reset(inflater);
    }
    return result == ZLIB_STREAM_END && inflater->avail_out == 0 ? ZLIB_OK : result;
}

static void check_result(const ambi_stream *stream, int result) {
    if (result == ZLIB_MEMORY_ERROR)
        ambi_fail(AMBI_MEMORY_ERROR, "zlib ran out of memory");
    else if (result != ZLIB_OK)
        AMBI_STREAM_FAIL(stream, "its compressed data is cut or damaged");
}

static void read_step(ambi_stream *stream, uint8_t *to, int64_t bytes) {
    int64_t start = stream->at;
    int result = ZLIB_OK;
    void *blocking = ambi_blocking_begin(bytes);
    if (stream->inflater) {
        result = inflate_step(stream, to, bytes);
    } else {
        memcpy(to, stream->file->data + start, (size_t)bytes);
        stream->at += bytes;
    }
    if (stream->checksums && result == ZLIB_OK)
        stream->crc = ambi_crc32(stream->crc, to, bytes);
    ambi_blocking_end(blocking);
    stream->left -= bytes;
    ambi_file_forget(stream->file, start, stream->at - start);
    check_result(stream, result);
}

bool ambi_stream_read(ambi_stream *stream, void *data, int64_t bytes) {
    ambi_stream_has(stream, bytes);
    for (int64_t done = 0; done < bytes && ambi_ok(); done += STEP_BYTES) {
        read_step(stream, (uint8_t *)data + done, ambi_min64(bytes - done, STEP_BYTES));
        ambi_poll();
    }
    return ambi_ok();
}

bool ambi_stream_ends(ambi_stream *stream) {
    if (!ambi_ok() || !stream->is_gzip)
        return ambi_ok() && stream->left == 0;
    int result = inflate_step(stream, &(uint8_t){0}, 1);
    if (result != ZLIB_STREAM_END)
        check_result(stream, result);
    return result == ZLIB_STREAM_END;
}

/* Tensors */

static void swap_bytes(const ambi_array *array, int64_t bytes) {
    int64_t width = ambi_stored_alignment(array->dtype);
    for (int64_t i = 0; width == 2 && i < bytes / 2; i++)
        ((u16 *)array->data)[i] = __builtin_bswap16(((u16 *)array->data)[i]);
    for (int64_t i = 0; width == 4 && i < bytes / 4; i++)
        ((u32 *)array->data)[i] = __builtin_bswap32(((u32 *)array->data)[i]);
    for (int64_t i = 0; width == 8 && i < bytes / 8; i++)
        ((u64 *)array->data)[i] = __builtin_bswap64(((u64 *)array->data)[i]);
}

ambi_tensor *ambi_stream_tensor(ambi_stream *stream, ambi_dtype dtype, const ambi_dims *shape,
                                bool big_endian) {
    int64_t bytes = ambi_stored_bytes(dtype, shape);
    if (bytes < 0)
        AMBI_STREAM_FAIL(stream, "it is damaged: shape %s is too large", AMBI_DIMS_TEXT(*shape));
    ambi_stream_has(stream, bytes);
    ambi_tensor *x = ambi_tensor_new(dtype, shape->at, (int)shape->count, false);
    if (!ambi_stream_read(stream, x->array.data, bytes))
        return ambi_poison();
    if (big_endian)
        swap_bytes(&x->array, bytes);
    if (dtype == AMBI_BOOL)
        ambi_mend_booleans(x->array.data, bytes);
    return x;
}
