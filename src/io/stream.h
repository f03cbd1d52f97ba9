/* Reading part of a file from its start to its end, inflating it if need be.
 *
 * zlib is loaded when the first deflated stream is opened, so no build needs its headers. */
#pragma once

#include "io/file.h"

/* An object of the scope. */
typedef struct {
    ambi_object object;
    ambi_file *file;   /* not owned */
    ambi_label prefix; /* for errors: empty, or such as "'weight': " */
    int64_t at, end;   /* the bytes of the file that are still to be used */
    int64_t left;      /* how many the stream has still to give; for gzip, at most */
    bool is_gzip, checksums;
    uint32_t crc; /* of those that it has given */
    struct inflater *inflater;
} ambi_stream;

/* The part must lie within the file. `name`, unless NULL, is that of the entry that it holds. */
ambi_stream *ambi_stream_open(ambi_file *file, const char *name, int64_t offset, int64_t bytes);

/* Says that the part is raw deflate data, for this many bytes. */
void ambi_stream_inflate(ambi_stream *stream, int64_t bytes);

/* Says that it is in the gzip format, whose size shows only at its end. */
void ambi_stream_gunzip(ambi_stream *stream);

/* Fails, as a read would, unless this many bytes are left. */
bool ambi_stream_has(const ambi_stream *stream, int64_t bytes);
bool ambi_stream_read(ambi_stream *stream, void *data, int64_t bytes);

/* Whether all has been read. It checks the checksum of gzip data, and no read may follow. */
bool ambi_stream_ends(ambi_stream *stream);

/* The elements that come next, in C order. Nothing is allocated unless the stream could fill it. */
ambi_tensor *ambi_stream_tensor(ambi_stream *stream, ambi_dtype dtype, const ambi_dims *shape,
                                bool big_endian);

/* As ambi_file_fail. */
#define AMBI_STREAM_FAIL(stream, format, ...)                                                      \
    ambi_file_fail((stream)->file, "%s" format, (stream)->prefix.chars, ##__VA_ARGS__)

/* The array in the .npy format that comes next, with memory of its own. */
ambi_tensor *ambi_stream_npy(ambi_stream *stream);
