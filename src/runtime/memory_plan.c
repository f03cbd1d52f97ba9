/* Placing the temporaries: those of constant size in the arena, and the others in cells. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "runtime/planner.h"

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

/* The temporaries by instruction, as linked lists of their numbers plus 1. */
typedef struct {
    int *first, *next;
} calendar;

static calendar new_calendar(const ambi_executable *executable) {
    return (calendar){AMBI_TEMPORARY(int, executable->instructions.count),
                      AMBI_TEMPORARY(int, executable->buffers.count + 1)};
}

static void enter(calendar *events, int instruction, int buffer) {
    events->next[buffer + 1] = events->first[instruction];
    events->first[instruction] = buffer + 1;
}

/* For each instruction, the last one of the outermost loop around it, or itself. */
static const int *find_loop_ends(const ambi_executable *executable) {
    int *ends = AMBI_TEMPORARY(int, executable->instructions.count);
    for (int n = 0, end = -1; ends && n < executable->instructions.count; n++) {
        const ambi_instruction *instruction = &executable->instructions.at[n];
        if (n > end)
            end = instruction->opcode == AMBI_TURN ? instruction->target - 1 : n;
        ends[n] = end;
    }
    return ends;
}

void ambi_place_buffers(ambi_executable *executable, const ambi_lifetime *lifetimes) {
    calendar births = new_calendar(executable), deaths = new_calendar(executable);
    const int *loop_ends = find_loop_ends(executable);
    for (int i = executable->buffers.count - 1; i >= 0 && ambi_ok(); i--) {
        ambi_buffer *buffer = &executable->buffers.at[i];
        buffer->used = lifetimes[i].count > 0;
        if (!buffer->used || buffer->kind != AMBI_BUFFER_TEMPORARY)
            continue;
        int last = lifetimes[i].at[0].last / 2;
        enter(&deaths, buffer->is_cell ? loop_ends[last] : last, i);
        if (!buffer->is_cell)
            enter(&births, lifetimes[i].at[lifetimes[i].count - 1].first / 2, i);
    }
    gap_list gaps = {0};
    for (int n = 0; n < executable->instructions.count && ambi_ok(); n++) {
        executable->instructions.at[n].released = executable->releases.count;
        for (int born = births.first[n]; born; born = births.next[born]) {
            ambi_buffer *buffer = &executable->buffers.at[born - 1];
            buffer->position = take(&gaps, &executable->arena_bytes, padded_size(buffer));
        }
        for (int dead = deaths.first[n]; dead; dead = deaths.next[dead]) {
            const ambi_buffer *buffer = &executable->buffers.at[dead - 1];
            if (buffer->is_cell)
                (void)AMBI_PUSH(executable->releases, dead - 1);
            else
                give_back(&gaps, (gap){buffer->position, padded_size(buffer)});
        }
    }
    free(gaps.at);
}
