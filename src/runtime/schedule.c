/* The last step of planning settles what each instruction has to do besides its own work.
 *
 * A size is computed where it is first used, and is then known until the end of that block. So one
 * that overflows in a branch that is not taken does no harm. */
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "ir/attributes.h"
#include "ops/primitives/partition.h"
#include "runtime/planner.h"

enum { SOME_WORK = 1 << 20 };

/* Needless instructions */

static bool is_needless(const ambi_instruction *instruction) {
    const ambi_memory_place *operands = instruction->operands;
    if (instruction->opcode == AMBI_MOVE || instruction->opcode == AMBI_SWAP)
        if (operands[0].buffer == operands[1].buffer)
            return true;
    bool writes = instruction->out_count == 0 || (instruction->opcode == AMBI_KERNEL &&
                                                  instruction->primitive->flags & AMBI_EFFECT);
    for (int i = instruction->in_count; i < ambi_operand_count(instruction); i++)
        writes |= operands[i].bytes != 0;
    return !writes;
}

static void drop_needless(ambi_executable *executable) {
    ambi_instruction *instructions = executable->instructions.at;
    int *positions = AMBI_TEMPORARY(int, executable->instructions.count), kept = 0;
    if (!positions)
        return;
    for (int n = 0; n < executable->instructions.count; n++) {
        positions[n] = kept;
        if (!is_needless(&instructions[n]))
            instructions[kept++] = instructions[n];
    }
    executable->instructions.count = kept;
    for (int n = 0; n < kept; n++) {
        instructions[n].target = positions[instructions[n].target];
        if (instructions[n].opcode == AMBI_MOVE)
            instructions[n].opcode = AMBI_KERNEL;
    }
}

/* Sizes */

typedef AMBI_LIST(int) int_list;

typedef struct {
    ambi_executable *executable;
    int position;
    int_list block_ends; /* of the blocks around the position, the innermost last */
    int *known_until;    /* by symbol */
    int_list computed, geometry;
} scheduler;

static void compute(scheduler *s, ambi_dim dim) {
    if (!ambi_dim_is_symbol(dim))
        return;
    int index = ambi_symbol_index(dim);
    const ambi_symbol *symbol = &s->executable->symbols->list.at[index];
    if (symbol->kind == AMBI_SYMBOL_FREE || s->known_until[index] > s->position)
        return;
    compute(s, symbol->a);
    compute(s, symbol->b);
    for (int i = 0; i < symbol->polynomial.count; i++)
        for (int f = 0; f < AMBI_MAX_FACTORS; f++)
            compute(s, symbol->polynomial.terms[i].factors[f]);
    s->known_until[index] = s->block_ends.at[s->block_ends.count - 1];
    (void)AMBI_PUSH(s->computed, index);
}

static void add_geometry(scheduler *s, ambi_dim dim) {
    compute(s, dim);
    bool listed = !ambi_dim_is_symbol(dim);
    for (int i = 0; i < s->geometry.count && !listed; i++)
        listed = s->geometry.at[i] == ambi_symbol_index(dim);
    if (!listed)
        (void)AMBI_PUSH(s->geometry, ambi_symbol_index(dim));
}

// NOLINTNEXTLINE(readability-non-const-parameter): a visitor may change the size
static void add_attribute(void *context, ambi_dim *size) {
    scheduler *s = context;
    ambi_instruction *instruction = &s->executable->instructions.at[s->position];
    add_geometry(s, *size);
    if (ambi_dim_is_symbol(*size))
        instruction->symbolic_words |= UINT64_C(1) << (size - (ambi_dim *)instruction->attributes);
}

static ambi_symbol_list keep_symbols(const scheduler *s, int_list *list) {
    ambi_symbol_list kept = {NULL, list->count};
    if (list->count)
        kept.at = ambi_arena_copy(&s->executable->memory, list->at, list->count * sizeof(int));
    list->count = 0;
    return kept;
}

static void schedule_sizes(scheduler *s, ambi_instruction *instruction) {
    for (int i = 0; instruction->opcode != AMBI_SWAP && i < ambi_operand_count(instruction); i++) {
        const ambi_memory_place *place = &instruction->operands[i];
        compute(s, place->offset);
        for (int axis = 0; axis < place->array.ndim; axis++) {
            add_geometry(s, place->array.shape[axis]);
            add_geometry(s, place->array.strides[axis]);
        }
        if (i >= instruction->in_count && place->whole &&
            s->executable->buffers.at[place->buffer].is_cell) {
            instruction->writes_cells = true;
            compute(s, place->bytes);
        }
    }
    if (instruction->attributes) {
        instruction->attribute_bytes = ambi_attributes_size(instruction->primitive);
        ambi_visit_sizes(instruction->primitive, instruction->attributes, add_attribute, s);
    }
    for (int i = 0; i < instruction->assignment_count; i++)
        compute(s, instruction->assignments[i].value);
    instruction->computed = keep_symbols(s, &s->computed);
    instruction->geometry = keep_symbols(s, &s->geometry);
}

static void schedule_all_sizes(ambi_executable *executable) {
    int count = executable->instructions.count;
    scheduler s = {executable, .known_until = AMBI_TEMPORARY(int, executable->symbols->list.count)};
    (void)AMBI_PUSH(s.block_ends, count + 1);
    for (; s.position < count && ambi_ok(); s.position++) {
        ambi_instruction *instruction = &executable->instructions.at[s.position];
        schedule_sizes(&s, instruction);
        while (s.block_ends.at[s.block_ends.count - 1] <= s.position + 1)
            s.block_ends.count--;
        if (instruction->target > s.position + 1)
            (void)AMBI_PUSH(s.block_ends, instruction->target);
    }
    free(s.block_ends.at);
    free(s.computed.at);
    free(s.geometry.at);
}

/* Loops */

/* Inner loops come later, and so have the last word. */
static void survey_loop(ambi_executable *executable, int head, int *written_in) {
    ambi_instruction *first = &executable->instructions.at[head];
    const ambi_instruction *end = &executable->instructions.at[first->target];
    for (const ambi_instruction *instruction = first; instruction < end; instruction++) {
        int from = instruction->opcode == AMBI_SWAP ? 0 : instruction->in_count;
        for (int i = from; i < ambi_operand_count(instruction); i++)
            written_in[instruction->operands[i].buffer] = head;
    }
    for (ambi_instruction *instruction = first; instruction < end; instruction++) {
        for (int i = 0; i < instruction->in_count; i++) {
            ambi_memory_place *input = &instruction->operands[i];
            input->fixed = written_in[input->buffer] != head && !ambi_dim_is_symbol(input->offset);
        }
        if (instruction->opcode == AMBI_KERNEL && instruction->primitive->prepare &&
            instruction->repetition < 0)
            instruction->repetition = executable->repetition_count++;
    }
}

static void raise_to(int *most, int count) {
    *most = count > *most ? count : *most;
}

static void measure(ambi_executable *executable, const ambi_instruction *instruction) {
    raise_to(&executable->most_assignments, instruction->assignment_count);
    raise_to(&executable->most_geometry, instruction->geometry.count);
    executable->work += instruction->opcode == AMBI_TURN ? SOME_WORK : 0;
    if (instruction->opcode != AMBI_KERNEL)
        return;
    const ambi_partition_attributes *partition =
        ambi_as_partition(instruction->primitive, instruction->attributes);
    if (partition && partition->runner && !executable->team)
        executable->team = partition->runner->team;
    executable->reads_stamps |= (instruction->primitive->flags & AMBI_READS_STAMPS) != 0;
    raise_to(&executable->most_operands, ambi_operand_count(instruction));
    for (int i = 0; i < ambi_operand_count(instruction); i++)
        executable->work +=
            instruction->geometry.count
                ? SOME_WORK
                : ambi_min64(ambi_max64(ambi_array_count(&instruction->operands[i].array), 0),
                             SOME_WORK);
}

void ambi_schedule(ambi_executable *executable) {
    drop_needless(executable);
    schedule_all_sizes(executable);
    if (!ambi_ok())
        return;
    for (int n = 0; n < executable->instructions.count; n++) {
        executable->instructions.at[n].repetition = -1;
        measure(executable, &executable->instructions.at[n]);
    }
    int *written_in = AMBI_TEMPORARY(int, executable->buffers.count); /* no loop begins at 0 */
    for (int n = 0; written_in && n < executable->instructions.count; n++)
        if (executable->instructions.at[n].opcode == AMBI_TURN)
            survey_loop(executable, n, written_in);
}
