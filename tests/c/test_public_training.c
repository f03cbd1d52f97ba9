/* Each public function for layers, gradients, random numbers and effects that no other C test
 * calls, on a case that can be worked by hand. The Python tests check them at length. */
#include <unistd.h>

#include "values.h"

#define USUAL AMBI_DEFAULT_DTYPE
#define MANY AMBI_DIMS(20000)

/* The mean and the variance of many draws are within a few standard errors of these. */
#define HAS_MOMENTS(draws, mean, variance)                                                         \
    do {                                                                                           \
        ambi_tensor *draws_ = ambi_astype(draws, AMBI_FLOAT64);                                    \
        CHECK_CLOSE(ambi_item(ambi_mean(draws_, AMBI_ALL_AXES, USUAL, false)), mean, 0.05);        \
        CHECK_CLOSE(ambi_item(ambi_var(draws_, AMBI_ALL_AXES, USUAL, 0, false)) / (variance), 1,   \
                    0.1);                                                                          \
    } while (0)

static double logistic(double x) {
    return 1 / (1 + exp(-x));
}

static void activations(void) {
    ambi_tensor *x = REALS(-1, 7);
    GIVES(ambi_leaky_relu(x, 0.1), -0.1, 7);
    GIVES(ambi_elu(x, 2), 2 * expm1(-1), 7);
    GIVES(ambi_hardtanh(x, -0.5, 2), -0.5, 2);
    GIVES(ambi_relu6(x), 0, 6);
    GIVES(ambi_hardsigmoid(x), 1.0 / 3, 1);
    GIVES(ambi_hardswish(x), -1.0 / 3, 7);
    GIVES(ambi_glu(x, 0), -logistic(7));
    GIVES(ambi_normalize(x, 1, 0, 1e-12), -0.125, 0.875);
    x = REALS(2);
    GIVES(ambi_sigmoid(x), logistic(2));
    GIVES(ambi_logsigmoid(x), log(logistic(2)));
    GIVES(ambi_silu(x), 2 * logistic(2));
    GIVES(ambi_softplus(x), log1p(exp(2)));
    GIVES(ambi_scaled_softplus(x, 0.5), 2 * log1p(exp(1)));
    GIVES(ambi_mish(x), 2 * tanh(log1p(exp(2))));
    GIVES(ambi_gelu_tanh(x), 1.95459769);
}

static void layers_and_losses(void) {
    ambi_tensor *signal = in_rows(1, REALS(1, 3, 8, 2)), *places;
    GIVES(ambi_adaptive_avg_pool1d(signal, AMBI_DIMS(2)), 2, 5);
    GIVES(ambi_adaptive_max_pool1d(signal, AMBI_DIMS(2), &places), 3, 8);
    GIVES(places, 1, 2);
    GIVES(ambi_conv1d(signal, ambi_ones(AMBI_DIMS(1, 1, 3), AMBI_FLOAT64), NULL, AMBI_NO_DIMS,
                      AMBI_SAME_PADDING, AMBI_NO_DIMS, 1),
          4, 12, 13, 10);
    ambi_tensor *x = REALS(0.5, 3), *zeros = REALS(0, 0), *p = REALS(0.25, 0.75);
    GIVES(ambi_mse_loss(x, zeros, AMBI_LOSS_SUM), 9.25);
    GIVES(ambi_l1_loss(x, zeros, AMBI_LOSS_MEAN), 1.75);
    GIVES(ambi_smooth_l1_loss(x, zeros, 1, AMBI_LOSS_NONE), 0.125, 2.5);
    GIVES(ambi_binary_cross_entropy(p, zeros, NULL, AMBI_LOSS_NONE), -log(0.75), -log(0.25));
    GIVES(ambi_binary_cross_entropy_with_logits(zeros, REALS(0, 1), NULL, REALS(3), AMBI_LOSS_NONE),
          log(2), 3 * log(2));
    GIVES(
        ambi_nll_loss(in_rows(1, ambi_log(p)), WHOLES(1), NULL, AMBI_IGNORED_LABEL, AMBI_LOSS_SUM),
        -log(0.75));
    GIVES(
        ambi_kl_div(in_rows(1, ambi_log(p)), in_rows(1, REALS(1, 0)), false, AMBI_LOSS_BATCH_MEAN),
        log(4));
}

static void triple(void *context, ambi_tensor *const *inputs, ambi_tensor *const *outputs,
                   ambi_tensor *const *heads, const bool *needed, ambi_tensor **gradients) {
    (void)context, (void)inputs, (void)outputs, (void)needed;
    gradients[0] = ambi_multiply(heads[0], ambi_scalar(3));
}

static void gradients(void) {
    ambi_tensor *w = REALS(1, 2);
    CHECK(ambi_is_recording() && ambi_get_grad_req(w) == AMBI_GRAD_NULL);
    ambi_attach_grad(w, AMBI_GRAD_ADD);
    GIVES(ambi_get_grad(w), 0, 0);
    ambi_tensor *y = ambi_detach(w);
    CHECK(!ambi_requires_grad(y));
    ambi_custom_gradient(&(ambi_gradient_rule){.backward = triple}, &w, 1, &y, 1);
    CHECK(ambi_is_leaf(w) && !ambi_is_leaf(y));
    ambi_retain_grad(y);
    ambi_backward(ambi_square(y), NULL, 0);
    GIVES(ambi_get_grad(y), 2, 4);
    GIVES(ambi_get_grad(w), 6, 12);
    ambi_set_grad(w, REALS(-6, 8));
    GIVES(ambi_clip_grad_norm(&w, 1, ambi_scalar(5), 2), 10);
    ambi_clip_grad_value(&w, 1, ambi_scalar(3.5));
    GIVES(ambi_get_grad(w), -3, 3.5);
    ambi_custom_gradient(&(ambi_gradient_rule){.backward = triple, .reserved = {1}}, &w, 1, &y, 1);
    CHECK_ERROR(AMBI_VALUE_ERROR, "newer library");
}

static void recipes(void) {
    ambi_random_seed(NULL, &(uint64_t){1});
    ambi_tensor *weight = ambi_undetermined(AMBI_DIMS(2, AMBI_UNKNOWN_SIZE), USUAL, NULL);
    ambi_tensor *twin = ambi_undetermined_like(weight, USUAL, ambi_init_constant(REALS(7)));
    ambi_tensor *bias = ambi_undetermined(MANY, USUAL, ambi_init_bias(weight));
    ambi_resolve_shape(weight, AMBI_DIMS(2, 2));
    ambi_set_initializer(weight, ambi_init_constant(REALS(1, 2)));
    CHECK(!ambi_is_determined(weight));
    CHECK(ambi_is_determined(ambi_determine(weight)));
    GIVES(weight, 1, 2, 1, 2);
    GIVES(twin, 7, 7, 7, 7);
    HAS_MOMENTS(bias, 0, 1.0 / 6);
    HAS_MOMENTS(ambi_undetermined(MANY, USUAL, ambi_init_uniform(2, 8)), 5, 3);
    HAS_MOMENTS(ambi_undetermined(MANY, USUAL, ambi_init_truncated_normal(0, 1, -1, 1)), 0, 0.291);
    ambi_dims shape = AMBI_DIMS(400, 50);
    HAS_MOMENTS(ambi_undetermined(shape, USUAL, ambi_init_scaled(20, AMBI_FAN_OUT, true)), 0, 1);
    HAS_MOMENTS(ambi_undetermined(shape, USUAL, ambi_init_scaled(15, AMBI_FAN_AVERAGE, false)), 0,
                1);
}

static void samplers(void) {
    ambi_generator *g = ambi_generator_new(&(uint64_t){1});
    ambi_tensor *half = ambi_scalar(0.5), *two = ambi_scalar(2), *ten = ambi_integer(10);
    HAS_MOMENTS(ambi_random_laplace(g, two, half, MANY, USUAL), 2, 0.5);
    HAS_MOMENTS(ambi_random_logistic(g, two, half, MANY, USUAL), 2, 0.822);
    HAS_MOMENTS(ambi_random_gumbel(g, two, half, MANY, USUAL), 2.289, 0.411);
    HAS_MOMENTS(ambi_random_lognormal(g, two, half, MANY, USUAL), 8.373, 19.91);
    HAS_MOMENTS(ambi_random_exponential(g, two, MANY, USUAL), 2, 4);
    HAS_MOMENTS(ambi_random_gamma(g, two, half, MANY, USUAL), 1, 0.5);
    HAS_MOMENTS(ambi_random_beta(g, two, half, MANY, USUAL), 0.8, 0.0457);
    HAS_MOMENTS(ambi_random_chisquare(g, ten, MANY, USUAL), 10, 20);
    HAS_MOMENTS(ambi_random_standard_t(g, ten, MANY, USUAL), 0, 1.25);
    HAS_MOMENTS(ambi_random_dirichlet(g, REALS(1, 1), MANY, USUAL), 0.5, 1.0 / 12);
    HAS_MOMENTS(ambi_random_integers_through(g, ambi_integer(8), ten, MANY, USUAL), 9, 2.0 / 3);
    HAS_MOMENTS(ambi_random_bernoulli(g, ambi_scalar(0.2), MANY, USUAL), 0.2, 0.16);
    HAS_MOMENTS(ambi_random_geometric(g, half, MANY, USUAL), 2, 2);
    HAS_MOMENTS(ambi_random_poisson(g, two, MANY, USUAL), 2, 2);
    HAS_MOMENTS(ambi_random_binomial(g, ten, half, MANY, USUAL), 5, 2.5);
    HAS_MOMENTS(ambi_random_multinomial(g, ten, REALS(0.5, 0.5), MANY, USUAL), 5, 2.5);
    HAS_MOMENTS(ambi_random_categorical(g, NULL, REALS(1, 3), 0, MANY, USUAL), 0.75, 0.1875);
    HAS_MOMENTS(ambi_random_choice(g, REALS(1, 5), MANY, true, NULL, 0), 3, 4);
    GIVES(ambi_sort(ambi_random_positions(g, 3, AMBI_DIMS(3), false, NULL), 0, false), 0, 1, 2);

    ambi_tensor *state = ambi_random_get_state(g), *x = ambi_iota(100);
    ambi_tensor *shuffled = ambi_random_shuffled(g, x, 0);
    GIVES(ambi_array_equal(shuffled, x, false), 0);
    ambi_random_set_state(g, state);
    ambi_random_shuffle(g, x, 0);
    GIVES(ambi_array_equal(shuffled, x, false), 1);
}

static void effects(void) {
    ambi_trace_begin();
    ambi_tensor *x = ambi_trace_input("x", AMBI_NO_DIMS, AMBI_INT64);
    ambi_show("{{x is {0}}", &x, 1);
    ambi_assert(ambi_less(x, ambi_integer(3)), AMBI_INDEX_ERROR, "{0} is too large", &x, 1);
    ambi_program *program = ambi_trace_end(NULL, 0);
    CHECK(ambi_program_argument_count(program) == 1);

    int ends[2] = {-1, -1}, output = dup(STDOUT_FILENO);
    CHECK(pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0);
    x = ambi_full(AMBI_NO_DIMS, ambi_integer(5), AMBI_INT64);
    ambi_program_call(program, &x, 1, NULL, 0);
    CHECK_ERROR(AMBI_INDEX_ERROR, "5 is too large");
    dup2(output, STDOUT_FILENO);
    close(ends[1]);
    char shown[32] = {0};
    CHECK(read(ends[0], shown, sizeof shown - 1) > 0 && strcmp(shown, "{x is 5}") == 0);
}

static void backends(void) {
    CHECK(strcmp(ambi_backend_names()[0], "native") == 0);
    CHECK(!ambi_backend_load("absent.so"));
    CHECK(ambi_take_error(NULL) != AMBI_OK);
    const ambi_graph_attribute attributes[] = {{.name = "axis"}, {.name = "step"}};
    ambi_graph_node node = {.attribute_count = 2, .attributes = attributes};
    CHECK(ambi_graph_find(&node, "step") == &attributes[1] && !ambi_graph_find(&node, "start"));
    CHECK(ambi_dim_is_symbol(AMBI_GRAPH_SYMBOLS - 1) && !ambi_dim_is_symbol(AMBI_GRAPH_SYMBOLS));
}

int main(void) {
    RUN(activations);
    RUN(layers_and_losses);
    RUN(gradients);
    RUN(recipes);
    RUN(samplers);
    RUN(effects);
    RUN(backends);
    return FINISH();
}
