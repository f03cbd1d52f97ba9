#include "ops/primitives/catalog.h"

#include <string.h>

#include "base/containers.h"
#include "ops/primitives/elementwise.h"

static const ambi_primitive *const listed[] = {
    &ambi_where_elementwise.primitive,
    &ambi_clip_elementwise.primitive,
    &ambi_cast_elementwise.primitive,
    &ambi_copy_elementwise.primitive,
#define LISTED(name) &ambi_##name##_primitive,
#include "ops/primitives/catalog.def"
};

static const ambi_primitive *named(const char *name) {
    for (int i = 0; name && i < AMBI_COUNT(listed) + AMBI_ROW_COUNT; i++) {
        const ambi_primitive *primitive =
            i < AMBI_ROW_COUNT ? &ambi_elementwise_rows[i].primitive : listed[i - AMBI_ROW_COUNT];
        if (strcmp(primitive->name, name) == 0)
            return primitive;
    }
    return NULL;
}

const ambi_primitive *ambi_find_primitive(const char *name) {
    const ambi_primitive *primitive = named(name);
    if (!primitive)
        ambi_fail(AMBI_VALUE_ERROR, "no primitive that can be asked for is named '%.100s'",
                  name ? name : "");
    return primitive;
}

const ambi_primitive *ambi_stored_as(const ambi_primitive *primitive) {
    if (strcmp(primitive->name, "to_global") == 0 || strcmp(primitive->name, "place") == 0)
        return &ambi_copy_elementwise.primitive;
    if (named(primitive->name) == primitive)
        return primitive;
    ambi_fail(AMBI_VALUE_ERROR,
              primitive->flags & AMBI_CHANGES_LAYOUT
                  ? "a file holds whole values, and the program works on a rank's piece (%s)"
                  : "a file cannot hold a node of '%s'",
              primitive->name);
    return NULL;
}
