/* Global tensors to and from files, a few megabytes at a time, so that no rank holds one whole.
 *
 * The job's first rank writes, and the others send it their pieces. Before each exchange the ranks
 * share their errors, so that a full disk raises on all of them and leaves none waiting. */
#pragma once

#include "io/file.h"

/* Every rank of the job calls these, with the same path. What the others write is dropped. */
ambi_writer *ambi_writer_open_together(const char *path);

/* These two also take an ordinary writer, and then local tensors only. */
void ambi_write_tensor(ambi_writer *writer, ambi_tensor *x);
void ambi_writer_commit_together(ambi_writer *writer);

/* Overwrites `target`, unrecorded, with `value`, which has its shape and is global or the same on
 * every rank. Of a mapped value a rank reads only its piece, and keeps no page. */
void ambi_restore(ambi_tensor *target, ambi_tensor *value);
