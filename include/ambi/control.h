/* Branches and loops that depend on tensors' values.
 *
 * Eagerly these are plain `if` and `while`. In a trace they become part of the program, with their
 * gradients, writes and random draws. There a callback runs on lazy tensors, whichever way the
 * program will go, and may run more than once; so it must act on tensors alone. It runs in a scope
 * of its own. A tensor that it makes can leave only as a result.
 *
 * Results of the two branches, and a carried tensor from turn to turn, keep their dtype and rank.
 * Their sizes may differ. A result may be a copy of the tensor that it stands for, so a write that
 * could tell the two apart is refused. */
#ifndef AMBI_CONTROL_H
#define AMBI_CONTROL_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* Stores the results of a branch. */
typedef void (*ambi_branch)(void *context, ambi_tensor **results);

/* Runs one of the branches, and stores its results. `predicate` has one element. */
void ambi_cond(ambi_tensor *predicate, ambi_branch on_true, ambi_branch on_false, void *context,
               ambi_tensor **results, int count);

/* Gives a tensor of one element: whether to make another turn. */
typedef ambi_tensor *(*ambi_turn_test)(void *context, ambi_tensor *const *carried);

/* Replaces the items of `carried` with those for the next turn. Turns count from 0. */
typedef void (*ambi_turn_body)(void *context, ambi_dim turn, ambi_tensor **carried);

/* Runs `body` while `test` holds. `carried` holds the first values, and receives the last. */
void ambi_while(ambi_turn_test test, ambi_turn_body body, void *context, ambi_tensor **carried,
                int count);

/* The same for a number of turns, which may be a symbol. A negative number is none. */
void ambi_for(ambi_dim turns, ambi_turn_body body, void *context, ambi_tensor **carried, int count);

/* The value of an integer tensor of one element, as a size. In a trace it is a symbol. */
ambi_dim ambi_to_dim(ambi_tensor *x);

/* Effects, which a program has at each run, in their order. In `text`, {0} stands for the elements
 * of the first tensor, and so on, and {{ for a brace. */

/* Writes to standard output. */
void ambi_show(const char *text, ambi_tensor *const *tensors, int count);

/* Fails unless `condition`, of one element, is true. `status` is at most AMBI_CALLBACK_ERROR. */
void ambi_assert(ambi_tensor *condition, ambi_status status, const char *text,
                 ambi_tensor *const *tensors, int count);

AMBI_END_API
#endif
