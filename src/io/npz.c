/* NumPy's .npz format: a zip archive with a NAME.npy for each array. The directory at its end is
 * the authority on the entries. A number too large for its field is in a ZIP64 record instead. */
#include <string.h>

#include "base/memory.h"
#include "io/archive.h"
#include "io/stream.h"

#define SUFFIX ".npy"
#define PACKED __attribute__((packed))

enum {
    SUFFIX_BYTES = sizeof SUFFIX - 1,
    LOCAL_SIGNATURE = 0x04034b50,
    CENTRAL_SIGNATURE = 0x02014b50,
    END_SIGNATURE = 0x06054b50,
    WIDE_END_SIGNATURE = 0x06064b50,
    LOCATOR_SIGNATURE = 0x07064b50,
    STORED = 0,
    DEFLATED = 8,
    ENCRYPTED = 1,
    NAME_IN_UTF8 = 1 << 11,
    WIDE_TAG = 1,
    WIDE_VERSION = 45,
    FIRST_DATE = 0x21, /* 1 January 1980, so that equal tensors give equal files */
};

typedef struct PACKED {
    u16 version, flags, method, time, date;
    u32 crc, stored_bytes, bytes;
    u16 name_bytes, extra_bytes;
} entry_facts;

/* Before each entry's data. Its name and extra fields follow. */
typedef struct PACKED {
    u32 signature;
    entry_facts facts;
} local_record;

/* In the directory. Its name, extra fields and comment follow. */
typedef struct PACKED {
    u32 signature;
    u16 maker;
    entry_facts facts;
    u16 comment_bytes, disk, internal_attributes;
    u32 attributes, offset;
} central_record;

typedef struct PACKED {
    u32 signature;
    u64 length;
    u16 maker, version;
    u32 disk, directory_disk;
    u64 count_on_disk, count, bytes, offset;
} wide_end_record;

typedef struct PACKED {
    u32 signature, disk;
    u64 offset;
    u32 disks;
} locator_record;

typedef struct PACKED {
    u32 signature;
    u16 disk, directory_disk, count_on_disk, count;
    u32 bytes, offset;
    u16 comment_bytes;
} end_record;

/* The numbers that may be too large, in the order of the extra field that then has them. */
typedef struct {
    int64_t bytes, stored_bytes, offset;
} extent;

/* Reading */

/* Copies a record, if one with this signature is there. */
static bool find_record(const ambi_file *file, int64_t at, u32 signature, void *to, size_t bytes) {
    bool found = ambi_file_has(file, at, (int64_t)bytes) &&
                 memcmp(file->data + at, &signature, sizeof signature) == 0;
    if (found)
        memcpy(to, file->data + at, bytes);
    return found;
}

static bool damaged(const ambi_file *file) {
    return ambi_file_fail(file, "this zip archive is cut short or damaged");
}

/* Stores where the directory is, in the wide form. A comment of up to 64 KiB may end the file. */
static bool find_directory(const ambi_file *file, wide_end_record *wide) {
    end_record end = {0};
    int64_t at = file->size - (int64_t)sizeof end, first = ambi_max64(at - UINT16_MAX, 0);
    while (at >= first && !(find_record(file, at, END_SIGNATURE, &end, sizeof end) &&
                            ambi_file_has(file, at + (int64_t)sizeof end, end.comment_bytes)))
        at--;
    if (at < first)
        return damaged(file);
    *wide = (wide_end_record){.count = end.count, .bytes = end.bytes, .offset = end.offset};
    locator_record locator;
    if (find_record(file, at - (int64_t)sizeof locator, LOCATOR_SIGNATURE, &locator,
                    sizeof locator) &&
        !find_record(file, (int64_t)locator.offset, WIDE_END_SIGNATURE, wide, sizeof *wide))
        return damaged(file);
    return ambi_file_has(file, (int64_t)wide->offset, (int64_t)wide->bytes) || damaged(file);
}

static extent extent_of(const central_record *record, const uint8_t *extra) {
    int64_t numbers[] = {record->facts.bytes, record->facts.stored_bytes, record->offset};
    u16 field[2]; /* a tag, and the length of what follows */
    for (int at = 0; at + 4 <= record->facts.extra_bytes; at += 4 + field[1]) {
        memcpy(field, extra + at, 4);
        int64_t next = at + 4, end = ambi_min64(next + field[1], record->facts.extra_bytes);
        for (int i = 0; field[0] == WIDE_TAG && i < AMBI_COUNT(numbers) && next + 8 <= end; i++) {
            if (numbers[i] == UINT32_MAX) {
                memcpy(&numbers[i], extra + next, 8);
                next += 8;
            }
        }
    }
    return (extent){numbers[0], numbers[1], numbers[2]};
}

static ambi_stream *open_entry(ambi_file *file, const char *name, entry_facts facts, extent where) {
    local_record local;
    if (where.bytes < 0 ||
        !find_record(file, where.offset, LOCAL_SIGNATURE, &local, sizeof local)) {
        damaged(file);
        return NULL;
    }
    int64_t start = where.offset + (int64_t)sizeof local;
    if (local.facts.name_bytes != facts.name_bytes ||
        !ambi_file_has(file, start + local.facts.name_bytes + local.facts.extra_bytes,
                       where.stored_bytes) ||
        memcmp(file->data + start, name, strlen(name)) != 0)
        damaged(file);
    start += local.facts.name_bytes + local.facts.extra_bytes;
    ambi_stream *stream = ambi_stream_open(file, name, start, where.stored_bytes);
    if (!stream)
        return NULL;
    stream->checksums = true;
    if (facts.flags & ENCRYPTED)
        AMBI_STREAM_FAIL(stream, "it is encrypted; unpack the archive first");
    else if (facts.method == DEFLATED)
        ambi_stream_inflate(stream, where.bytes);
    else if (facts.method != STORED)
        AMBI_STREAM_FAIL(stream, "it is compressed by method %d, not deflate; unpack it first",
                         facts.method);
    return ambi_ok() ? stream : NULL;
}

static void read_entry(ambi_file *file, ambi_archive *archive, const char *full_name,
                       entry_facts facts, extent where) {
    int length = facts.name_bytes - SUFFIX_BYTES;
    if (length < 0 || memcmp(full_name + length, SUFFIX, SUFFIX_BYTES) != 0 ||
        memchr(full_name, '\0', (size_t)length)) {
        ambi_file_fail(file, "this zip archive is not a .npz file: '%s' in it is not a .npy file",
                       ambi_printable(full_name, facts.name_bytes).chars);
        return;
    }
    char *name = ambi_arena_new(&archive->arena, (size_t)length + 1);
    ambi_scope scope = ambi_scope_open();
    ambi_stream *stream =
        name ? open_entry(file, memcpy(name, full_name, (size_t)length), facts, where) : NULL;
    if (stream) {
        ambi_archive_add(archive, name, ambi_stream_npy(stream));
        if (!ambi_stream_ends(stream) || stream->crc != facts.crc)
            AMBI_STREAM_FAIL(stream, "it is damaged: its size or its checksum is wrong");
    }
    ambi_scope_close(scope);
}

void ambi_read_npz(ambi_file *file, ambi_archive *archive) {
    wide_end_record directory = {0};
    if (!find_directory(file, &directory) ||
        !ambi_check_count(file, directory.count > INT64_MAX ? INT64_MAX : (int64_t)directory.count))
        return;
    int64_t at = (int64_t)directory.offset, end = at + (int64_t)directory.bytes;
    int64_t unclaimed = at; /* entries that shared their bytes could unpack to any size */
    for (u64 i = 0; i < directory.count && ambi_ok(); i++) {
        central_record record;
        if (!find_record(file, at, CENTRAL_SIGNATURE, &record, sizeof record))
            break;
        const uint8_t *name = file->data + at + sizeof record;
        entry_facts facts = record.facts;
        at += (int64_t)sizeof record + facts.name_bytes + facts.extra_bytes + record.comment_bytes;
        if (at > end)
            break;
        extent where = extent_of(&record, name + facts.name_bytes);
        bool is_folder = facts.name_bytes > 0 && name[facts.name_bytes - 1] == '/' && !where.bytes;
        if (where.stored_bytes < 0 || (unclaimed -= where.stored_bytes) < 0)
            damaged(file);
        else if (!is_folder)
            read_entry(file, archive, (const char *)name, facts, where);
    }
    if (at != end)
        damaged(file);
}

/* Writing. Entries are stored, and always have the ZIP64 field, as their sizes come afterwards. */

static void write_name_and_extent(ambi_writer *writer, const char *name, const extent *where,
                                  u16 extent_bytes) {
    ambi_write(writer, name, (int64_t)strlen(name));
    ambi_write(writer, SUFFIX, SUFFIX_BYTES);
    ambi_write(writer, (u16[]){WIDE_TAG, extent_bytes}, 4);
    ambi_write(writer, where, extent_bytes);
}

static entry_facts write_entry(ambi_writer *writer, const ambi_entry *entry, extent *where) {
    enum { SIZES_BYTES = offsetof(extent, offset) };
    size_t length = strlen(entry->name) + SUFFIX_BYTES;
    if (length > UINT16_MAX)
        ambi_fail(AMBI_VALUE_ERROR, "save: the name '%s' is too long for a .npz file",
                  AMBI_NAME_TEXT(entry->name));
    local_record local = {LOCAL_SIGNATURE,
                          {WIDE_VERSION, NAME_IN_UTF8, STORED, .date = FIRST_DATE,
                           .stored_bytes = UINT32_MAX, .bytes = UINT32_MAX,
                           .name_bytes = (u16)length, .extra_bytes = 4 + SIZES_BYTES}};
    where->offset = writer->position;
    ambi_write(writer, &local, sizeof local);
    write_name_and_extent(writer, entry->name, where, SIZES_BYTES);
    int64_t start = writer->position;
    writer->crc = 0;
    ambi_write_npy(writer, entry);
    local.facts.crc = writer->crc;
    where->bytes = where->stored_bytes = writer->position - start;
    ambi_write_at(writer, where->offset, &local, sizeof local);
    ambi_write_at(writer, start - SIZES_BYTES, where, SIZES_BYTES);
    return local.facts;
}

static void write_end(ambi_writer *writer, u64 count, u64 offset) {
    u64 bytes = (u64)writer->position - offset;
    end_record end = {END_SIGNATURE, 0, 0, (u16)count, (u16)count, (u32)bytes, (u32)offset};
    if (count >= UINT16_MAX || writer->position >= UINT32_MAX) {
        locator_record locator = {LOCATOR_SIGNATURE, 0, (u64)writer->position, 1};
        wide_end_record wide = {WIDE_END_SIGNATURE,
                                sizeof wide - offsetof(wide_end_record, maker),
                                WIDE_VERSION,
                                WIDE_VERSION,
                                0,
                                0,
                                count,
                                count,
                                bytes,
                                offset};
        ambi_write(writer, &wide, sizeof wide);
        ambi_write(writer, &locator, sizeof locator);
        end = (end_record){END_SIGNATURE, 0, 0, UINT16_MAX, UINT16_MAX, UINT32_MAX, UINT32_MAX};
    }
    ambi_write(writer, &end, sizeof end);
}

void ambi_write_npz(ambi_writer *writer, const ambi_archive *archive) {
    int count = archive->entries.count;
    entry_facts *facts = AMBI_TEMPORARY(entry_facts, count + 1);
    extent *extents = AMBI_TEMPORARY(extent, count + 1);
    if (!facts || !extents)
        return;
    writer->checksums = true;
    for (int i = 0; i < count; i++)
        facts[i] = write_entry(writer, &archive->entries.at[i], &extents[i]);
    int64_t directory = writer->position;
    for (int i = 0; i < count; i++) {
        central_record record = {CENTRAL_SIGNATURE, WIDE_VERSION, facts[i], .offset = UINT32_MAX};
        record.facts.extra_bytes = 4 + sizeof(extent);
        ambi_write(writer, &record, sizeof record);
        write_name_and_extent(writer, archive->entries.at[i].name, &extents[i], sizeof(extent));
    }
    write_end(writer, (u64)count, (u64)directory);
}
