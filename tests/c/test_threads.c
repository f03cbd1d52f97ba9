/* What docs/threads.md promises to C threads. AMBI_TEST_ROUNDS repeats the tests. */
#include <ambi/ambi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { THREADS = 4, CALLS = 6, ROWS = 16, WIDTH = 128 };

/* Running a function on all the threads at once */

typedef struct {
    pthread_t thread;
    int index;
    bool (*work)(int index);
    bool right;
} worker;

static pthread_barrier_t start;

static void *run_worker(void *self) {
    worker *w = self;
    pthread_barrier_wait(&start);
    w->right = w->work(w->index);
    const char *message;
    if (ambi_take_error(&message) != AMBI_OK) {
        fprintf(stderr, "thread %d: %s\n", w->index, message);
        w->right = false;
    }
    return NULL; /* which closes the thread's scopes */
}

static bool on_threads(bool (*work)(int index)) {
    worker workers[THREADS];
    bool right = true;
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.index = i, .work = work};
        pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        right &= workers[i].right;
    }
    pthread_barrier_destroy(&start);
    return right;
}

/* A model whose numbers are small integers, so that any order of its sums gives the same bits */

typedef struct {
    ambi_tensor *weight, *bias;
} model;

static model shared;
static ambi_program *program;

static ambi_tensor *filled(ambi_dims shape, double value) {
    return ambi_full(shape, ambi_scalar(value), AMBI_FLOAT32);
}

static bool is_all(ambi_tensor *x, double value) {
    return x && ambi_item(ambi_all(ambi_equal(x, ambi_scalar(value)), AMBI_ALL_AXES, false)) == 1;
}

static ambi_tensor *parameter(ambi_dims shape, double value) {
    ambi_tensor *x = ambi_undetermined(shape, AMBI_FLOAT32, ambi_init_constant(ambi_scalar(value)));
    ambi_set_grad_req(x, AMBI_GRAD_ADD);
    return x;
}

static model new_model(void) {
    return (model){parameter(AMBI_DIMS(WIDTH, WIDTH), 2), parameter(AMBI_DIMS(WIDTH), 3)};
}

static ambi_tensor *forward(model m, ambi_tensor *x) {
    return ambi_relu(ambi_linear(x, m.weight, m.bias));
}

static ambi_program *traced(model m) {
    ambi_trace_begin();
    ambi_tensor *y = forward(m, ambi_trace_input("x", AMBI_DIMS(ROWS, WIDTH), AMBI_FLOAT32));
    return ambi_trace_end(&y, 1);
}

/* Calls `p`, or for NULL the shared model itself, and differentiates that if it was recorded. */
static bool gives_right_results(ambi_program *p, int index) {
    bool right = true;
    for (int call = 0; call < CALLS; call++) {
        ambi_scope scope = ambi_scope_open();
        ambi_tensor *x = filled(AMBI_DIMS(ROWS, WIDTH), index), *y;
        if (p)
            ambi_program_call(p, &x, 1, &y, 1);
        else
            y = forward(shared, x);
        right &= is_all(y, 2 * WIDTH * index + 3);
        if (ambi_is_recording())
            ambi_backward(y, NULL, 0);
        ambi_scope_close(scope);
    }
    return right;
}

static bool infer(int index) {
    ambi_set_recording(false);
    return gives_right_results(program, index);
}

static bool differentiate(int index) {
    return gives_right_results(program, index);
}

static bool trace_and_infer(int index) {
    ambi_program *own = traced(shared);
    ambi_set_recording(false);
    return gives_right_results(own, index);
}

static void share_model(bool as_program) {
    shared = new_model();
    program = as_program ? traced(shared) : NULL;
    CHECK(!ambi_is_determined(shared.weight));
}

static void threads_determine_and_pack_shared_weights(void) {
    for (int as_program = 0; as_program < 2; as_program++) {
        share_model(as_program);
        CHECK(on_threads(infer));
    }
    share_model(false);
    CHECK(on_threads(trace_and_infer));
}

static void gradients_from_all_threads_add_up(void) {
    for (int as_program = 0; as_program < 2; as_program++) {
        share_model(as_program);
        CHECK(on_threads(differentiate));
        CHECK(is_all(ambi_get_grad(shared.bias), THREADS * CALLS * ROWS));
        CHECK(is_all(ambi_get_grad(shared.weight), CALLS * ROWS * THREADS * (THREADS - 1) / 2.0));
    }
}

/* The ways to be the first to read a tensor */

enum { READINGS = 14 };

static int reading;
static ambi_tensor *expected;

static ambi_tensor *read_weight(ambi_tensor *x) {
    ambi_tensor *pair[] = {x, x};
    switch (reading) {
    case 0:
        return ambi_detach(x);
    case 1:
        return ambi_slice_at(x, 0, 1);
    case 2:
        return ambi_reshape(ambi_transpose(x, AMBI_ALL_AXES), AMBI_DIMS(-1));
    case 3:
        return ambi_zeros_like(x, AMBI_DEFAULT_DTYPE);
    case 4:
        return ambi_undetermined_like(x, AMBI_DEFAULT_DTYPE, NULL);
    case 5:
        return ambi_contiguous(x);
    case 6:
        return ambi_astype(x, AMBI_FLOAT64);
    case 7:
        return ambi_concatenate(pair, 2, 0);
    case 8:
        return ambi_einsum("ij,kj->ik", pair, 2, AMBI_DEFAULT_DTYPE);
    case 9:
        return ambi_embedding(ambi_zeros(AMBI_DIMS(3), AMBI_INT64), x, NULL);
    case 10:
        return ambi_sort(x, 0, false);
    case 11:
        return ambi_softmax(x, 1);
    case 12:
        return ambi_broadcast_to(x, AMBI_DIMS(2, WIDTH, WIDTH));
    default:
        return ambi_scaled_dot_product_attention(x, x, x, NULL, 0, false, NULL);
    }
}

/* Odd threads do it in a program. */
static bool reads_rightly(int index) {
    if (index % 2)
        ambi_trace_begin();
    ambi_tensor *y = read_weight(shared.weight);
    if (index % 2) {
        ambi_program *own = ambi_trace_end(&y, 1);
        ambi_set_recording(false);
        ambi_program_call(own, NULL, 0, &y, 1);
    }
    return ambi_item(ambi_array_equal(y, expected, false)) == 1;
}

static void any_operation_may_be_the_one_that_determines(void) {
    for (reading = 0; reading < READINGS; reading++) {
        expected = read_weight(new_model().weight);
        share_model(false);
        CHECK(on_threads(reads_rightly));
    }
}

/* Separate models */

static double final_losses[THREADS];

static ambi_tensor *step(model m, ambi_tensor *const state[3], ambi_generator *generator) {
    ambi_tensor *x = ambi_random(generator, AMBI_DIMS(8 * ROWS, WIDTH), AMBI_FLOAT32);
    ambi_tensor *loss = ambi_mean(forward(m, x), AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false);
    ambi_set_grad(m.weight, NULL);
    ambi_backward(loss, NULL, 0);
    ambi_adam_step(m.weight, state[0], state[1], state[2], NULL);
    return loss;
}

/* Odd threads run a captured step. */
static double train(int index) {
    model m = new_model();
    ambi_generator *generator = ambi_generator_new(&(uint64_t){(uint64_t)index});
    ambi_tensor *state[] = {ambi_undetermined_like(m.weight, AMBI_FLOAT32, NULL),
                            ambi_undetermined_like(m.weight, AMBI_FLOAT32, NULL),
                            ambi_zeros(AMBI_NO_DIMS, AMBI_INT64)};
    ambi_tensor *loss = NULL;
    ambi_program *captured = NULL;
    if (index % 2) {
        ambi_trace_begin();
        loss = step(m, state, generator);
        captured = ambi_trace_end(&loss, 1);
    }
    for (int call = 0; call < CALLS; call++) {
        if (captured)
            ambi_program_call(captured, NULL, 0, &loss, 1);
        else
            loss = step(m, state, generator);
    }
    return ambi_item(loss);
}

static bool train_beside_others(int index) {
    return (final_losses[index] = train(index)) > 0;
}

static void separate_models_train_as_they_do_alone(void) {
    CHECK(on_threads(train_beside_others));
    for (int i = 0; i < THREADS; i++)
        CHECK(train(i) == final_losses[i]);
}

/* Draws that only a run can count */

enum { TURNS = 2000 };

static double draws[THREADS * CALLS];

static void draw(void *context, ambi_dim turn, ambi_tensor **carried) {
    (void)context, (void)turn;
    carried[0] = ambi_random(NULL, AMBI_NO_DIMS, AMBI_FLOAT64);
}

static ambi_tensor *last_of_draws(ambi_tensor *count) {
    ambi_tensor *last = ambi_zeros(AMBI_NO_DIMS, AMBI_FLOAT64);
    ambi_for(ambi_to_dim(count), draw, NULL, &last, 1);
    return last;
}

static bool draw_in_a_loop(int index) {
    ambi_tensor *count = ambi_full(AMBI_NO_DIMS, ambi_integer(TURNS), AMBI_INT64), *last;
    for (int call = 0; call < CALLS; call++) {
        ambi_program_call(program, &count, 1, &last, 1);
        draws[index * CALLS + call] = ambi_item(last);
    }
    return true;
}

static void loops_on_several_threads_share_no_draw(void) {
    ambi_trace_begin();
    ambi_tensor *last = last_of_draws(ambi_trace_input("count", AMBI_NO_DIMS, AMBI_INT64));
    program = ambi_trace_end(&last, 1);
    CHECK(on_threads(draw_in_a_loop));
    for (int i = 0; i < THREADS * CALLS; i++)
        for (int j = 0; j < i; j++)
            CHECK(draws[i] != draws[j]);

    ambi_random_seed(NULL, &(uint64_t){1});
    draw_in_a_loop(0);
    ambi_random_seed(NULL, &(uint64_t){1});
    CHECK(ambi_item(last_of_draws(ambi_integer((int64_t)TURNS * 2))) == draws[1]);
}

/* Forking */

static _Atomic bool forks_are_over;

/* It takes the allocator's lock and the generator's, the pool, and a turn. */
static bool use_everything(int index) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *x = ambi_random(NULL, AMBI_DIMS(1 << 16), AMBI_FLOAT32);
    bool right = ambi_item(ambi_max(x, AMBI_ALL_AXES, false)) < 1;
    right &= gives_right_results(index % 2 ? program : NULL, index);
    ambi_scope_close(scope);
    return right;
}

static bool fork_or_work(int index) {
    enum { FORKS = 10, SECONDS_TO_COUNT_AS_HUNG = 120 };
    bool right = true;
    while (index > 0 && !forks_are_over)
        right &= use_everything(index);
    for (int i = 0; index == 0 && i < FORKS && right; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(SECONDS_TO_COUNT_AS_HUNG);
            _exit(!(use_everything(0) && use_everything(1) && !ambi_failed()));
        }
        int status = 1;
        right = waitpid(child, &status, 0) == child && status == 0;
    }
    forks_are_over = true;
    return right;
}

static void a_child_works_whatever_the_other_threads_were_doing(void) {
    share_model(true);
    CHECK(use_everything(1));
    forks_are_over = false;
    CHECK(on_threads(fork_or_work));
}

/* The sanitizers' own allocators do not survive a fork among threads. */
static bool is_sanitized(void) {
    extern void __sanitizer_print_stack_trace(void) __attribute__((weak)); // NOLINT
    return __sanitizer_print_stack_trace != NULL;
}

int main(void) {
    const char *rounds = getenv("AMBI_TEST_ROUNDS");
    ambi_set_num_threads(2);
    for (long round = rounds ? strtol(rounds, NULL, 10) : 1; round > 0; round--) {
        RUN(threads_determine_and_pack_shared_weights);
        RUN(any_operation_may_be_the_one_that_determines);
        RUN(gradients_from_all_threads_add_up);
        RUN(separate_models_train_as_they_do_alone);
        RUN(loops_on_several_threads_share_no_draw);
        if (!is_sanitized())
            RUN(a_child_works_whatever_the_other_threads_were_doing);
    }
    return FINISH();
}
