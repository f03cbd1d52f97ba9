/* How much memory the process can still fill. Linux maps more than it has, and kills a process that
 * then touches too much, so a successful allocation proves nothing. */
#pragma once

#include <ambi/base.h>

/* The machine's free memory, file cache and swap, within the limits of the process's control group
 * and those above it. INT64_MAX if nothing says. `root` is put before each path: "" but in tests.
 */
int64_t ambi_available_memory(const char *root);
