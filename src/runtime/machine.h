/* One run of an executable's instructions. The machine knows memory and sizes, not tensors. */
#pragma once

#include "kernels/routine.h"
#include "runtime/executable.h"

/* A kernel in a loop. It is prepared once it has run twice with the same geometry. */
typedef struct {
    ambi_routine *routine;
    int launches; /* with this geometry, up to 2 */
} ambi_repetition;

typedef struct {
    const ambi_executable *executable;
    ambi_tally *tallies; /* or NULL */
    int64_t *sizes;      /* by symbol */
    char **data;         /* by buffer */
    int64_t *capacities; /* by buffer: the bytes that a cell has allocated */
    int64_t *stamps;     /* by buffer and then for one instruction, if a kernel reads them */
    int released;
    ambi_repetition *repetitions;
    int64_t *geometries; /* the symbols' values that each repetition last saw */

    /* Room for one instruction: */
    char **addresses;
    ambi_array *arrays;
    int64_t *dims, *assigned;
} ambi_machine;

/* Its arrays belong to the scope. False after an error. */
bool ambi_machine_open(ambi_machine *machine, const ambi_executable *executable);

/* Given the sizes of the inputs, and the data of all buffers but the cells. */
void ambi_machine_run(ambi_machine *machine);

/* Frees the routines, and each cell that has a capacity. */
void ambi_machine_close(ambi_machine *machine);
