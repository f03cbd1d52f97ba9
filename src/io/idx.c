#include "io/idx.h"

#include "io/stream.h"

static ambi_dtype dtype_of(uint8_t code) {
    static const struct {
        uint8_t code;
        ambi_dtype dtype;
    } known[] = {{0x08, AMBI_UINT8}, {0x09, AMBI_INT8},    {0x0b, AMBI_INT16},
                 {0x0c, AMBI_INT32}, {0x0d, AMBI_FLOAT32}, {0x0e, AMBI_FLOAT64}};
    for (int i = 0; i < AMBI_COUNT(known); i++)
        if (known[i].code == code)
            return known[i].dtype;
    return AMBI_DEFAULT_DTYPE;
}

static bool read_header(ambi_stream *stream, ambi_dtype *dtype, ambi_dims *shape) {
    struct {
        uint16_t zeros;
        uint8_t dtype, rank;
    } start = {0};
    if (stream->left >= (int64_t)sizeof start)
        ambi_stream_read(stream, &start, sizeof start);
    *dtype = dtype_of(start.dtype);
    if ((start.zeros || *dtype == AMBI_DEFAULT_DTYPE) && stream->is_gzip)
        ambi_file_fail(stream->file, "what this gzip archive holds is not an IDX file");
    else if (start.zeros || *dtype == AMBI_DEFAULT_DTYPE)
        ambi_file_refuse(stream->file, "an IDX file");
    else if (start.rank > AMBI_MAX_DIMS)
        ambi_file_fail(stream->file, "it has more axes than the limit of %d", AMBI_MAX_DIMS);
    for (uint32_t size; shape->count < start.rank && ambi_stream_read(stream, &size, sizeof size);)
        shape->at[shape->count++] = __builtin_bswap32(size);
    return ambi_ok();
}

static ambi_tensor *read_tensor(ambi_stream *stream) {
    ambi_dtype dtype;
    ambi_dims shape = AMBI_NO_DIMS;
    if (ambi_file_kind_of(stream->file) == AMBI_FILE_GZIP)
        ambi_stream_gunzip(stream);
    if (!read_header(stream, &dtype, &shape))
        return ambi_poison();
    ambi_tensor *x = ambi_stream_tensor(stream, dtype, &shape, true);
    if (!ambi_stream_ends(stream)) {
        ambi_file_fail(stream->file, "it is damaged: it holds more than the shape %s of its header",
                       AMBI_DIMS_TEXT(shape));
        return ambi_poison();
    }
    x->per_rank = true;
    return x;
}

ambi_tensor *ambi_load_idx(const char *path) {
    ambi_scope scope = ambi_scope_open();
    ambi_file *file = ambi_file_open(path);
    ambi_stream *stream = file ? ambi_stream_open(file, NULL, 0, file->size) : NULL;
    return ambi_scope_return(scope, stream ? read_tensor(stream) : ambi_poison());
}
