/* Where kernels are kept and built. Paths belong to the scope. */
#pragma once

#include <ambi/base.h>
#include <sys/stat.h>

enum {
    AMBI_CACHE_BYTES = 128 << 20,
    AMBI_ENTRY_DIGITS = 32, /* an entry's name is so many hexadecimal ones, then ".so" */
};

typedef struct {
    char chars[AMBI_ENTRY_DIGITS + sizeof ".so"];
} ambi_entry_name;

const char *ambi_path_in(const char *folder, const char *name);

/* Whether nobody but this user can have written a file or a folder. */
bool ambi_is_private(const struct stat *facts);

/* The cache, made if need be; or NULL if code is not to be loaded from it. It may be read-only. */
const char *ambi_cache_folder(void);

/* Removes the entries used least recently, down to the bound. Other files stay. */
void ambi_trim_cache(const char *cache);

/* Makes a workshop, the folder of one build, in the cache; or for NULL, among the temporary files.
 * It gives NULL, and sets errno, if there is no room or no right to. */
const char *ambi_open_workshop(const char *cache);
void ambi_remove_workshop(const char *workshop);
