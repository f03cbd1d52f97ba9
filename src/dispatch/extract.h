/* Making one program from another by replaying it. Each function gives a new program, which belongs
 * to the scope and has passed the verifier, or NULL after an error. */
#pragma once

#include "dispatch/replay.h"

/* Replays the live nodes through `rewrite`. Ports and outputs keep their positions. Given NULL, it
 * returns NULL. */
ambi_program *ambi_rewrite(const ambi_program *program, ambi_rewriter rewrite, void *context);

/* The same for a plan whose inputs and outputs are those of its program. */
ambi_program *ambi_rewrite_plan(const ambi_replay_plan *plan);

/* Replays a plan as a program with the same symbols, whose ports are all plain arguments. */
ambi_program *ambi_extract(const ambi_replay_plan *plan);

/* Sizes that the plans use, and that are neither a size of an input nor defined by a node. They are
 * free symbols of the one program that the plans are of. The array belongs to the scope. */
typedef struct {
    ambi_dim *at;
    int count;
} ambi_size_list;

ambi_size_list ambi_missing_sizes(const ambi_replay_plan *plans, int count);

/* Replays a plan as a closed program, which has only the symbols that it needs. Its ports are plain
 * arguments: the plan's inputs, then a carrier for each of `missing`. */
ambi_program *ambi_close(const ambi_replay_plan *plan, ambi_size_list missing);

/* A closed program without its effects; itself if it has none. It is kept with the program. */
ambi_program *ambi_without_effects(ambi_program *program);
