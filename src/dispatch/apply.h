/* The one door through which every primitive is called. Its stages come in a fixed order:
 *
 *     prepare   determine recipes, lift outside tensors into the trace, bring views up to date
 *     infer     check the call, and find the outputs' types
 *     trace     if a program is being built, append a node; otherwise
 *     global    if an input is global, choose its layouts, and go on with the pieces; otherwise
 *     execute   run the kernel, or lay out the view
 *     autograd  record on the tape, if an input needs gradients
 *
 * After an error nothing happens, and every output is poison. */
#pragma once

#include "ir/program.h"
#include "tensor/tensor.h"

void ambi_apply_many(const ambi_primitive *primitive, const void *attributes,
                     ambi_tensor *const *inputs, int input_count, ambi_tensor **outputs,
                     int output_count);

/* For a primitive with one output. */
ambi_tensor *ambi_apply(const ambi_primitive *primitive, const void *attributes,
                        ambi_tensor *const *inputs, int input_count);

/* Expands to an array of tensors and its length: ambi_apply(&p, NULL, AMBI_TENSORS(x, y)). */
#define AMBI_TENSORS(...)                                                                          \
    ((ambi_tensor *[]){__VA_ARGS__}),                                                              \
        (int)(sizeof((ambi_tensor *[]){__VA_ARGS__}) / sizeof(ambi_tensor *))

/* Runs the kernel with `targets` as its outputs, if that is all that applying it and assigning the
 * results would do. Returns false, having done nothing, if it is not. */
bool ambi_try_in_place(const ambi_primitive *primitive, const void *attributes,
                       ambi_tensor *const *inputs, int input_count, ambi_tensor *const *targets,
                       int target_count);

/* The global stage, which is written with operators, and so lies above (ops/global/stage.c). */
typedef struct {
    /* May replace an input with the same value in another layout, for the tape to keep. Returns
     * whether any elements went elsewhere than a view of the pieces would leave them. */
    bool (*run)(const ambi_launch *call, ambi_tensor **inputs, const ambi_type *types,
                ambi_tensor **outputs);
    /* Notes on the outputs of a new node what `run` would make of them. */
    void (*foresee)(const ambi_launch *call, ambi_tensor *const *inputs, const ambi_type *types,
                    ambi_tensor *const *outputs);
    /* As ambi_try_in_place, once it is known that no history is involved. */
    bool (*run_in_place)(const ambi_launch *call, ambi_tensor *const *inputs,
                         const ambi_type *types, ambi_tensor *const *targets);
} ambi_global_stage;

/* To be called before there is any global tensor. */
void ambi_set_global_stage(const ambi_global_stage *stage);

/* NULL for a local tensor. */
static inline const ambi_sharding *ambi_sharding_of(const ambi_tensor *x) {
    return x->value ? x->value->layout.sharding : x->sharding;
}

/* The first stage alone: the tensor that an operation on `x` really works on. */
ambi_tensor *ambi_prepare(ambi_tensor *x);

/* The same without determining a recipe, for work on histories and gradients. */
ambi_tensor *ambi_current(ambi_tensor *x);
