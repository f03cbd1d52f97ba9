#include "dispatch/view.h"

#include <stdlib.h>

#include "dispatch/aliases.h"
#include "dispatch/apply.h"
#include "dispatch/markers.h"
#include "dispatch/tape.h"
#include "dispatch/trace.h"
#include "ir/attributes.h"

ambi_tensor *ambi_history_owner(ambi_tensor *x) {
    while (x->view && !x->view->detached)
        x = x->view->parent;
    return x;
}

static void destroy_view(void *self) {
    ambi_release(((ambi_view *)self)->parent);
}

static int64_t writes_to_source(const ambi_view *link) {
    return link->source->piece->storage->shared_writes;
}

void ambi_view_link(ambi_tensor *view, ambi_tensor *parent, const ambi_primitive *primitive,
                    const void *attributes, bool moved) {
    bool detached = !primitive->gradient || ambi_context.no_grad;
    bool remote = ambi_is_remote(parent) || (moved && parent->piece->storage);
    /* Shared memory is link enough for a concrete detached view, and a link would keep the
     * parent's whole history alive. */
    if (!ambi_ok() || (detached && !view->value && !remote))
        return;
    ambi_view *link = ambi_object_new(sizeof *link + ambi_attributes_size(primitive), destroy_view);
    if (!link)
        return;
    link->base = ambi_base_of(parent);
    link->primitive = primitive;
    link->detached = detached;
    if (remote) {
        link->source = ambi_is_remote(parent) ? parent->view->source : parent;
        link->seen = writes_to_source(link);
    }
    parent->has_views = true;
    ambi_attributes_keep(primitive, link->attributes, attributes);
    /* `x = x[1:]` in a loop must not grow a chain. No gradient is yet asked of a parent skipped. */
    const ambi_view *above = parent->view;
    if (above && above->primitive == primitive && !above->detached && parent->storage &&
        parent->storage == above->parent->storage && !parent->history.node &&
        primitive->view->merge && primitive->view->merge(above->attributes, link->attributes))
        parent = above->parent;
    link->parent = ambi_retain(parent);
    view->view = link;
    view->generation = link->base->generation;
}

ambi_tensor **ambi_view_chain(ambi_tensor *x, const ambi_tensor *ancestor, int *count) {
    int length = 0;
    for (const ambi_tensor *view = x; view != ancestor; view = view->view->parent)
        length++;
    ambi_tensor **chain = AMBI_TEMPORARY(ambi_tensor *, length);
    *count = chain ? length : 0;
    for (int i = *count - 1; i >= 0; i--, x = x->view->parent)
        chain[i] = x;
    return chain;
}

static bool is_stale(const ambi_tensor *x) {
    return x->view && (x->generation != x->view->base->generation ||
                       (x->value && !ambi_value_is_visible(x->value)) ||
                       (x->view->source && !ambi_context.shapes_only &&
                        x->view->seen != writes_to_source(x->view)));
}

static void take_again(ambi_tensor *x) {
    ambi_view *link = x->view;
    /* The parent may have been given other data. */
    link->detached |=
        !link->source && ambi_own_part(x)->storage != ambi_own_part(link->parent)->storage;
    if (x->value || link->source || !link->detached) {
        bool history_only = link->source && ambi_context.shapes_only;
        ambi_mode mode = x->value ? ambi_current_mode() : ambi_suspend();
        ambi_context.no_grad = link->detached;
        ambi_context.shapes_only |= history_only;
        ambi_tensor *fresh = ambi_apply(link->primitive, link->attributes, &link->parent, 1);
        ambi_resume(mode);
        if (!ambi_ok())
            return;
        x->value = fresh->value;
        if (history_only) {
            link->seen = -1;
        } else if (link->source) {
            AMBI_REPLACE(x->piece, fresh->piece);
            x->sharding = fresh->sharding;
            link->seen = writes_to_source(link);
        }
        if (!link->detached)
            ambi_set_history(x, fresh->history);
    }
    x->generation = link->base->generation;
}

void ambi_view_catch_up(ambi_tensor *x) {
    if (!is_stale(x))
        return;
    ambi_scope scope = ambi_scope_open();
    const ambi_tensor *current = x;
    while (is_stale(current))
        current = current->view->parent;
    int count;
    ambi_tensor **chain = ambi_view_chain(x, current, &count);
    for (int i = 0; i < count && ambi_ok(); i++)
        take_again(chain[i]);
    ambi_scope_close(scope);
}

static void take_written(ambi_tensor *x, const ambi_tensor *written, bool recorded) {
    if (!x->view)
        ambi_touch_tensor(x);
    else if (x->value && x->view->detached && ambi_is_older(x->region) && recorded &&
             (x->history.node || written->history.node))
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "a detached view is written to with gradients, in a branch or a loop that is "
                  "younger than the view; write to a copy of it");
    if (!ambi_ok())
        return;
    ambi_value *old = x->value && !recorded ? ambi_trace_value(x) : NULL;
    if (recorded) {
        ambi_set_history(x, written->history);
        x->write_recorded = true;
    }
    if (old && old->differentiable)
        x->value = ambi_trace_marker(&ambi_straight_through_primitive,
                                     (ambi_value *[]){ambi_trace_value(written), old});
    else if (x->value)
        x->value = ambi_trace_value(written);
}

/* A tensor on the way to the base, and what it becomes. */
typedef struct {
    ambi_tensor *x, *written;
    bool recorded;
} change;

/* Returns the last tensor that it changes. None changes unless all can. */
static ambi_tensor *put_back(ambi_tensor *x, ambi_tensor *written) {
    bool recording = ambi_is_recording();
    AMBI_LIST(change) changes = {0};
    while (ambi_ok() && AMBI_PUSH(changes, (change){x, written, ambi_is_recording()})) {
        const ambi_view *link = x->view;
        if (!link || (link->detached && !x->value))
            break;
        ambi_context.no_grad |= link->detached;
        written = link->primitive->view->put_back(link->parent, written, link->attributes);
        x = link->parent;
    }
    ambi_set_recording(recording);
    for (int i = 0; i < changes.count && ambi_ok(); i++)
        take_written(changes.at[i].x, changes.at[i].written, changes.at[i].recorded);
    free(changes.at);
    return x;
}

void ambi_view_write(ambi_tensor *target, ambi_tensor *written) {
    const ambi_tensor *last = put_back(target, written);
    if (!ambi_ok())
        return;
    ambi_aliases_note_write(ambi_base_of(target));
    int64_t generation = ++ambi_base_of(target)->generation;
    for (ambi_tensor *view = target; view->view; view = view->view->parent) {
        /* One that now holds only constants is taken again, and so has its base's history. */
        if (view->history.node || !ambi_history_owner(view)->history.node)
            view->generation = generation;
        if (view == last)
            break;
    }
}
