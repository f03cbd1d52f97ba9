/* Two buffers may be one if their lifetimes do not meet. Merging them is how kernels come to run in
 * place, and how values are computed where they would have been moved to: in an output, in a
 * variable, or where a loop carries them. */
#include <stdlib.h>

#include "base/error.h"
#include "runtime/planner.h"

/* From this size on, exchanging two cells is worth their allocation, to save a copy. */
enum { SWAPPED_BYTES = 16384 };

typedef struct {
    ambi_executable *executable;
    ambi_instruction *instructions;
    ambi_buffer *buffers;
    ambi_lifetime *lifetimes;
    int *merged;   /* by buffer: the one that it has become, or itself */
    int last_stop; /* the last instruction at which a run may end early */
} sharing;

static int root_of(const sharing *s, const ambi_memory_place *place) {
    int buffer = place->buffer;
    while (s->merged[buffer] != buffer)
        buffer = s->merged[buffer] = s->merged[s->merged[buffer]];
    return buffer;
}

static bool may_overwrite(const ambi_instruction *instruction, int output, int input) {
    const ambi_primitive *primitive = instruction->primitive;
    const ambi_memory_place *old = &instruction->operands[input];
    const ambi_array *result = &instruction->operands[instruction->in_count + output].array;
    if (primitive->flags & AMBI_RESIZES)
        return old->whole && output == 0 && input == 0;
    return old->whole && ambi_may_overwrite(primitive, output, input) &&
           old->array.dtype == result->dtype && ambi_same_shape(&old->array, result);
}

/* Whether the instruction still works if the buffer that it writes is the one that it reads. */
static bool may_share(const sharing *s, const ambi_instruction *instruction, int read,
                      int written) {
    for (int output = 0; output < instruction->out_count; output++) {
        if (root_of(s, &instruction->operands[instruction->in_count + output]) != written)
            continue;
        for (int i = 0; i < instruction->in_count; i++)
            if (root_of(s, &instruction->operands[i]) == read &&
                !may_overwrite(instruction, output, i))
                return false;
    }
    return true;
}

static bool interfere(const sharing *s, int a, int b) {
    const int buffers[2] = {a, b};
    const ambi_lifetime *lives[2] = {&s->lifetimes[a], &s->lifetimes[b]};
    for (int next[2] = {0, 0}; next[0] < lives[0]->count && next[1] < lives[1]->count;) {
        ambi_span spans[2] = {lives[0]->at[next[0]], lives[1]->at[next[1]]};
        int later = spans[1].first > spans[0].first, end = spans[!later].last;
        if (spans[later].first <= end)
            return true;
        if (spans[later].first == end + 1 && end % 2 == 0 &&
            !may_share(s, &s->instructions[end / 2], buffers[!later], buffers[later]))
            return true;
        next[later]++;
    }
    return false;
}

static void join_lifetimes(ambi_lifetime *kept, ambi_lifetime *other) {
    ambi_lifetime both = {0};
    for (int i = 0, j = 0; i < kept->count || j < other->count;) {
        bool from_kept =
            j == other->count || (i < kept->count && kept->at[i].first > other->at[j].first);
        ambi_span span = from_kept ? kept->at[i++] : other->at[j++];
        if (both.count && both.at[both.count - 1].first == span.last + 1)
            both.at[both.count - 1].first = span.first;
        else
            (void)AMBI_PUSH(both, span);
    }
    free(kept->at);
    free(other->at);
    *kept = both;
    *other = (ambi_lifetime){0};
}

static int first_use(const sharing *s, int buffer) {
    return s->lifetimes[buffer].at[s->lifetimes[buffer].count - 1].first / 2;
}

/* By an effect, by bad data, or by an interruption. */
static bool may_stop(const ambi_instruction *instruction, int position) {
    if (instruction->opcode == AMBI_KERNEL)
        return instruction->primitive->flags & (AMBI_EFFECT | AMBI_CHECKS_DATA);
    return instruction->opcode == AMBI_MEASURE ||
           (instruction->opcode == AMBI_JUMP && instruction->target < position);
}

/* Such a kernel has checked its data before it writes. */
static bool updates(const sharing *s, const ambi_instruction *instruction, int buffer) {
    return instruction->opcode == AMBI_KERNEL && may_overwrite(instruction, 0, 0) &&
           root_of(s, instruction->operands) == buffer;
}

/* A variable must keep its old value if the run ends early. */
static bool may_lie_in_port(const sharing *s, int temporary, int port) {
    int first = first_use(s, temporary);
    return s->buffers[temporary].bytes == s->buffers[port].bytes &&
           (first > s->last_stop ||
            (first == s->last_stop && updates(s, &s->instructions[first], port)));
}

static bool try_merge(const sharing *s, int temporary, int kept) {
    ambi_buffer *from = &s->buffers[temporary], *to = &s->buffers[kept];
    if (!ambi_ok() || temporary == kept || from->kind != AMBI_BUFFER_TEMPORARY ||
        (to->kind == AMBI_BUFFER_PORT && !may_lie_in_port(s, temporary, kept)) ||
        interfere(s, temporary, kept))
        return false;
    s->merged[temporary] = kept;
    join_lifetimes(&s->lifetimes[kept], &s->lifetimes[temporary]);
    if (to->kind != AMBI_BUFFER_PORT)
        to->is_cell |= from->is_cell || from->bytes != to->bytes;
    if (from->bytes != to->bytes)
        to->bytes = AMBI_UNSET;
    return true;
}

/* Puts outputs on inputs that die as they are read. Kernels with `skipped_flags` are left out. */
static void run_in_place(const sharing *s, int skipped_flags) {
    for (int n = 0; n < s->executable->instructions.count; n++) {
        const ambi_instruction *instruction = &s->instructions[n];
        if (instruction->opcode != AMBI_KERNEL || instruction->primitive->flags & skipped_flags)
            continue;
        for (int output = 0; output < instruction->out_count; output++) {
            int result = root_of(s, &instruction->operands[instruction->in_count + output]);
            for (int i = 0; i < instruction->in_count; i++)
                if (s->buffers[result].kind != AMBI_BUFFER_PORT &&
                    may_overwrite(instruction, output, i) &&
                    try_merge(s, root_of(s, &instruction->operands[i]), result))
                    break;
        }
    }
}

static void merge_moves(const sharing *s) {
    for (int n = 0; n < s->executable->instructions.count; n++) {
        const ambi_memory_place *operands = s->instructions[n].operands;
        if (s->instructions[n].opcode == AMBI_MOVE && operands[0].whole)
            try_merge(s, root_of(s, &operands[0]), root_of(s, &operands[1]));
    }
}

static bool is_live(const ambi_lifetime *lifetime, int moment) {
    for (int i = 0; i < lifetime->count && lifetime->at[i].last >= moment; i++)
        if (lifetime->at[i].first <= moment)
            return true;
    return false;
}

/* A move that is left takes constant time if its source dies. */
static void choose_swaps(const sharing *s) {
    for (int n = 0; n < s->executable->instructions.count; n++) {
        ambi_instruction *move = &s->instructions[n];
        if (move->opcode != AMBI_MOVE)
            continue;
        const ambi_memory_place *source = &move->operands[0];
        int from = root_of(s, source), to = root_of(s, &move->operands[1]);
        if (source->whole && s->buffers[from].kind == AMBI_BUFFER_TEMPORARY &&
            s->buffers[to].kind == AMBI_BUFFER_TEMPORARY &&
            (ambi_dim_is_symbol(source->bytes) || source->bytes >= SWAPPED_BYTES) &&
            !is_live(&s->lifetimes[from], 2 * n + 1)) {
            move->opcode = AMBI_SWAP;
            s->buffers[from].is_cell = s->buffers[to].is_cell = true;
        }
    }
}

/* No cell is freed while a loop runs, so there those of one size take turns. */
static void share_cells(const sharing *s) {
    AMBI_LIST(int) cells = {0};
    for (int n = 0, loop_end = 0; n < s->executable->instructions.count; n++) {
        const ambi_instruction *instruction = &s->instructions[n];
        if (instruction->opcode == AMBI_TURN && n >= loop_end) {
            loop_end = instruction->target;
            cells.count = 0;
        }
        for (int i = instruction->in_count; n < loop_end && i < ambi_operand_count(instruction);
             i++) {
            int cell = root_of(s, &instruction->operands[i]);
            const ambi_buffer *buffer = &s->buffers[cell];
            bool done = !ambi_ok() || !buffer->is_cell || buffer->bytes == AMBI_UNSET ||
                        first_use(s, cell) != n;
            for (int other = 0; other < cells.count && !done; other++)
                done = s->buffers[cells.at[other]].bytes == buffer->bytes &&
                       try_merge(s, cell, cells.at[other]);
            if (!done)
                (void)AMBI_PUSH(cells, cell);
        }
    }
    free(cells.at);
}

static void settle(const sharing *s) {
    const ambi_executable *executable = s->executable;
    for (int n = 0; n < executable->instructions.count; n++)
        for (int i = 0; i < ambi_operand_count(&s->instructions[n]); i++)
            s->instructions[n].operands[i].buffer = root_of(s, &s->instructions[n].operands[i]);
    const ambi_memory_place *returned =
        s->instructions[executable->instructions.count - 1].operands;
    for (int i = 0; i < executable->program->block.outputs.count; i++) {
        if (!executable->is_update[i]) {
            ambi_buffer *buffer = &s->buffers[returned->buffer];
            for (int axis = 0; axis < returned->array.ndim; axis++)
                buffer->is_cell |= ambi_dim_is_symbol(returned->array.shape[axis]);
            buffer->kind = AMBI_BUFFER_OUTPUT;
            buffer->position = i;
            returned++;
        }
    }
}

void ambi_share_buffers(ambi_executable *executable, ambi_lifetime *lifetimes) {
    sharing s = {executable,
                 executable->instructions.at,
                 executable->buffers.at,
                 lifetimes,
                 AMBI_TEMPORARY(int, executable->buffers.count),
                 -1};
    if (!s.merged)
        return;
    for (int i = 0; i < executable->buffers.count; i++)
        s.merged[i] = i;
    for (int n = 0; n < executable->instructions.count; n++)
        if (may_stop(&s.instructions[n], n))
            s.last_stop = n;
    /* Partial writes come first, as they have the most to lose. Elementwise kernels come last, as
     * they would tie a value to a temporary that is born too early to lie where it is moved. */
    run_in_place(&s, AMBI_ELEMENTWISE | AMBI_OVERWRITES_ANY);
    merge_moves(&s);
    run_in_place(&s, 0);
    choose_swaps(&s);
    share_cells(&s);
    settle(&s);
}
