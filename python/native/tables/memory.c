/* What the tests of large tensors ask the allocator. */
#include "native/table.h"

#include "base/capacity.h"
#include "base/memory.h"

FUNCTION(PRIVATE, available_memory, " -> int", "The bytes that the process can still fill.",
         PyLong_FromLongLong(ambi_available_memory("")))
FUNCTION(PRIVATE, buffer_peak, " -> int", "The most bytes that were taken since the last call.",
         PyLong_FromLongLong(ambi_buffer_peak()))
