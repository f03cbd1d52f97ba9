/* Where the library is installed. Its plug-ins lie beside it. */
#pragma once

/* The folder of the shared library or the executable that holds this code; empty if not known. */
const char *ambi_home(void);

/* For an executable that is installed away from the plug-ins. Unless some lie beside it, the home
 * becomes the first of these folders, which are relative to its own, that holds one. Call it before
 * any thread starts. */
void ambi_look_for_home(const char *const *folders, int count);
