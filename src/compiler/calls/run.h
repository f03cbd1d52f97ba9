/* Running a program's block on tensors, local or global. */
#pragma once

#include "runtime/executable.h"

/* The program that this rank runs for these inputs: `program` itself, or what it is lowered to for
 * their layouts. That is made on first use, and kept with it. NULL after an error. */
ambi_program *ambi_program_for(ambi_program *program, ambi_tensor *const *inputs);

/* As ambi_execute. `tallies` is NULL, or is for the executable of ambi_program_for. */
void ambi_run(ambi_program *program, ambi_tensor *const *inputs, ambi_tensor **outputs,
              ambi_tally *tallies);
