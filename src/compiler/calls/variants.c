#include "compiler/calls/variants.h"

#include <string.h>

void *ambi_find_variant(void *_Atomic *list, const void *key, size_t key_bytes) {
    ambi_variant *found = *list;
    while (found && memcmp(found->key, key, key_bytes) != 0)
        found = found->next;
    return found;
}

void *ambi_variant_new(size_t size, void (*destroy)(void *), const void *key, size_t key_bytes,
                       size_t extra) {
    ambi_variant *variant = ambi_scope_adopt(ambi_object_new(size + key_bytes + extra, destroy));
    if (variant)
        variant->key = memcpy((char *)variant + size, key, key_bytes);
    return variant;
}

void ambi_add_variant(void *_Atomic *list, ambi_variant *variant) {
    void *first = *list;
    ambi_retain(variant);
    do
        variant->next = first;
    while (!atomic_compare_exchange_weak(list, &first, variant));
}
