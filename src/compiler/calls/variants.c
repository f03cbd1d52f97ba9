#include "compiler/calls/variants.h"

#include <string.h>

#include "base/locks.h"

static void put_first(void *_Atomic *list, ambi_variant *variant) {
    variant->next = *list;
    *list = variant;
}

void *ambi_find_variant(void *_Atomic *list, const void *key, size_t key_bytes) {
    ambi_lock(AMBI_LOCK_DERIVED, list);
    ambi_variant *found = *list, *before = NULL;
    for (; found && memcmp(found->key, key, key_bytes) != 0; found = found->next)
        before = found;
    if (found && before) {
        before->next = found->next;
        put_first(list, found);
    }
    ambi_retain(found);
    ambi_unlock(AMBI_LOCK_DERIVED, list);
    return ambi_scope_adopt(found);
}

void *ambi_variant_new(size_t size, void (*destroy)(void *), const void *key, size_t key_bytes,
                       size_t extra) {
    ambi_variant *variant = ambi_scope_adopt(ambi_object_new(size + key_bytes + extra, destroy));
    if (variant)
        variant->key = memcpy((char *)variant + size, key, key_bytes);
    return variant;
}

void ambi_add_variant(void *_Atomic *list, ambi_variant *variant, int most) {
    ambi_lock(AMBI_LOCK_DERIVED, list);
    put_first(list, ambi_retain(variant));
    for (int count = 1; count < most && variant->next; count++)
        variant = variant->next;
    ambi_variant *dropped = variant->next;
    variant->next = NULL;
    ambi_unlock(AMBI_LOCK_DERIVED, list);
    ambi_release(dropped);
}
