#include "base/home.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

static char home[PATH_MAX];

/* The loader's name for the executable is only the word that it was called by. */
static const char *own_file(void) {
    Dl_info own, executable;
    void *headers = (void *)getauxval(AT_PHDR); // NOLINT(performance-no-int-to-ptr)
    bool is_library = dladdr(home, &own) && own.dli_fname &&
                      !(dladdr(headers, &executable) && executable.dli_fbase == own.dli_fbase);
    return is_library ? own.dli_fname : "/proc/self/exe";
}

/* The loader may have been given a relative path, so this cannot wait. */
__attribute__((constructor)) static void find_home(void) {
    char *slash = realpath(own_file(), home) ? strrchr(home, '/') : NULL;
    *(slash ? slash : home) = 0;
}

const char *ambi_home(void) {
    return home;
}

static bool holds_plugin(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool found = false;
    for (const struct dirent *file; !found && (file = readdir(folder));)
        found = fnmatch("ambi_*.so", file->d_name, 0) == 0;
    closedir(folder);
    return found;
}

void ambi_look_for_home(const char *const *folders, int count) {
    for (int i = 0; i < count && *home && !holds_plugin(home); i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s", home, folders[i]) < PATH_MAX && holds_plugin(path))
            memcpy(home, path, sizeof home);
    }
}
