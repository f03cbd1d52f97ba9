/* How the library is set up. */
#include "base/memory.h"
#include "compiler/cache/folders.h"
#include "compiler/cache/library.h"
#include "native/table.h"

FUNCTION(ARRAY, set_num_threads, "count -> None", "Sets how many threads the kernels use.",
         NOTHING(ambi_set_num_threads((int)ambi_max64(ambi_min64(INTEGER(0), INT_MAX), INT_MIN))))
FUNCTION(ARRAY, get_num_threads, " -> int", "How many threads the kernels use.",
         PyLong_FromLong(ambi_get_num_threads()))
FUNCTION(PRIVATE, configuration, "", "",
         Py_BuildValue("szz", ambi_instruction_set(), ambi_library_compiler(), ambi_cache_folder()))
FUNCTION(PRIVATE, max_dims, " -> int", "The most axes of a tensor.", PyLong_FromLong(AMBI_MAX_DIMS))
