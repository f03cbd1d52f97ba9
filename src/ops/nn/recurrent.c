/* Recurrent cells, and their loop over time. */
#include <ambi/recurrent.h>

#include "ops/global/layouts.h"
#include "ops/numpy/real.h"
#include "ops/primitives/stacks.h"
#include "tensor/symbols.h"

static const struct {
    const char *name;
    int gates;
} kinds[] = {
    [AMBI_CELL_TANH] = {"RNN", 1},
    [AMBI_CELL_RELU] = {"RNN", 1},
    [AMBI_CELL_GRU] = {"GRU", 3},
    [AMBI_CELL_LSTM] = {"LSTM", 4},
};

typedef struct {
    ambi_cell_kind kind;
    ambi_tensor *weight_ih, *weight_hh;
    ambi_tensor *bias_ih, *bias_hh, *weight_hr; /* each may be NULL */
} weights;

struct ambi_cell {
    ambi_object object;
    weights owned;
};

static void destroy_cell(void *self) {
    const weights *w = &((ambi_cell *)self)->owned;
    ambi_tensor *tensors[] = {w->weight_ih, w->weight_hh, w->bias_ih, w->bias_hh, w->weight_hr};
    for (int i = 0; i < AMBI_COUNT(tensors); i++)
        ambi_release(tensors[i]);
}

ambi_cell *ambi_cell_new(ambi_cell_kind kind, ambi_tensor *weight_ih, ambi_tensor *weight_hh) {
    if (kind < AMBI_CELL_TANH || kind > AMBI_CELL_LSTM || !weight_ih || !weight_hh)
        ambi_fail(AMBI_VALUE_ERROR, "a recurrent cell needs a known kind, weight_ih and weight_hh");
    ambi_cell *cell =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *cell, destroy_cell)) : NULL;
    if (cell)
        cell->owned = (weights){kind, ambi_retain(weight_ih), ambi_retain(weight_hh)};
    return cell;
}

static bool is_usable(const ambi_cell *cell) {
    if (!cell)
        ambi_fail(AMBI_VALUE_ERROR, "the recurrent cell is NULL");
    return cell && ambi_ok();
}

void ambi_cell_set_biases(ambi_cell *cell, ambi_tensor *bias_ih, ambi_tensor *bias_hh) {
    if (!is_usable(cell))
        return;
    AMBI_REPLACE(cell->owned.bias_ih, bias_ih);
    AMBI_REPLACE(cell->owned.bias_hh, bias_hh);
}

void ambi_cell_set_projection(ambi_cell *cell, ambi_tensor *weight_hr) {
    if (is_usable(cell))
        AMBI_REPLACE(cell->owned.weight_hr, weight_hr);
}

/* A call whose operands have been checked, and cast to the type that it computes in. */
typedef struct {
    ambi_scope scope;
    const char *name;
    weights cell;
    ambi_dtype dtype; /* of the results */
    ambi_dim hidden;
    ambi_tensor *x, *state[2];
} recurrence;

static int state_count(const recurrence *r) {
    return r->cell.kind == AMBI_CELL_LSTM ? 2 : 1;
}

static void check_weights(recurrence *r) {
    const weights *cell = &r->cell;
    if (ambi_ndim(cell->weight_ih) != 2 || ambi_ndim(cell->weight_hh) != 2)
        ambi_fail(AMBI_VALUE_ERROR, "%s: the weights must be matrices, not of shapes %s and %s",
                  r->name, AMBI_SHAPE_TEXT(&cell->weight_ih->array),
                  AMBI_SHAPE_TEXT(&cell->weight_hh->array));
    if (cell->weight_hr && cell->kind != AMBI_CELL_LSTM)
        ambi_fail(AMBI_VALUE_ERROR, "%s: only an LSTM takes weight_hr", r->name);
    ambi_dim size = ambi_axis_size(cell->weight_hh, 1);
    r->hidden = cell->weight_hr ? ambi_axis_size(cell->weight_hr, -1) : size;
    ambi_dim rows = ambi_dim_multiply(kinds[cell->kind].gates, r->hidden);
    ambi_require_shape(r->name, "weight_ih", cell->weight_ih,
                       AMBI_DIMS(rows, ambi_axis_size(cell->weight_ih, 1)));
    ambi_require_shape(r->name, "weight_hh", cell->weight_hh, AMBI_DIMS(rows, size));
    ambi_require_shape(r->name, "bias_ih", cell->bias_ih, AMBI_DIMS(rows));
    ambi_require_shape(r->name, "bias_hh", cell->bias_hh, AMBI_DIMS(rows));
    ambi_require_shape(r->name, "weight_hr", cell->weight_hr, AMBI_DIMS(size, r->hidden));
}

static void check_input(const recurrence *r, int ndim) {
    ambi_dim features = ambi_axis_size(r->cell.weight_ih, 1);
    if (ambi_ndim(r->x) != ndim || !ambi_dim_require_equal(ambi_axis_size(r->x, -1), features))
        ambi_fail(AMBI_VALUE_ERROR, "%s: the input must have shape (%sbatch, %s), not %s", r->name,
                  ndim == 3 ? "time, " : "", AMBI_DIM_TEXT(features),
                  AMBI_SHAPE_TEXT(&r->x->array));
}

static void cast_operands(recurrence *r) {
    weights *cell = &r->cell;
    ambi_tensor **places[] = {&r->x,          &cell->weight_ih, &cell->weight_hh, &cell->bias_ih,
                              &cell->bias_hh, &cell->weight_hr, &r->state[0],     &r->state[1]};
    ambi_tensor *given[AMBI_COUNT(places)];
    for (int i = 0; i < AMBI_COUNT(places); i++)
        given[i] = *places[i];
    r->dtype = ambi_inexact_type(ambi_result_type(given, AMBI_COUNT(given)));
    ambi_require_kind(r->name, r->dtype, AMBI_REAL);
    for (int i = 0; i < AMBI_COUNT(places); i++)
        if (given[i])
            *places[i] = ambi_astype(given[i], ambi_dtypes[r->dtype].lane);
}

/* Opens the call's scope. `ndim` is the rank that `x` must have. */
static bool begin(recurrence *r, const ambi_cell *cell, ambi_tensor *x, int ndim,
                  ambi_tensor *const *state) {
    *r = (recurrence){.scope = ambi_scope_open(), .x = x};
    if (cell) /* even after an error, its kind tells how many states to store */
        r->cell = cell->owned;
    if (!is_usable(cell))
        return false;
    r->name = kinds[r->cell.kind].name;
    for (int i = 0; i < state_count(r); i++)
        r->state[i] = state[i];
    check_weights(r);
    check_input(r, ndim);
    cast_operands(r);
    for (int i = 0; i < state_count(r); i++) {
        ambi_dims shape =
            AMBI_DIMS(ambi_axis_size(x, -2), i ? r->hidden : ambi_axis_size(r->cell.weight_hh, 1));
        ambi_require_shape(r->name, i ? "c" : "h", r->state[i], shape);
        if (!r->state[i])
            r->state[i] = ambi_zeros_along(r->x, ambi_ndim(r->x) - 2, shape);
    }
    return ambi_ok();
}

/* Closes the scope, stores the state, and returns `output`, which may be NULL. */
static ambi_tensor *end(const recurrence *r, ambi_tensor *output, ambi_tensor **state) {
    ambi_tensor *results[] = {output, r->state[0], r->state[1]};
    int first = output ? 0 : 1, states = state_count(r);
    for (int i = first; i <= states; i++)
        results[i] = ambi_ok() ? ambi_astype(results[i], r->dtype) : ambi_poison();
    ambi_scope_return_many(r->scope, results + first, 1 + states - first);
    for (int i = 0; i < states; i++)
        state[i] = results[1 + i];
    return results[0];
}

/* The part of the gates that does not depend on the state, for any number of steps at once. A GRU
 * scales part of bias_hh by a gate, and so must add it step by step. */
static ambi_tensor *drive_of(const weights *cell, ambi_tensor *x) {
    ambi_tensor *bias = cell->bias_ih;
    if (cell->bias_hh && cell->kind != AMBI_CELL_GRU)
        bias = bias ? ambi_add(bias, cell->bias_hh) : cell->bias_hh;
    return ambi_linear(x, cell->weight_ih, bias);
}

static ambi_tensor *gate(const recurrence *r, ambi_tensor *gates, int index) {
    return ambi_slice(gates, -1, ambi_dim_multiply(index, r->hidden), r->hidden, 1);
}

static void advance_gru(const recurrence *r, ambi_tensor *drive, ambi_tensor **state) {
    ambi_tensor *echo = ambi_linear(state[0], r->cell.weight_hh, r->cell.bias_hh);
    ambi_tensor *reset = ambi_sigmoid(ambi_add(gate(r, drive, 0), gate(r, echo, 0)));
    ambi_tensor *keep = ambi_sigmoid(ambi_add(gate(r, drive, 1), gate(r, echo, 1)));
    ambi_tensor *fresh =
        ambi_tanh(ambi_add(gate(r, drive, 2), ambi_multiply(reset, gate(r, echo, 2))));
    state[0] = ambi_add(fresh, ambi_multiply(keep, ambi_subtract(state[0], fresh)));
}

static void advance_lstm(const recurrence *r, ambi_tensor *gates, ambi_tensor **state) {
    ambi_tensor *admit = ambi_sigmoid(gate(r, gates, 0));
    ambi_tensor *keep = ambi_sigmoid(gate(r, gates, 1));
    ambi_tensor *fresh = ambi_tanh(gate(r, gates, 2));
    ambi_tensor *show = ambi_sigmoid(gate(r, gates, 3));
    state[1] = ambi_add(ambi_multiply(keep, state[1]), ambi_multiply(admit, fresh));
    state[0] = ambi_multiply(show, ambi_tanh(state[1]));
    if (r->cell.weight_hr)
        state[0] = ambi_linear(state[0], r->cell.weight_hr, NULL);
}

static void advance(const recurrence *r, ambi_tensor *drive, ambi_tensor **state) {
    if (r->cell.kind == AMBI_CELL_GRU) {
        advance_gru(r, drive, state);
        return;
    }
    ambi_tensor *gates = ambi_add(ambi_linear(state[0], r->cell.weight_hh, NULL), drive);
    if (r->cell.kind == AMBI_CELL_LSTM)
        advance_lstm(r, gates, state);
    else
        state[0] = r->cell.kind == AMBI_CELL_RELU ? ambi_relu(gates) : ambi_tanh(gates);
}

void ambi_cell_step(const ambi_cell *cell, ambi_tensor *x, ambi_tensor **state) {
    recurrence r;
    if (begin(&r, cell, x, 2, state))
        advance(&r, drive_of(&r.cell, r.x), r.state);
    end(&r, NULL, state);
}

/* Sequences */

typedef struct {
    recurrence *r;
    ambi_dim time;
    bool reverse;
    ambi_tensor *drive;    /* [time, batch, gates * hidden] */
    ambi_tensor *active;   /* [time, batch, 1], or NULL if every sequence is whole */
    ambi_tensor **outputs; /* owned; NULL if the loop carries them, after the state */
} scan;

static void take_turn(void *context, ambi_dim turn, ambi_tensor **carried) {
    const scan *s = context;
    int states = state_count(s->r);
    ambi_dim now = s->reverse ? ambi_dim_subtract(ambi_dim_subtract(s->time, 1), turn) : turn;
    ambi_tensor *next[] = {carried[0], carried[states - 1]};
    advance(s->r, ambi_slice_at(s->drive, 0, now), next);
    ambi_tensor *active = s->active ? ambi_slice_at(s->active, 0, now) : NULL;
    for (int i = 0; i < states; i++)
        carried[i] = active ? ambi_where(active, next[i], carried[i]) : next[i];
    if (s->outputs)
        s->outputs[turn] = ambi_retain(carried[0]);
    else
        carried[states] =
            ambi_append_rows(carried[states], ambi_expand_dims(carried[0], AMBI_DIMS(0)));
}

/* Gives h after each turn. A program appends in place. Eagerly each append would copy all the rows
 * before it, so they are stacked at the end. */
static ambi_tensor *run_loop(scan *s) {
    recurrence *r = s->r;
    ambi_tensor *h = r->state[0], *carried[] = {h, r->state[1], NULL};
    int states = state_count(r);
    bool appends = ambi_is_tracing() || s->time == 0;
    if (!appends && s->time > INT32_MAX)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: the sequence is too long", r->name);
    if (appends)
        carried[states] =
            ambi_zeros(AMBI_DIMS(0, ambi_axis_size(h, 0), ambi_axis_size(h, 1)), ambi_dtype_of(h));
    else if (!(s->outputs = AMBI_TEMPORARY(ambi_tensor *, s->time)))
        return ambi_poison();
    ambi_for(s->time, take_turn, s, carried, states + appends);
    for (int i = 0; i < states; i++)
        r->state[i] = carried[i];
    if (appends)
        return ambi_copy(ambi_slice(carried[states], 0, 0, s->time, 1));
    ambi_tensor *outputs = ambi_ok() ? ambi_stack(s->outputs, (int)s->time, 0) : ambi_poison();
    for (ambi_dim turn = 0; turn < s->time; turn++)
        ambi_release(s->outputs[turn]);
    return outputs;
}

static ambi_tensor *active_steps(const recurrence *r, ambi_tensor *lengths) {
    ambi_dim time = ambi_axis_size(r->x, 0);
    ambi_require_shape(r->name, "lengths", lengths, AMBI_DIMS(ambi_axis_size(r->x, 1)));
    if (!ambi_is_kind(ambi_dtype_of(lengths), AMBI_INTEGER))
        ambi_fail(AMBI_TYPE_ERROR, "%s: lengths must be integers, not %s", r->name,
                  ambi_dtype_name(ambi_dtype_of(lengths)));
    lengths = ambi_astype(lengths, AMBI_INT64);
    ambi_tensor *wrong = ambi_logical_or(ambi_less(lengths, ambi_integer(0)),
                                         ambi_less(ambi_dim_scalar(time), lengths));
    ambi_dim faults = ambi_to_dim(ambi_sum(wrong, AMBI_ALL_AXES, AMBI_INT64, false));
    ambi_condition none = {faults, 0, true, AMBI_VALUE_ERROR,
                           "the lengths must be between 0 and the number of steps"};
    if (!ambi_dim_require(none))
        ambi_condition_fail(none);
    return ambi_less(ambi_expand_dims(ambi_iota(time), AMBI_DIMS(1, 2)),
                     ambi_expand_dims(lengths, AMBI_DIMS(1)));
}

/* Zeros, rather than a product with them, so that a NaN in the padding reaches no gradient. */
static ambi_tensor *without_padding(const scan *s, ambi_tensor *x) {
    return s->active ? ambi_where(s->active, x, ambi_scalar(0)) : x;
}

ambi_tensor *ambi_cell_scan(const ambi_cell *cell, ambi_tensor *x, ambi_tensor *lengths,
                            bool reverse, ambi_tensor **state) {
    recurrence r;
    if (!begin(&r, cell, x, 3, state))
        return end(&r, ambi_poison(), state);
    scan s = {&r, ambi_axis_size(x, 0), reverse};
    s.active = lengths ? active_steps(&r, lengths) : NULL;
    s.drive = drive_of(&r.cell, without_padding(&s, r.x));
    ambi_tensor *outputs = run_loop(&s);
    if (reverse)
        outputs = ambi_copy(ambi_flip(outputs, AMBI_DIMS(0)));
    return end(&r, without_padding(&s, outputs), state);
}
