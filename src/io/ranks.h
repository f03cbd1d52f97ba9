/* Global tensors to and from files, a few megabytes at a time, so that no rank holds one whole.
 *
 * Of the ranks that name one file the first writes it, and the others send it their pieces. Before
 * each exchange the ranks share their errors, so that a full disk raises on all of them and leaves
 * none waiting. */
#pragma once

#include "io/file.h"

/* A writer for these tensors, which must have been prepared. If one of them is global, every rank
 * of the job calls all three functions, and what a rank with no file writes is dropped. */
ambi_writer *ambi_writer_open_for(const char *path, ambi_tensor *const *tensors, int count);
void ambi_write_tensor(ambi_writer *writer, ambi_tensor *x);
void ambi_writer_commit_together(ambi_writer *writer);

/* Overwrites `target`, unrecorded, with `value`, which has its shape and is global or the same on
 * every rank. Of a mapped value a rank reads only its piece, and keeps no page. */
void ambi_restore(ambi_tensor *target, ambi_tensor *value);
