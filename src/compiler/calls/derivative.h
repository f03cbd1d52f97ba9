/* Differentiating a call of a program, which is one node on the tape.
 *
 * It runs a forward program, which also returns what the backward one reads, and later that
 * backward program (adjoint.h). For a higher derivative, a program with control flow has a backward
 * program that is recorded in its turn. The program is replayed on the tape instead for other
 * higher derivatives, for a gradient rule of the user's, and for the gradient of one of its own
 * outputs. */
#pragma once

#include "ir/program.h"

/* Runs the block on concrete tensors and records it. Every output is a new tensor, updates too. */
void ambi_run_recorded(ambi_program *program, ambi_tensor *const *inputs, ambi_tensor **outputs);
