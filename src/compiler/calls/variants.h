/* Objects that are derived from a program for a key, in a list that threads share. The one that was
 * used last comes first. */
#pragma once

#include "base/object.h"

/* Such an object begins with this. Its destructor releases `next`. */
typedef struct ambi_variant {
    ambi_object object;
    struct ambi_variant *next;
    void *key;
} ambi_variant;

/* NULL if there is none. The scope holds it. */
void *ambi_find_variant(void *_Atomic *list, const void *key, size_t key_bytes);

/* A zeroed one of `size` bytes, followed by its key and `extra` more. It belongs to the scope. */
void *ambi_variant_new(size_t size, void (*destroy)(void *), const void *key, size_t key_bytes,
                       size_t extra);

/* The list then drops any but its `most` first. */
void ambi_add_variant(void *_Atomic *list, ambi_variant *variant, int most);
