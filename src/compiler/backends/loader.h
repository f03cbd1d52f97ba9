/* Opening a plug-in's shared library. */
#pragma once

/* A handle for dlsym and dlclose, or NULL after an error. */
void *ambi_open_plugin(const char *path);
