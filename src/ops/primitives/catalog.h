/* The primitives that can be asked for by name: those of the elementwise table, and of catalog.def.
 *
 * Saved programs hold their names, their attributes' names, and the numbers in those. So none of
 * that may change, and an enumeration that an attribute takes may grow only at its end. What the
 * compiler makes for itself is not listed. */
#pragma once

#include "ir/primitive.h"

// NOLINTBEGIN(readability-redundant-declaration)
#define LISTED(name) extern const ambi_primitive ambi_##name##_primitive;
#include "ops/primitives/catalog.def"
#undef LISTED
// NOLINTEND(readability-redundant-declaration)

/* NULL, and an error, for an unknown name. */
const ambi_primitive *ambi_find_primitive(const char *name);

/* The listed primitive that a file has in place of this one. NULL, and an error, if there is none.
 */
const ambi_primitive *ambi_stored_as(const ambi_primitive *primitive);
