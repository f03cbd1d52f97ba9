/* Recurrent cells and layers, with the equations and the order of gates of torch.nn.
 *
 * `state` holds h, and for an LSTM then c. Each is [batch, size], or NULL for zeros, and is
 * replaced by the new one; a NULL cell makes h poison. Inputs are real. Half types compute in
 * float32 and round once. */
#ifndef AMBI_RECURRENT_H
#define AMBI_RECURRENT_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* A plain cell with one of two activations, or a gated one. */
typedef enum { AMBI_CELL_TANH, AMBI_CELL_RELU, AMBI_CELL_GRU, AMBI_CELL_LSTM } ambi_cell_kind;

/* An object (base.h) that holds its weights. */
typedef struct ambi_cell ambi_cell;

/* A cell with no biases, which belongs to the scope; or NULL after an error, which every function
 * accepts until the error is taken. `weight_ih` is [gates * hidden, features], and `weight_hh` is
 * [gates * hidden, size of h]. A GRU has three gates, an LSTM four, and the others one. Shapes are
 * checked when the cell is used. */
ambi_cell *ambi_cell_new(ambi_cell_kind kind, ambi_tensor *weight_ih, ambi_tensor *weight_hh);

/* Each is [gates * hidden], or NULL for none. */
void ambi_cell_set_biases(ambi_cell *cell, ambi_tensor *bias_ih, ambi_tensor *bias_hh);

/* Makes an LSTM project h with `weight_hr`, which is [size of h, hidden], or NULL for none. */
void ambi_cell_set_projection(ambi_cell *cell, ambi_tensor *weight_hr);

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
