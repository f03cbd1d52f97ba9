/* A program as a flat list of kernel calls and jumps, with every value placed in memory.
 *
 * Views are gone: each operand is a buffer, an offset and strides. Nested blocks are gone too:
 * their nodes are in the one list, and their symbols in the one table. Buffers of constant size
 * share an arena, so a run allocates only that and its outputs. The others are cells, which grow as
 * needed. All of that is per run, so threads can share an executable. */
#pragma once

#include "base/threads.h"
#include "ir/program.h"
#include "tensor/symbols.h"

typedef enum {
    AMBI_BUFFER_TEMPORARY,
    AMBI_BUFFER_PORT,
    AMBI_BUFFER_OUTPUT,
    AMBI_BUFFER_CONSTANT,
} ambi_buffer_kind;

typedef struct {
    ambi_buffer_kind kind;
    bool used;
    bool is_cell; /* its memory is its own, and is reserved by each instruction that writes it */
    ambi_dim bytes;
    int64_t position;      /* the output, or the offset in the arena */
    ambi_tensor *constant; /* NULL for one that is derived */
} ambi_buffer;

typedef struct {
    int buffer;
    bool whole;      /* it is in C order, and can stand for all that the buffer holds */
    bool fixed;      /* an input that is the same in each turn of the innermost loop */
    ambi_dim offset; /* in bytes */
    ambi_dim bytes;  /* that the buffer holds meanwhile */
    ambi_array array;
} ambi_memory_place;

typedef enum {
    AMBI_KERNEL,
    AMBI_MOVE,    /* a copy that may turn out to be needless; only while planning */
    AMBI_SWAP,    /* a move between cells, which exchange their memory */
    AMBI_RESERVE, /* leaves the elements of its output unset */
    AMBI_MEASURE, /* its two symbols become the positive and the negative part of its operand */
    AMBI_BRANCH,  /* jumps unless its operand is true */
    AMBI_TURN,    /* jumps out of a loop, unless `turn` is below `limit` and any operand is true */
    AMBI_JUMP,    /* makes its assignments, all at once, and jumps */
    AMBI_RETURN,  /* reads the outputs, and the ports that are updated */
} ambi_opcode;

typedef struct {
    ambi_dim symbol, value;
} ambi_assignment;

typedef struct {
    const int *at; /* positions in the table */
    int count;
} ambi_symbol_list;

typedef struct {
    ambi_opcode opcode;
    int in_count, out_count;
    ambi_memory_place *operands; /* the inputs, then the outputs */
    const ambi_primitive *primitive;
    void *attributes;

    int target;
    ambi_dim turn, limit;
    ambi_assignment *assignments;
    int assignment_count;

    int released;              /* how many of `releases` are due before it */
    ambi_symbol_list computed; /* before it */
    ambi_symbol_list geometry; /* the symbols in its shapes, strides and attributes */
    uint64_t symbolic_words;   /* of its attributes, by bit */
    size_t attribute_bytes;
    bool writes_cells;
    int repetition; /* its number among the kernels in loops that can be prepared, or -1 */
    ambi_location location;
} ambi_instruction;

typedef struct {
    ambi_dim symbol;
    int port, axis;
    bool is_stride;
} ambi_input_size;

/* See derived.h. Its outputs are adjacent constant buffers. */
typedef struct {
    const ambi_program *body;
    const int *sources; /* a buffer for each input */
    int first_output;
    struct ambi_kept *kept;
} ambi_derivation;

/* How a port's tensor lies in memory: densely, or with strides of its own, which are 0 along the
 * axes whose bits are set too. */
typedef uint32_t ambi_layout;
enum { AMBI_DENSE_LAYOUT = 0, AMBI_STRIDED_LAYOUT = 1 << AMBI_MAX_DIMS };

typedef struct ambi_executable {
    ambi_object object;
    ambi_program *program; /* owned, and shared only with the variants */
    int tested;
    const ambi_layout *layouts;              /* by port */
    struct ambi_executable *_Atomic variant; /* owned: the next plan for other layouts, or NULL */
    ambi_symbols *symbols;                   /* owned */
    ambi_arena memory;
    AMBI_LIST(ambi_instruction) instructions; /* the last one returns */
    AMBI_LIST(ambi_buffer) buffers;           /* the ports' come first */
    AMBI_LIST(ambi_input_size) input_sizes;
    AMBI_LIST(ambi_derivation) derivations;
    ambi_team team; /* a backend's threads, for all kernels to run on; or NULL */
    bool reads_stamps;
    AMBI_LIST(int) releases; /* the temporary cells, in the order that they die */
    bool *is_update;         /* for each output: it is written to a port, not returned */
    int64_t arena_bytes;
    int64_t work; /* roughly, the elements that a run touches */
    int most_operands, most_assignments, most_geometry, repetition_count;
} ambi_executable;

/* Lays out a program that has no pass-through nodes, and takes it over. Callers answer for the
 * first `tested` conditions of its table, and a run tests the others. `layouts` is NULL if all
 * inputs are dense. The result belongs to the scope; it is NULL after an error. */
ambi_executable *ambi_plan(ambi_program *program, int tested, const ambi_layout *layouts);

/* The executable, or a variant that it owns, which reads large strided inputs where they are. */
const ambi_executable *ambi_plan_for(const ambi_executable *executable, ambi_tensor *const *inputs);

/* What an instruction cost in one run. */
typedef struct {
    int64_t count, nanoseconds;
} ambi_tally;

/* Runs on concrete or undetermined tensors that fit the ports, and writes the updates in place.
 * Stores a new tensor for each output, or NULL for an update. Nothing is recorded. If there are
 * `tallies`, it adds to that of each instruction. */
void ambi_execute(const ambi_executable *executable, ambi_tensor *const *inputs,
                  ambi_tensor **outputs, ambi_tally *tallies);
