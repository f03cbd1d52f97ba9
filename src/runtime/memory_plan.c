/* Sharing memory: kernels that run in place, updates computed where they belong, and the arena. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "runtime/executable.h"

static int root_of(const ambi_executable *executable, int buffer) {
    ambi_buffer *buffers = executable->buffers.at;
    while (buffers[buffer].merged != buffer)
        buffer = buffers[buffer].merged = buffers[buffers[buffer].merged].merged;
    return buffer;
}

static ambi_buffer *buffer_of(const ambi_executable *executable, const ambi_place *place) {
    return &executable->buffers.at[root_of(executable, place->buffer)];
}

static void merge(ambi_buffer *temporary, ambi_buffer *kept) {
    temporary->merged = kept->merged;
    if (kept->first < 0 || temporary->first < kept->first)
        kept->first = temporary->first;
    kept->last = temporary->last > kept->last ? temporary->last : kept->last;
}

/* Whether the instruction still works if its output lies on `buffer`. */
static bool may_share(const ambi_executable *executable, const ambi_instruction *instruction,
                      int output, const ambi_buffer *buffer) {
    const ambi_array *result = &instruction->operands[instruction->in_count + output].array;
    for (int i = 0; i < instruction->in_count; i++) {
        const ambi_place *input = &instruction->operands[i];
        if (buffer_of(executable, input) == buffer &&
            !(ambi_may_overwrite(instruction->primitive, output, i) &&
              input->array.dtype == result->dtype && ambi_same_shape(&input->array, result) &&
              ambi_place_is_whole(executable, input)))
            return false;
    }
    return true;
}

/* Puts outputs on inputs that die as they are read. Kernels with `skipped_flags` are left out. */
static void run_in_place(ambi_executable *executable, int skipped_flags) {
    for (int n = 0; n < executable->instructions.count; n++) {
        const ambi_instruction *instruction = &executable->instructions.at[n];
        if (instruction->primitive->flags & skipped_flags)
            continue;
        for (int output = 0; output < instruction->out_count; output++) {
            ambi_buffer *result =
                buffer_of(executable, &instruction->operands[instruction->in_count + output]);
            for (int i = 0; i < instruction->in_count && result->first == n; i++) {
                ambi_buffer *dying = buffer_of(executable, &instruction->operands[i]);
                if (result->kind != AMBI_BUFFER_PORT && dying->kind == AMBI_BUFFER_TEMPORARY &&
                    dying->last == n && ambi_may_overwrite(instruction->primitive, output, i) &&
                    may_share(executable, instruction, output, dying))
                    merge(dying, result);
            }
        }
    }
}

/* Whether the port's old value is dead by the time that `temporary` is first written. */
static bool is_free_for(const ambi_executable *executable, const ambi_buffer *port,
                        const ambi_buffer *temporary) {
    if (port->last != temporary->first)
        return port->last < temporary->first;
    const ambi_instruction *instruction = &executable->instructions.at[temporary->first];
    for (int output = 0; output < instruction->out_count; output++)
        if (buffer_of(executable, &instruction->operands[instruction->in_count + output]) ==
            temporary)
            return may_share(executable, instruction, output, port);
    return false;
}

void ambi_share_buffers(ambi_executable *executable, ambi_place *updates) {
    int ports = executable->program->ports.count;
    for (int i = 0; i < ports; i++)
        if (updates[i].buffer >= 0)
            buffer_of(executable, &updates[i])->last = executable->instructions.count;
    /* Chains of partial writes come first, so that a whole chain can land in its port. Elementwise
     * kernels come last, as they would tie an update to a temporary that is born too early. */
    run_in_place(executable, AMBI_ELEMENTWISE | AMBI_OVERWRITES_ANY);
    for (int i = 0; i < ports; i++) {
        ambi_buffer *value = updates[i].buffer < 0 ? NULL : buffer_of(executable, &updates[i]);
        if (value && value->kind == AMBI_BUFFER_TEMPORARY &&
            ambi_place_is_whole(executable, &updates[i]) &&
            is_free_for(executable, &executable->buffers.at[i], value)) {
            merge(value, &executable->buffers.at[i]);
            updates[i].buffer = -1;
        }
    }
    run_in_place(executable, 0);
}

/* The arena */

typedef struct {
    int64_t start, size;
} gap;

typedef AMBI_LIST(gap) gap_list; /* in order of address */

static void remove_gap(gap_list *gaps, int index) {
    gaps->count--;
    memmove(&gaps->at[index], &gaps->at[index + 1], (size_t)(gaps->count - index) * sizeof(gap));
}

/* Takes the smallest gap that fits, or else grows the arena. */
static int64_t take(gap_list *gaps, int64_t *arena_bytes, int64_t size) {
    int best = -1, last = gaps->count - 1;
    for (int i = 0; i < gaps->count; i++)
        if (gaps->at[i].size >= size && (best < 0 || gaps->at[i].size < gaps->at[best].size))
            best = i;
    if (best < 0 && last >= 0 && gaps->at[last].start + gaps->at[last].size == *arena_bytes)
        best = last;
    int64_t start = best < 0 ? *arena_bytes : gaps->at[best].start;
    *arena_bytes = ambi_max64(*arena_bytes, ambi_dim_add(start, size));
    if (best >= 0 && gaps->at[best].size > size)
        gaps->at[best] = (gap){start + size, gaps->at[best].size - size};
    else if (best >= 0)
        remove_gap(gaps, best);
    return start;
}

static void give_back(gap_list *gaps, gap freed) {
    if (!AMBI_PUSH(*gaps, freed))
        return;
    int at = gaps->count - 1;
    for (; at > 0 && gaps->at[at - 1].start > freed.start; at--)
        gaps->at[at] = gaps->at[at - 1];
    gaps->at[at] = freed;
    for (int i = at; i >= at - 1 && i >= 0; i--) {
        if (i + 1 < gaps->count && gaps->at[i].start + gaps->at[i].size == gaps->at[i + 1].start) {
            gaps->at[i].size += gaps->at[i + 1].size;
            remove_gap(gaps, i + 1);
        }
    }
}

static int64_t padded_size(const ambi_buffer *buffer) {
    return ambi_round_up(ambi_max64(buffer->bytes, 1), AMBI_ALIGNMENT);
}

/* Points operands at the buffers that they were merged into, and finds those buffers' last uses. */
static void settle(ambi_executable *executable) {
    enum { SOME_WORK = 1 << 20 };
    for (int n = 0; n < executable->instructions.count; n++) {
        ambi_instruction *instruction = &executable->instructions.at[n];
        for (int i = 0; i < instruction->in_count + instruction->out_count; i++) {
            ambi_place *operand = &instruction->operands[i];
            ambi_dim count = ambi_dim_product(operand->array.shape, operand->array.ndim);
            operand->buffer = root_of(executable, operand->buffer);
            executable->buffers.at[operand->buffer].last = n;
            executable->work +=
                ambi_dim_is_symbol(count) ? SOME_WORK : ambi_min64(count, SOME_WORK);
        }
    }
}

void ambi_fill_arena(ambi_executable *executable) {
    settle(executable);
    gap_list gaps = {0};
    bool *live = AMBI_TEMPORARY(bool, executable->buffers.count);
    for (int n = 0; n < executable->instructions.count && ambi_ok(); n++) {
        const ambi_instruction *instruction = &executable->instructions.at[n];
        int count = instruction->in_count + instruction->out_count;
        for (int i = instruction->in_count; i < count; i++) {
            int index = instruction->operands[i].buffer;
            ambi_buffer *buffer = &executable->buffers.at[index];
            if (buffer->kind == AMBI_BUFFER_TEMPORARY && !ambi_dim_is_symbol(buffer->bytes) &&
                !live[index]) {
                buffer->position = take(&gaps, &executable->arena_bytes, padded_size(buffer));
                live[index] = true;
            }
        }
        for (int i = 0; i < count; i++) {
            int index = instruction->operands[i].buffer;
            const ambi_buffer *buffer = &executable->buffers.at[index];
            if (live[index] && buffer->last == n) {
                give_back(&gaps, (gap){buffer->position, padded_size(buffer)});
                live[index] = false;
            }
        }
    }
    free(gaps.at);
}
