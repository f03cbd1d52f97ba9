#include "compiler/cache/linker.h"

static ambi_library *build_now(void *context, const char *source) {
    (void)context;
    return *source ? ambi_library_build(source) : NULL;
}

const ambi_linker ambi_default_linker = {build_now};
