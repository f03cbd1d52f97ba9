/* The trace stage: the program that this thread is building. Traces nest. */
#pragma once

#include "ir/program.h"

/* Makes new nodes of the current trace ask `locate` for the user's line. The file name is copied. */
void ambi_trace_set_locator(ambi_location (*locate)(void));
