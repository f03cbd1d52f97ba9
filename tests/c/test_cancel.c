/* Stopping runs: from another thread, after a time, and never between two writes. */
#include <ambi/ambi.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "check.h"
#include "ops/primitives/effects.h"

static ambi_tensor *is_positive(void *context, ambi_tensor *const *carried) {
    (void)context;
    return ambi_greater(carried[0], ambi_scalar(0));
}

static void lower(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context, (void)turn;
    carried[0] = ambi_subtract(carried[0], ambi_scalar(1));
}

/* It never ends for infinity. */
static ambi_tensor *count_down(ambi_tensor *x) {
    ambi_while(is_positive, lower, NULL, &x, 1);
    return x;
}

static ambi_tensor *number(double value) {
    return ambi_full(AMBI_NO_DIMS, ambi_scalar(value), AMBI_FLOAT32);
}

static void keep_context(void *context) {
    (void)context;
}

static void whenever_reached(void (*run)(void *, ambi_tensor *const *, int), void *context) {
    ambi_apply_effect(AMBI_OK, "", &(ambi_effect_handler){run, keep_context, context}, NULL, 0);
}

static ambi_tensor *call(ambi_program *program, double value) {
    ambi_tensor *x = number(value), *y;
    ambi_program_call(program, &x, 1, &y, 1);
    return y;
}

typedef struct {
    ambi_program *program;
    ambi_cancellation *stop;
    _Atomic int started;
} service;

static void note_start(void *context, ambi_tensor *const *tensors, int count) {
    (void)tensors, (void)count;
    ((service *)context)->started++;
}

static void *run_for_ever(void *context) {
    const service *s = context;
    ambi_scope scope = ambi_scope_open();
    ambi_watch_cancellation(s->stop);
    call(s->program, INFINITY);
    bool cancelled = ambi_take_error(NULL) == AMBI_CANCELLED_ERROR;
    ambi_scope_close(scope);
    return cancelled && ambi_item(call(s->program, 2.5)) == -0.5 ? context : NULL;
}

static void another_thread_stops_those_that_watch(void) {
    service s = {.stop = ambi_cancellation_new()};
    ambi_trace_begin();
    whenever_reached(note_start, &s);
    ambi_tensor *y = count_down(ambi_trace_input("x", AMBI_NO_DIMS, AMBI_FLOAT32));
    s.program = ambi_trace_end(&y, 1);
    CHECK(ambi_item(call(s.program, 3)) == 0);
    s.started = 0;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, run_for_ever, &s);
    while (s.started < 2)
        sched_yield();
    ambi_cancel(s.stop);
    CHECK(ambi_item(call(s.program, 3)) == 0);
    for (int i = 0; i < 2; i++) {
        void *outcome = NULL;
        pthread_join(threads[i], &outcome);
        CHECK(outcome);
    }
}

static void time_runs_out_for_an_eager_loop(void) {
    ambi_cancellation *inner = ambi_cancellation_new(), *outer = ambi_cancellation_new();
    ambi_cancel_after(inner, INFINITY);
    ambi_cancel_after(outer, 1000);
    ambi_scope scope = ambi_scope_open();
    ambi_watch_cancellation(outer);
    ambi_watch_cancellation(inner);
    CHECK(ambi_item(count_down(number(3))) == 0);
    ambi_cancel_after(outer, 0.01);
    ambi_cancel_after(outer, 1e8);
    count_down(number(INFINITY));
    CHECK_ERROR(AMBI_CANCELLED_ERROR, "its time was up");
    ambi_scope_close(scope);
    CHECK(ambi_item(count_down(number(3))) == 0);
    ambi_cancel_after(outer, NAN);
    CHECK_ERROR(AMBI_VALUE_ERROR, "NaN");
    ambi_watch_cancellation(NULL);
    CHECK_ERROR(AMBI_VALUE_ERROR, "NULL");
}

static void cancel_now(void *stop, ambi_tensor *const *tensors, int count) {
    (void)tensors, (void)count;
    ambi_cancel(stop);
}

static void a_cancelled_call_writes_nothing(void) {
    ambi_tensor *first = number(1), *second = ambi_ones(AMBI_DIMS(3), AMBI_FLOAT32);
    ambi_cancellation *stop = ambi_cancellation_new();
    ambi_trace_begin();
    ambi_tensor *x = ambi_trace_input("x", AMBI_NO_DIMS, AMBI_FLOAT32);
    ambi_assign(first, ambi_add(first, x));
    whenever_reached(cancel_now, stop);
    ambi_assign(second, ambi_add(second, x));
    ambi_program *program = ambi_trace_end(&x, 1);
    ambi_scope scope = ambi_scope_open();
    ambi_watch_cancellation(stop);
    call(program, 5);
    CHECK_ERROR(AMBI_CANCELLED_ERROR, "cancelled");
    ambi_scope_close(scope);
    CHECK(ambi_item(first) == 1 && ambi_item(ambi_max(second, AMBI_ALL_AXES, false)) == 1);
    call(program, 5);
    CHECK(ambi_item(first) == 6 && ambi_item(ambi_max(second, AMBI_ALL_AXES, false)) == 6);
}

static void lower_variable(void *variable, ambi_dim turn, ambi_tensor **carried) {
    lower(NULL, turn, carried);
    ambi_assign(variable, ambi_subtract(variable, ambi_scalar(1)));
}

static void nor_does_one_that_writes_in_its_loop(void) {
    ambi_tensor *variable = ambi_zeros(AMBI_DIMS(5), AMBI_FLOAT32);
    ambi_trace_begin();
    ambi_tensor *x = ambi_trace_input("x", AMBI_NO_DIMS, AMBI_FLOAT32);
    ambi_while(is_positive, lower_variable, variable, &x, 1);
    ambi_program *program = ambi_trace_end(&x, 1);
    call(program, 3);
    ambi_cancellation *stop = ambi_cancellation_new();
    ambi_cancel_after(stop, 0.02);
    ambi_watch_cancellation(stop);
    call(program, INFINITY);
    CHECK_ERROR(AMBI_CANCELLED_ERROR, "its time was up");
    CHECK(ambi_item(ambi_min(variable, AMBI_ALL_AXES, false)) == -3);
}

enum { VARIABLES = 12 };

/* Wherever the time runs out, either every variable is written or none is. */
static void writes_are_all_or_none(void) {
    ambi_tensor *variables[VARIABLES];
    for (int i = 0; i < VARIABLES; i++)
        variables[i] = ambi_zeros(AMBI_DIMS(20000 + i), AMBI_FLOAT32);
    ambi_trace_begin();
    ambi_tensor *x = ambi_trace_input("x", AMBI_NO_DIMS, AMBI_FLOAT32);
    for (int i = 0; i < VARIABLES; i++)
        ambi_assign(variables[i], ambi_add(variables[i], x));
    ambi_program *program = ambi_trace_end(&x, 1);
    call(program, 0);
    for (int trial = 0, finished = 0; trial < 8; trial++) {
        ambi_scope scope = ambi_scope_open();
        ambi_cancellation *stop = ambi_cancellation_new();
        ambi_cancel_after(stop, 0.001);
        ambi_watch_cancellation(stop);
        while (call(program, 1), !ambi_failed())
            finished++;
        CHECK_ERROR(AMBI_CANCELLED_ERROR, "its time was up");
        for (int i = 0; i < VARIABLES; i++)
            CHECK(ambi_item(ambi_max(variables[i], AMBI_ALL_AXES, false)) == finished);
        ambi_scope_close(scope);
    }
}

int main(void) {
    RUN(another_thread_stops_those_that_watch);
    RUN(time_runs_out_for_an_eager_loop);
    RUN(a_cancelled_call_writes_nothing);
    RUN(nor_does_one_that_writes_in_its_loop);
    RUN(writes_are_all_or_none);
    return FINISH();
}
