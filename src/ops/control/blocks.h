/* Building `cond` and `while` nodes in the current trace, step by step.
 *
 * This is <ambi/control.h> for a caller that cannot hand over callbacks, such as a converter that
 * must merge its language's own state too. Between entering a block and leaving it, operations go
 * to that block. What they write to older tensors and to gradients is merged without being asked.
 *
 * Both builders are objects that belong to the scope, and are NULL after an error; every function
 * takes NULL. Each enter or begin needs its leave, end or abandon, even after an error.
 *
 * The tensors of a pair have one dtype and one rank. A NULL stands for a value that is never read.
 * A result is weak if the tensors that it stands for are. */
#pragma once

#include <ambi/control.h>

/* Whether the only element of `x` is not zero, as a 0-d bool with no history. */
ambi_tensor *ambi_truth(ambi_tensor *x);

typedef struct ambi_branches ambi_branches;

ambi_branches *ambi_branches_new(ambi_tensor *predicate);

/* A side may be entered again, for example to cast what it gave. */
void ambi_branches_enter(ambi_branches *branches, bool side);
void ambi_branches_leave(ambi_branches *branches);

/* Appends the node. A pair that is one tensor twice, or an older one and NULL, gives that tensor.
 */
void ambi_branches_merge(ambi_branches *branches, ambi_tensor *const *on_true,
                         ambi_tensor *const *on_false, int count, ambi_tensor **results);

/* A loop is traced in tries. Each learns what the body rebinds, writes, resizes or gives a history,
 * until one finds what it assumed:
 *
 *     do {
 *         turn = ambi_loop_begin(loop, carried);
 *         ... compute `go` and `next` from `carried` ...
 *     } while (!ambi_loop_end(loop, go, next, results));
 *
 * A tensor that the body hands on as it got it is itself in `carried` and in `results`. */
typedef struct ambi_loop_builder ambi_loop_builder;

#define AMBI_NO_LIMIT AMBI_DIM_LIMIT

/* A loop of at most `limit` turns, which begins if `go` is true. A NULL `go` is true. */
ambi_loop_builder *ambi_loop_new(ambi_dim limit, ambi_tensor *go, ambi_tensor *const *initial,
                                 int count);

/* Begins a try. Stores the tensors that a turn begins with, and returns the turn's number. */
ambi_dim ambi_loop_begin(ambi_loop_builder *loop, ambi_tensor **carried);

/* Ends a try; `go` says whether to make another turn. Returns false if another try is needed, and
 * true once the node is appended, or after an error. */
bool ambi_loop_end(ambi_loop_builder *loop, ambi_tensor *go, ambi_tensor *const *next,
                   ambi_tensor **results);

/* Ends a try, and undoes what it did. What it wrote to older tensors is remembered. */
void ambi_loop_abandon(ambi_loop_builder *loop);

/* Between tries, replaces the carried tensors with others, which the body is taken to rebind.
 * `seen[i]`, unless NULL, is what an abandoned try gave for one; it saves tries. */
void ambi_loop_carry(ambi_loop_builder *loop, ambi_tensor *const *initial, ambi_tensor *const *seen,
                     int count);

/* How many turns were made, once the node is appended. */
ambi_dim ambi_loop_turns(const ambi_loop_builder *loop);
