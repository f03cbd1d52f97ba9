/* Differentiating a call of a program, which is one node on the tape.
 *
 * The program and its backward pass are traced and simplified together, then cut into a forward
 * program, which also returns what the backward one reads, and that backward program. The program
 * is replayed on the tape instead for a higher derivative, for a gradient rule of the user's, and
 * for the gradient of one of its own outputs. */
#pragma once

#include "ir/program.h"

/* Runs the block on concrete tensors and records it. Every output is a new tensor, updates too. */
void ambi_run_recorded(ambi_program *program, ambi_tensor *const *inputs, ambi_tensor **outputs);
