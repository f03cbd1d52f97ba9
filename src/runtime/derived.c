#include "runtime/derived.h"

#include "base/locks.h"
#include "dispatch/replay.h"
#include "dispatch/trace.h"
#include "ops/ops.h"
#include "ops/primitives/partition.h"

/* Planning */

static bool is_source(const ambi_executable *executable, const ambi_memory_place *place) {
    const ambi_buffer *buffer = &executable->buffers.at[place->buffer];
    return place->whole && place->bytes == buffer->bytes &&
           (buffer->kind == AMBI_BUFFER_CONSTANT ||
            (buffer->kind == AMBI_BUFFER_PORT &&
             executable->program->ports.at[place->buffer].update < 0));
}

bool ambi_plan_derivation(ambi_frame *frame, const ambi_node *node) {
    ambi_executable *executable = frame->executable;
    if (node->primitive != &ambi_derive_primitive)
        return false;
    for (int i = 0; i < node->in_count; i++)
        if (!is_source(executable, &frame->places[node->in[i]->id]))
            return false;
    int *sources = ambi_arena_new(&executable->memory, (size_t)node->in_count * sizeof(int));
    for (int i = 0; sources && i < node->in_count; i++)
        sources[i] = frame->places[node->in[i]->id].buffer;
    ambi_derivation derivation = {((const ambi_partition_attributes *)node->attributes)->body,
                                  sources, executable->buffers.count};
    for (int i = 0; i < node->out_count; i++)
        frame->places[node->out[i]->id] = ambi_constant_place(frame, NULL, &node->out[i]->type);
    if (ambi_ok())
        (void)AMBI_PUSH(executable->derivations, derivation);
    return true;
}

/* Running */

/* An object that never changes, so that a run can go on with it while another replaces it. */
typedef struct ambi_kept {
    ambi_object object;
    int count;
    ambi_tensor **outputs;
    ambi_sighting sources[];
} kept;

static void destroy_kept(void *self) {
    const kept *k = self;
    for (int i = 0; i < k->count; i++)
        ambi_release(k->outputs[i]);
}

static void keep(ambi_derivation *d, kept *k) {
    ambi_lock(AMBI_LOCK_DERIVED, d);
    kept *old = d->kept;
    d->kept = ambi_retain(k);
    ambi_unlock(AMBI_LOCK_DERIVED, d);
    ambi_release(old);
}

static ambi_sighting sight(ambi_tensor *x) {
    return (ambi_sighting){ambi_storage_stamp(x->storage), x->array.data};
}

/* What was kept, for the scope, or NULL if that is out of date. */
static kept *recall(ambi_derivation *d, ambi_tensor *const *tensors) {
    ambi_lock(AMBI_LOCK_DERIVED, d);
    kept *k = ambi_retain(d->kept);
    ambi_unlock(AMBI_LOCK_DERIVED, d);
    bool holds = k != NULL;
    for (int i = 0; holds && i < d->body->block.inputs.count; i++)
        holds = ambi_is_unchanged(k->sources[i], sight(tensors[d->sources[i]]));
    if (holds)
        return ambi_scope_adopt(k);
    ambi_release(k);
    keep(d, NULL);
    return NULL;
}

static kept *compute(const ambi_derivation *d, ambi_tensor *const *tensors) {
    const ambi_block *block = &d->body->block;
    size_t sightings = (size_t)block->inputs.count * sizeof(ambi_sighting);
    kept *k = ambi_scope_adopt(ambi_object_new(
        sizeof *k + sightings + (size_t)block->outputs.count * sizeof(ambi_tensor *),
        destroy_kept));
    ambi_mode mode = ambi_suspend();
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, block->inputs.count + block->outputs.count);
    for (int i = 0; i < block->inputs.count && ambi_ok(); i++) {
        k->sources[i] = sight(tensors[d->sources[i]]);
        in[i] = ambi_reshape(ambi_tensor_alias(tensors[d->sources[i]]),
                             ambi_array_shape(&block->inputs.at[i]->type));
    }
    if (ambi_ok()) {
        k->outputs = (ambi_tensor **)((char *)k->sources + sightings);
        ambi_replay_block(d->body, in, in + block->inputs.count);
    }
    for (; ambi_ok() && k->count < block->outputs.count; k->count++)
        k->outputs[k->count] =
            ambi_retain(ambi_tensor_alias(ambi_contiguous(in[block->inputs.count + k->count])));
    ambi_scope_close(scope);
    ambi_resume(mode);
    return ambi_ok() ? k : NULL;
}

void ambi_derive(ambi_derivation *derivation, ambi_tensor **tensors) {
    kept *k = recall(derivation, tensors);
    if (!k && ambi_ok() && (k = compute(derivation, tensors)))
        keep(derivation, k);
    for (int i = 0; k && i < k->count; i++)
        tensors[derivation->first_output + i] = k->outputs[i];
}

void ambi_derivation_release(const ambi_derivation *derivation) {
    ambi_release(derivation->kept);
}
