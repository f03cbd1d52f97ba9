#include "ops/global/writes.h"

#include "dispatch/view.h"
#include "ops/global/layouts.h"

void ambi_overwrite_global(ambi_tensor *target, ambi_tensor *value) {
    bool recording = ambi_set_recording(false);
    if (ambi_ok() && ambi_holds_piece(target->sharding))
        ambi_assign(target->piece, value->piece);
    ambi_set_recording(recording);
    ambi_note_piece_written(target);
}

void ambi_note_piece_written(ambi_tensor *x) {
    if (!ambi_ok())
        return;
    if (!ambi_is_remote(x)) {
        x->piece->storage->shared_writes++;
        return;
    }
    const ambi_view *link = x->view;
    ambi_scope scope = ambi_scope_open();
    bool recording = ambi_set_recording(false);
    ambi_tensor *parent =
        link->primitive->view->put_back(link->parent, ambi_tensor_alias(x), link->attributes);
    ambi_overwrite_global(link->parent, ambi_to_layout(parent, link->parent->sharding));
    ambi_set_recording(recording);
    ambi_scope_close(scope);
}
