/* Many threads on one loaded program, from its very first call. */
#include <ambi/ambi.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

enum { THREADS = 6, CALLS = 20, WIDTH = 32 };

static ambi_tensor *weight;
static ambi_program *loaded;
static pthread_barrier_t start;
static double draws[THREADS][CALLS];

static ambi_tensor *is_large(void *context, ambi_tensor *const *carried) {
    (void)context;
    return ambi_greater(ambi_max(carried[0], AMBI_ALL_AXES, false), ambi_scalar(1));
}

static void shrink(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context, (void)turn;
    carried[0] = ambi_multiply(ambi_matmul(carried[0], weight), ambi_scalar(0.5));
}

/* Each turn halves a constant row, exactly. */
static void save_model(const char *path) {
    weight = ambi_full(AMBI_DIMS(WIDTH, WIDTH), ambi_scalar(1.0 / WIDTH), AMBI_FLOAT32);
    ambi_set_grad_req(weight, AMBI_GRAD_ADD);
    ambi_trace_begin();
    ambi_dim batch = ambi_trace_symbol("batch");
    ambi_tensor *results[2] = {ambi_trace_input("x", AMBI_DIMS(batch, WIDTH), AMBI_FLOAT32)};
    results[0] = ambi_matmul(results[0], weight);
    ambi_while(is_large, shrink, NULL, results, 1);
    results[1] = ambi_random(NULL, AMBI_NO_DIMS, AMBI_FLOAT64);
    ambi_program_save(ambi_trace_end(results, 2), path);
}

static void *serve(void *own_draws) {
    int thread = (int)((double(*)[CALLS])own_draws - draws);
    bool right = true;
    ambi_set_recording(false);
    pthread_barrier_wait(&start);
    for (int call = 0; call < CALLS; call++) {
        ambi_scope scope = ambi_scope_open();
        double end = 1 - thread / 16.0;
        ambi_dims shape = AMBI_DIMS(1 + 40 * thread + call, WIDTH);
        ambi_tensor *x = ambi_full(shape, ambi_scalar(ldexp(end, call)), AMBI_FLOAT32), *y[2];
        ambi_program_call(loaded, &x, 1, y, 2);
        ambi_tensor *expected = ambi_full(shape, ambi_scalar(end), AMBI_FLOAT32);
        right &= ambi_item(ambi_array_equal(y[0], expected, false)) == 1;
        draws[thread][call] = ambi_item(y[1]);
        ambi_scope_close(scope);
    }
    return right ? own_draws : NULL;
}

static void call_from_threads(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, serve, &draws[i]);
    for (int i = 0; i < THREADS; i++) {
        void *outcome = NULL;
        pthread_join(threads[i], &outcome);
        CHECK(outcome);
    }
    pthread_barrier_destroy(&start);
    int repeats = 0;
    for (int i = 0; i < THREADS * CALLS; i++)
        for (int j = 0; j < i; j++)
            repeats += draws[i / CALLS][i % CALLS] == draws[j / CALLS][j % CALLS];
    CHECK(repeats == 0);
}

static void threads_share_a_loaded_program(void) {
    char model[] = "/tmp/ambi-model-XXXXXX", kernels[] = "/tmp/ambi-kernels-XXXXXX";
    CHECK(close(mkstemp(model)) == 0 && close(mkstemp(kernels)) == 0);
    save_model(model);
    loaded = ambi_program_load(model);
    call_from_threads();

    ambi_program_save_kernels(loaded, kernels);
    setenv("AMBI_CC", "absent", 1);
    loaded = ambi_program_load(model);
    ambi_program_load_kernels(loaded, kernels);
    unlink(model);
    unlink(kernels);
    CHECK(strstr(ambi_program_text(loaded, true), "fused("));
    call_from_threads();
}

int main(void) {
    RUN(threads_share_a_loaded_program);
    return FINISH();
}
