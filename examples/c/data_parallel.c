/* Fits a linear model to examples that are split over the ranks of a job.
 *
 *     cc data_parallel.c -lambi && mpiexec -n 2 ./a.out */
#include <ambi/ambi.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXAMPLES = 1001, FEATURES = 8, STEPS = 100 };

/* Each rank draws only its piece. */
static ambi_tensor *normal(ambi_dims shape, int64_t sbp) {
    ambi_tensor *x = ambi_undetermined(shape, AMBI_FLOAT32, ambi_init_normal(0, 1));
    return ambi_place(x, ambi_world_placement(), AMBI_DIMS(sbp));
}

static ambi_tensor *mean_square(ambi_tensor *x) {
    return ambi_mean(ambi_multiply(x, x), AMBI_ALL_AXES, AMBI_FLOAT32, false);
}

int main(void) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *x = normal(AMBI_DIMS(EXAMPLES, FEATURES), 0);
    ambi_tensor *truth = normal(AMBI_DIMS(FEATURES), AMBI_BROADCAST);
    ambi_tensor *weight = normal(AMBI_DIMS(FEATURES), AMBI_BROADCAST);
    ambi_tensor *y = ambi_matmul(x, truth);
    ambi_set_grad_req(weight, AMBI_GRAD_WRITE);

    for (int step = 0; step < STEPS; step++) {
        ambi_scope turn = ambi_scope_open();
        /* The gradient has the weight's layout, so the backward pass sums it over the ranks. */
        ambi_backward(mean_square(ambi_subtract(ambi_matmul(x, weight), y)), NULL, 0);
        ambi_sgd_step(weight, NULL, NULL, &(ambi_sgd_options){.lr = ambi_scalar(0.1)});
        ambi_scope_close(turn);
    }
    double error = ambi_item(mean_square(ambi_subtract(weight, truth)));
    ambi_scope_close(scope);

    const char *message;
    if (ambi_take_error(&message) != AMBI_OK) {
        fprintf(stderr, "error: %s\n", message);
        return EXIT_FAILURE;
    }
    if (ambi_rank() == 0)
        printf("%d ranks: mean square error %.1e, after sending %lld bytes\n", ambi_world_size(),
               error, (long long)ambi_bytes_sent());
    return error < 1e-8 ? EXIT_SUCCESS : EXIT_FAILURE;
}
