/* Where the library is installed. Its modules lie beside it. */
#pragma once

/* The folder, or empty if that is not known. */
const char *ambi_home(void);
