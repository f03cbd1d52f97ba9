/* What the steps of ambi_plan share. In order:
 *
 *     plan.c and its helpers   nodes become instructions, and each value gets a buffer
 *     lifetimes.c              finds where each buffer holds something that will be read
 *     sharing.c                merges buffers, so that kernels run in place and moves vanish
 *     memory_plan.c            places the rest in the arena, or says when to free them
 *     schedule.c               drops needless instructions, and says when to compute each size
 *
 * Meanwhile the executable's table of symbols is the thread's. */
#pragma once

#include "runtime/executable.h"

/* The input of a slice_update or a concatenate that a value is computed as. */
typedef struct {
    const ambi_node *node; /* or NULL */
    int part;
} ambi_destination;

/* One use of a block. Its arrays belong to the scope. */
typedef struct {
    ambi_executable *executable;
    const ambi_program *program;
    ambi_dim *sizes;           /* by the block's symbol: the executable's, or AMBI_UNSET */
    ambi_memory_place *places; /* by value */
    ambi_memory_place *copies; /* by value, a dense copy once one was needed */
    ambi_location location;
    const ambi_destination *destinations; /* by value */
} ambi_frame;

/* A frame for a block of a node of `outer`. False after an error. */
bool ambi_frame_open(ambi_frame *frame, const ambi_frame *outer, const ambi_program *program);

/* Gives an input its place, and the block's symbols in its shape their meaning. */
void ambi_frame_bind(ambi_frame *frame, int input, ambi_memory_place place);

/* Whether `dim` is a free symbol of the block with no meaning yet. */
bool ambi_frame_lacks(const ambi_frame *frame, ambi_dim dim);

/* A size or a type of the block, in the executable's symbols. */
ambi_dim ambi_frame_size(ambi_frame *frame, ambi_dim dim);
ambi_array ambi_frame_type(ambi_frame *frame, const ambi_value *value);

/* A dense place in a new temporary, and one that begins where `buffer` does. */
ambi_memory_place ambi_new_place(const ambi_frame *frame, const ambi_array *type);
ambi_memory_place ambi_place_in(const ambi_frame *frame, int buffer, const ambi_array *type);

/* A dense place in a new buffer that is never written. */
ambi_memory_place ambi_constant_place(const ambi_frame *frame, ambi_tensor *constant,
                                      const ambi_array *type);

/* Appends a copy of the instruction, and returns its position. */
int ambi_emit(const ambi_frame *frame, ambi_instruction instruction);

/* Moves into `buffer`, or for -1 into a new temporary, and returns that place. */
ambi_memory_place ambi_emit_move(const ambi_frame *frame, int buffer, ambi_memory_place from);

/* An output that is not whole leaves the rest of its buffer as it was. */
ambi_memory_place ambi_emit_copy(const ambi_frame *frame, ambi_memory_place to,
                                 ambi_memory_place from);

/* Marks where a buffer is born whose elements, if any, need not be set. */
void ambi_emit_birth(const ambi_frame *frame, ambi_memory_place *place);

/* Makes `place` a view of itself that has the type of `value`, if its strides allow. */
bool ambi_try_view(ambi_frame *frame, const ambi_primitive *primitive, const void *attributes,
                   const ambi_value *value, ambi_memory_place *place);

/* Once the inputs are bound: tests the conditions in the block's table that cannot be proved where
 * it is used, but for the first `tested`. */
void ambi_plan_conditions(ambi_frame *frame, int tested);

void ambi_plan_nodes(ambi_frame *frame);

/* Returns false if the node is not one of control flow. */
bool ambi_plan_control(ambi_frame *frame, const ambi_node *node);

/* slice_update and concatenate (assembly.c). The destinations belong to the scope. */
bool ambi_is_assembly(const ambi_node *node);
const ambi_destination *ambi_find_destinations(const ambi_program *program, bool is_nested);
void ambi_plan_assembly(ambi_frame *frame, const ambi_node *node);

/* Where a kernel is to compute the value: in its destination, or in a new temporary. */
ambi_memory_place ambi_output_place(ambi_frame *frame, const ambi_value *value);

/* By value: whether it is a slice that had better be a copy. It belongs to the scope. */
const bool *ambi_find_pinning_slices(const ambi_program *program);

/* Instruction n reads at moment 2n and writes at 2n + 1. A span includes both its ends. */
typedef struct {
    int first, last;
} ambi_span;

typedef AMBI_LIST(ambi_span) ambi_lifetime; /* the latest span first */

/* Fills in a lifetime for each buffer. */
void ambi_find_lifetimes(const ambi_executable *executable, ambi_lifetime *lifetimes);

/* A buffer that is merged into another is left with no span. */
void ambi_share_buffers(ambi_executable *executable, ambi_lifetime *lifetimes);
void ambi_place_buffers(ambi_executable *executable, const ambi_lifetime *lifetimes);
void ambi_schedule(ambi_executable *executable);

static inline int ambi_operand_count(const ambi_instruction *instruction) {
    return instruction->in_count + instruction->out_count;
}
