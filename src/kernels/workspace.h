/* Scratch memory for one part of a kernel. Each thread keeps a buffer and gets the same one every
 * time, so it is already in that core's cache. Larger or nested requests are allocated. */
#pragma once

#include "base/memory.h"

/* Aligned to AMBI_ALIGNMENT. Records the error and returns NULL if memory ran out. */
void *ambi_workspace_take(int64_t bytes);

/* On the thread that took it, with the size that was asked for. NULL is ignored. */
void ambi_workspace_return(void *memory, int64_t bytes);
