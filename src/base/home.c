#include "base/home.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static char home[PATH_MAX];

/* The loader may have been given a relative path, so this cannot wait. */
__attribute__((constructor)) static void find_home(void) {
    Dl_info info;
    char *slash = dladdr(home, &info) && info.dli_fname && realpath(info.dli_fname, home)
                      ? strrchr(home, '/')
                      : NULL;
    *(slash ? slash : home) = 0;
}

const char *ambi_home(void) {
    return home;
}
