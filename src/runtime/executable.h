/* A program as a flat list of kernel calls, with every value placed in memory.
 *
 * Views are gone: each operand is a buffer, an offset and strides. Buffers of constant size share
 * one arena, so a run allocates only that and its outputs; the arena is per run, so threads can
 * share an executable. Sizes, offsets and strides may be symbols. */
#pragma once

#include "ir/program.h"

typedef enum {
    AMBI_BUFFER_TEMPORARY,
    AMBI_BUFFER_PORT,
    AMBI_BUFFER_OUTPUT,
    AMBI_BUFFER_CONSTANT,
} ambi_buffer_kind;

typedef struct {
    ambi_buffer_kind kind;
    ambi_dim bytes;
    int64_t position; /* the port, the output, or the offset in the arena */
    void *constant;
    int first, last; /* the instructions that use it; -1 if none does */
    int merged;      /* the buffer that it has become, or itself */
} ambi_buffer;

typedef struct {
    int buffer;
    ambi_dim offset; /* in elements */
    ambi_array array;
} ambi_place;

typedef struct {
    const ambi_primitive *primitive;
    const void *attributes;
    ambi_location location;
    ambi_place *operands; /* the inputs, then the outputs */
    int in_count, out_count;
} ambi_instruction;

typedef struct {
    ambi_object object;
    ambi_program *program; /* owned, and no one else's */
    ambi_arena memory;
    AMBI_LIST(ambi_instruction) instructions;
    AMBI_LIST(ambi_buffer) buffers; /* the ports' come first */
    bool *is_update;                /* for each output: it is written to a port, not returned */
    int64_t arena_bytes;
    int64_t work; /* roughly, the elements that a run touches */
    int most_operands;
} ambi_executable;

/* Lays out a program that has no pass-through nodes, and takes it over. The result belongs to the
 * scope; it is NULL after an error. */
ambi_executable *ambi_plan(ambi_program *program);

/* Runs on concrete or undetermined tensors of the ports' types, and writes the updates in place.
 * Stores a new tensor for each output, or NULL for an update. Nothing is recorded. */
void ambi_execute(const ambi_executable *executable, ambi_tensor *const *inputs,
                  ambi_tensor **outputs);

/* The steps of ambi_plan that share memory (memory_plan.c). `updates` holds the place of each
 * port's new value; where it could be computed in the port's own memory, its buffer becomes -1. */
void ambi_share_buffers(ambi_executable *executable, ambi_place *updates);
void ambi_fill_arena(ambi_executable *executable);

/* Whether the place is all of its buffer, in C order. */
bool ambi_place_is_whole(const ambi_executable *executable, const ambi_place *place);
