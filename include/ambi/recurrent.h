/* Recurrent cells and layers, with the equations and the order of gates of torch.nn.
 *
 * `state` holds h, and for an LSTM then c. Each is [batch, size], or NULL for zeros, and is
 * replaced by the new one. Inputs are real. Half types compute in float32 and round once. */
#ifndef AMBI_RECURRENT_H
#define AMBI_RECURRENT_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

typedef enum { AMBI_CELL_TANH, AMBI_CELL_RELU, AMBI_CELL_GRU, AMBI_CELL_LSTM } ambi_cell_kind;

/* A GRU has three gates, an LSTM four, and the others one. The last three tensors may be NULL. */
typedef struct {
    ambi_cell_kind kind;
    ambi_tensor *weight_ih;         /* [gates * hidden, features] */
    ambi_tensor *weight_hh;         /* [gates * hidden, size of h] */
    ambi_tensor *bias_ih, *bias_hh; /* [gates * hidden] */
    ambi_tensor *weight_hr;         /* [size of h, hidden], with which an LSTM projects h */
} ambi_cell;

/* One step on `x`, which is [batch, features]. */
void ambi_cell_step(const ambi_cell *cell, ambi_tensor *x, ambi_tensor **state);

/* Steps through `x`, which is [time, batch, features], and gives h at each time. In a trace it is
 * one loop, so the time may be a symbol.
 *
 * `lengths` is NULL, or holds an integer from 0 to the time for each sequence. What lies beyond a
 * length is not read, leaves the state as it is, and gives zeros. */
ambi_tensor *ambi_cell_scan(const ambi_cell *cell, ambi_tensor *x, ambi_tensor *lengths,
                            bool reverse, ambi_tensor **state);

AMBI_END_API
#endif
