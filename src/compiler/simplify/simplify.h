/* The passes that make a program smaller and change no value. */
#pragma once

#include "ir/program.h"

/* Removes copies, gradient markers, needless views, repeated and dead nodes, folds constants, and
 * cancels transpositions. Partitions that have no runner are inlined. The result is for running,
 * not differentiating. */
ambi_program *ambi_simplify(const ambi_program *program);

/* The part of that which keeps every gradient, even of one output by another: it removes copies,
 * needless views and dead nodes, folds constants, and cancels transpositions. */
ambi_program *ambi_tidy(const ambi_program *program);
