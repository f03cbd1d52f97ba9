/* Recurrent cells through the public headers, eagerly and in programs. */
#include <ambi/ambi.h>
#include <math.h>

#include "check.h"

static ambi_tensor *filled(ambi_dims shape, double value) {
    return ambi_full(shape, ambi_scalar(value), AMBI_FLOAT64);
}

static bool is_close(ambi_tensor *x, const double *expected, int count) {
    double actual[8] = {0};
    bool close = ambi_element_count(x) == count;
    if (close)
        ambi_to_data(x, actual, AMBI_FLOAT64);
    for (int i = 0; i < count; i++)
        close &= fabs(actual[i] - expected[i]) < 1e-12;
    return close;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

/* With one feature and one hidden unit, and the same weights for every gate. */
static ambi_cell *uniform_cell(ambi_cell_kind kind, ambi_dim gates) {
    ambi_scope scope = ambi_scope_open();
    ambi_cell *cell =
        ambi_cell_new(kind, filled(AMBI_DIMS(gates, 1), 0.5), filled(AMBI_DIMS(gates, 1), 0.25));
    ambi_cell_set_biases(cell, filled(AMBI_DIMS(gates), 0.125), filled(AMBI_DIMS(gates), -0.5));
    ambi_retain(cell);
    ambi_scope_close(scope);
    return cell;
}

static void test_a_step_follows_the_equations(void) {
    double x = 2, h = 3, c = -1, drive = 0.5 * x + 0.125, echo = 0.25 * h - 0.5;
    double gate = sigmoid(drive + echo), next_c = gate * c + gate * tanh(drive + echo);
    const struct {
        ambi_cell_kind kind;
        int gates;
        double h, c;
    } cases[] = {
        {AMBI_CELL_TANH, 1, tanh(drive + echo), c},
        {AMBI_CELL_RELU, 1, drive + echo, c},
        {AMBI_CELL_GRU, 3, (1 - gate) * tanh(drive + gate * echo) + gate * h, c},
        {AMBI_CELL_LSTM, 4, 7 * gate * tanh(next_c), next_c},
    };
    for (int i = 0; i < 4; i++) {
        ambi_cell *cell = uniform_cell(cases[i].kind, cases[i].gates);
        if (cases[i].kind == AMBI_CELL_LSTM)
            ambi_cell_set_projection(cell, filled(AMBI_DIMS(1, 1), 7));
        ambi_tensor *state[] = {filled(AMBI_DIMS(1, 1), h), filled(AMBI_DIMS(1, 1), c)};
        ambi_cell_step(cell, filled(AMBI_DIMS(1, 1), x), state);
        CHECK(is_close(state[0], &cases[i].h, 1) && is_close(state[1], &cases[i].c, 1));
        ambi_release(cell);
    }
}

/* Each h is the sum of the inputs so far. */
static void sum_backwards(ambi_tensor *x, ambi_tensor *lengths, ambi_tensor **results) {
    ambi_tensor *one = filled(AMBI_DIMS(1, 1), 1);
    results[1] = NULL;
    results[0] =
        ambi_cell_scan(ambi_cell_new(AMBI_CELL_RELU, one, one), x, lengths, true, &results[1]);
}

static void test_a_scan_and_its_gradient_are_the_same_in_a_program(void) {
    ambi_tensor *x = ambi_reshape(ambi_arange(1, 7, 1, AMBI_FLOAT64), AMBI_DIMS(3, 2, 1));
    ambi_tensor *lengths = ambi_from_data((int64_t[]){3, 2}, AMBI_DIMS(2), AMBI_INT64);
    ambi_tensor *results[2];
    ambi_set_grad_req(x, AMBI_GRAD_WRITE);
    ambi_trace_begin();
    ambi_dims shape = AMBI_DIMS(ambi_trace_symbol("time"), 2, 1);
    sum_backwards(ambi_trace_input_like("x", shape, x), lengths, results);
    ambi_program *program = ambi_trace_end(results, 2);
    for (int traced = 0; traced < 2; traced++) {
        if (traced)
            ambi_program_call(program, &x, 1, results, 2);
        else
            sum_backwards(x, lengths, results);
        ambi_backward(results[0], NULL, 0);
        CHECK(is_close(results[0], (double[]){9, 6, 8, 4, 5, 0}, 6));
        CHECK(is_close(results[1], (double[]){9, 6}, 2));
        CHECK(is_close(ambi_get_grad(x), (double[]){1, 1, 2, 2, 3, 0}, 6));
    }
}

static void test_mistakes_are_errors(void) {
    ambi_tensor *one = filled(AMBI_DIMS(1, 1), 1), *state[2] = {0};
    ambi_cell *cell = ambi_cell_new(AMBI_CELL_GRU, one, NULL);
    ambi_cell_set_biases(cell, one, one);
    ambi_cell_set_projection(cell, one);
    ambi_cell_step(cell, one, state);
    ambi_add(ambi_cell_scan(cell, one, NULL, false, state), state[0]);
    CHECK_ERROR(AMBI_VALUE_ERROR, "needs a known kind, weight_ih and weight_hh");
    ambi_cell_step(cell, one, state);
    CHECK_ERROR(AMBI_VALUE_ERROR, "NULL");

    cell = ambi_cell_new(AMBI_CELL_TANH, one, one);
    ambi_cell_scan(cell, one, NULL, false, (ambi_tensor *[]){NULL});
    CHECK_ERROR(AMBI_VALUE_ERROR, "(time, batch, 1)");
    ambi_cell_set_projection(cell, one);
    ambi_cell_step(cell, one, (ambi_tensor *[]){NULL});
    CHECK_ERROR(AMBI_VALUE_ERROR, "only an LSTM");
}

int main(void) {
    RUN(test_a_step_follows_the_equations);
    RUN(test_a_scan_and_its_gradient_are_the_same_in_a_program);
    RUN(test_mistakes_are_errors);
    return FINISH();
}
