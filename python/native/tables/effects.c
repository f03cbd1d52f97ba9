/* Printing and raising when a program runs. */
#include "native/static/effects.h"
#include "native/table.h"

FUNCTION(PRIVATE, effect, "kind, text, function, tensors",
         "Makes the program call `function(tensors)`, which prints, or raises a `kind`.\n\n"
         "`text` serves where there is no Python.",
         NOTHING(ambi_py_effect(OBJECT(0), OBJECT(1), OBJECT(2), TENSORS(3))))
