#include "dispatch/aliases.h"

#include <stdlib.h>

#include "dispatch/apply.h"
#include "dispatch/region.h"
#include "dispatch/view.h"
#include "tensor/shape.h"

/* One clock serves all threads, as a trace may be resumed by another. */
static _Atomic int64_t writes;

int64_t ambi_aliases_time(void) {
    return writes;
}

static void holds_nothing(void *self) {
    (void)self;
}

ambi_tag *ambi_tag_new(void) {
    ambi_tag *tag =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *tag, holds_nothing)) : NULL;
    if (tag)
        tag->region = ambi_context.region;
    return tag;
}

static void destroy_aliases(void *self) {
    ambi_aliases *aliases = self;
    for (int i = 0; i < aliases->tags.count; i++)
        ambi_release(aliases->tags.at[i]);
    free(aliases->tags.at);
    ambi_map_free(&aliases->index);
}

bool ambi_aliases_have(const ambi_aliases *aliases, const ambi_tag *tag) {
    return aliases && ambi_map_get(&aliases->index, (uintptr_t)tag) >= 0;
}

bool ambi_aliases_add(ambi_aliases **aliases, ambi_tag *tag) {
    if (!ambi_ok() || ambi_aliases_have(*aliases, tag))
        return false;
    if (!*aliases && (*aliases = ambi_object_new(sizeof **aliases, destroy_aliases)))
        (*aliases)->current = writes;
    if (!*aliases || !AMBI_PUSH((*aliases)->tags, tag))
        return false;
    ambi_retain(tag);
    return ambi_map_set(&(*aliases)->index, (uintptr_t)tag, 0);
}

/* Tags that nothing else has any more all say the same, so one is kept. Otherwise a chain of n
 * branches would hand on n tags. */
static void drop_lone_tags(ambi_aliases *aliases) {
    int kept = 0, count = aliases->tags.count;
    ambi_tag *lone = NULL;
    for (int i = 0; i < count; i++) {
        ambi_tag *tag = aliases->tags.at[i];
        bool is_lone = tag != aliases->own && ambi_is_unshared(tag);
        if (!is_lone || !lone) {
            lone = is_lone ? tag : lone;
            aliases->tags.at[kept++] = tag;
            continue;
        }
        lone->pinned |= tag->pinned;
        lone->keeps_gradient |= tag->keeps_gradient;
        lone->written = ambi_dim_max(lone->written, tag->written);
        lone->region = lone->region < tag->region ? lone->region : tag->region;
        ambi_release(tag);
    }
    aliases->tags.count = kept;
    if (kept == count)
        return;
    ambi_map_free(&aliases->index);
    aliases->index = (ambi_map){0};
    for (int i = 0; i < kept; i++)
        ambi_map_set(&aliases->index, (uintptr_t)aliases->tags.at[i], 0);
}

/* The tags of the base of `x`, with its own among them. NULL after an error. */
static const ambi_aliases *aliases_of(ambi_tensor *x) {
    ambi_tensor *base = ambi_base_of(x);
    if (base->aliases)
        drop_lone_tags(base->aliases);
    ambi_tag *own = base->aliases && base->aliases->own ? NULL : ambi_tag_new();
    if (own && ambi_aliases_add(&base->aliases, own)) {
        base->aliases->own = own;
        own->region = base->region;
        own->pinned = base->read_only || (base->slot && base->slot->port >= 0);
    }
    return ambi_ok() ? base->aliases : NULL;
}

static void add_all(ambi_tensor *copy, const ambi_aliases *aliases, const ambi_tag *but) {
    for (int i = 0; aliases && i < aliases->tags.count; i++)
        if (aliases->tags.at[i] != but)
            ambi_aliases_add(&ambi_base_of(copy)->aliases, aliases->tags.at[i]);
}

/* What the tags of its base do not tell about `source`, or NULL. The copy is dense and writable, so
 * a reshape of it or a write to it might not do what it does to the source. */
static ambi_tag *peculiarities(const ambi_tensor *source) {
    bool pinned = source->read_only || !ambi_has_dense_strides(&source->array);
    bool keeps_gradient =
        source->slot && (source->slot->request != AMBI_GRAD_NULL || source->slot->gradient);
    ambi_tag *tag = pinned || keeps_gradient ? ambi_tag_new() : NULL;
    if (tag) {
        tag->pinned = pinned;
        tag->keeps_gradient = keeps_gradient;
    }
    return tag;
}

void ambi_aliases_take(ambi_aliases **aliases, ambi_tensor *source) {
    if (source->weak)
        return;
    const ambi_aliases *tags = aliases_of(source);
    for (int i = 0; tags && i < tags->tags.count; i++)
        ambi_aliases_add(aliases, tags->tags.at[i]);
    ambi_tag *tag = peculiarities(source);
    if (tag)
        ambi_aliases_add(aliases, tag);
}

void ambi_may_alias(ambi_tensor *copy, ambi_tensor *source) {
    if (!copy->value || source->weak || !ambi_ok())
        return;
    source = source->value ? source : ambi_prepare(source);
    if (ambi_ok() && ambi_base_of(source) != ambi_base_of(copy))
        ambi_aliases_take(&ambi_base_of(copy)->aliases, source);
}

void ambi_inherit_aliases(ambi_tensor *copy, ambi_tensor *source) {
    const ambi_aliases *aliases = source->value ? ambi_base_of(source)->aliases : NULL;
    if (copy->value && aliases && ambi_base_of(source) != ambi_base_of(copy))
        add_all(copy, aliases, aliases->own);
}

void ambi_aliases_check_read(const ambi_tensor *base) {
    const ambi_aliases *aliases = base->aliases;
    for (int i = 0; aliases && aliases->current != writes && i < aliases->tags.count; i++)
        if (aliases->tags.at[i]->written > aliases->current)
            ambi_fail(AMBI_CONVERSION_ERROR,
                      "this tensor may share memory with one that has been written to in place, "
                      "and only a run could tell, as a branch, a loop or a list stands between "
                      "them; write `x = x + y` for `x += y`, or copy() one of them first");
}

void ambi_aliases_renew(ambi_tensor *base) {
    if (base->aliases)
        base->aliases->current = writes;
}

void ambi_aliases_note_write(ambi_tensor *base) {
    ambi_aliases *aliases = base->aliases;
    if (!aliases)
        return;
    aliases->current = ++writes;
    for (int i = 0; i < aliases->tags.count; i++) {
        ambi_tag *tag = aliases->tags.at[i];
        ambi_touch_tag(tag);
        tag->written = aliases->current;
        if (tag->pinned && tag != aliases->own)
            ambi_fail(AMBI_CONVERSION_ERROR,
                      "this write in place may reach an argument, a tensor from outside or a "
                      "strided view, and only a run could tell, as a branch, a loop or a list "
                      "stands between them; write `x = x + y` for `x += y`, or copy() it first");
    }
}

void ambi_aliases_check_gradient_access(const ambi_tensor *x) {
    for (int i = 0; x->aliases && i < x->aliases->tags.count; i++)
        if (x->aliases->tags.at[i]->keeps_gradient)
            ambi_fail(AMBI_CONVERSION_ERROR,
                      "only a run could tell whose gradient this is, as a branch, a loop or a list "
                      "chose the tensor; use the gradient of the original, or ambi.grad");
}
