/* The compiler's passes. Each returns a new program, which belongs to the scope and has passed the
 * verifier, or NULL after an error; given NULL, it returns NULL. Ports and outputs keep their
 * positions. */
#pragma once

#include "dispatch/extract.h"
#include "runtime/executable.h"

/* Removes copies, gradient markers, needless views, repeated and dead nodes, folds constants, and
 * cancels transpositions. Partitions that have no runner are inlined. No value changes, but the
 * result is for running, not differentiating. */
ambi_program *ambi_simplify(const ambi_program *program);

/* The part of that which keeps every gradient, even of one output by another: it removes copies,
 * needless views and dead nodes, folds constants, and cancels transpositions. */
ambi_program *ambi_tidy(const ambi_program *program);

/* Computes cheap, large values again instead of keeping them through a long wait. It may give the
 * program as it is. Simplifying would undo it. */
const ambi_program *ambi_recompute(const ambi_program *program);

/* Turns runs of elementwise nodes, with the row reductions among them or the product or convolution
 * before them, into generated loops. Without a C compiler it returns the program as it is. */
ambi_program *ambi_fuse(ambi_program *program);

/* The program's executable, made on first use and kept with it. */
const ambi_executable *ambi_compile(ambi_program *program);
