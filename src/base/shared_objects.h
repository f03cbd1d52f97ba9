/* dlopen and dlclose, kept from running while another thread forks. */
#pragma once

#include <dlfcn.h>

/* `flags` are added to RTLD_NOW. NULL if it fails, and then dlerror says why. */
void *ambi_open_shared_object(const char *path, int flags);
void ambi_close_shared_object(void *handle);
