/* Teaches a small network to tell three spirals apart: eagerly at first, then with the same step
 * traced into one compiled program.
 *
 *     cc train_mlp.c -lambi -lm */
#include <ambi/ambi.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CLASSES = 3, POINTS = 300, WIDTH = 64, LAYERS = 3, EAGER_STEPS = 20, STATIC_STEPS = 300 };

typedef struct {
    ambi_tensor *value;
    ambi_tensor *mean, *square, *steps; /* Adam's state */
} parameter;

typedef struct {
    parameter weight, bias;
} layer;

static parameter make_parameter(ambi_dims shape, ambi_initializer *initializer) {
    ambi_tensor *value = ambi_undetermined(shape, AMBI_FLOAT32, initializer);
    ambi_set_grad_req(value, AMBI_GRAD_WRITE);
    return (parameter){value, ambi_zeros(shape, AMBI_FLOAT32), ambi_zeros(shape, AMBI_FLOAT32),
                       ambi_zeros(AMBI_NO_DIMS, AMBI_INT64)};
}

static layer make_layer(int64_t inputs, int64_t outputs) {
    ambi_initializer *kaiming = ambi_init_scaled(sqrt(2), AMBI_FAN_IN, false);
    parameter weight = make_parameter(AMBI_DIMS(outputs, inputs), kaiming);
    return (layer){weight, make_parameter(AMBI_DIMS(outputs), NULL)};
}

static ambi_tensor *predict(const layer *layers, ambi_tensor *x) {
    for (int i = 0; i < LAYERS; i++)
        x = ambi_linear(i == 0 ? x : ambi_relu(x), layers[i].weight.value, layers[i].bias.value);
    return x;
}

static void update(const parameter *p) {
    ambi_adam_options options = {.lr = ambi_scalar(0.01)};
    ambi_adam_step(p->value, p->mean, p->square, p->steps, &options);
}

static ambi_tensor *train_step(const layer *layers, ambi_tensor *points, ambi_tensor *labels) {
    ambi_tensor *logits = predict(layers, points);
    ambi_tensor *loss =
        ambi_cross_entropy(logits, labels, NULL, AMBI_IGNORED_LABEL, 0, AMBI_LOSS_MEAN);
    ambi_backward(loss, NULL, 0);
    for (int i = 0; i < LAYERS; i++) {
        update(&layers[i].weight);
        update(&layers[i].bias);
    }
    return loss;
}

static ambi_program *trace_step(const layer *layers) {
    ambi_trace_begin();
    ambi_tensor *points = ambi_trace_input("points", AMBI_DIMS(POINTS, 2), AMBI_FLOAT32);
    ambi_tensor *labels = ambi_trace_input("labels", AMBI_DIMS(POINTS), AMBI_INT64);
    ambi_tensor *loss = train_step(layers, points, labels);
    return ambi_trace_end(&loss, 1);
}

static void train(const layer *layers, ambi_tensor *points, ambi_tensor *labels) {
    ambi_program *program = trace_step(layers);
    for (int step = 1; step <= EAGER_STEPS + STATIC_STEPS && !ambi_failed(); step++) {
        ambi_scope scope = ambi_scope_open();
        bool eager = step <= EAGER_STEPS;
        ambi_tensor *loss;
        if (eager)
            loss = train_step(layers, points, labels);
        else
            ambi_program_call(program, (ambi_tensor *[]){points, labels}, 2, &loss, 1);
        if (step % (eager ? 10 : 100) == 0)
            printf("step %3d, %s: loss %.4f\n", step, eager ? "eager" : "static", ambi_item(loss));
        ambi_scope_close(scope);
    }
}

static ambi_tensor *spiral_points(ambi_tensor *labels) {
    ambi_tensor *radius = ambi_random_uniform(NULL, ambi_scalar(0.1), ambi_scalar(1),
                                              ambi_shape(labels), AMBI_FLOAT32);
    ambi_tensor *turns = ambi_add(radius, ambi_divide(labels, ambi_integer(CLASSES)));
    ambi_tensor *angle = ambi_multiply(turns, ambi_scalar(2 * acos(-1)));
    ambi_tensor *x = ambi_multiply(radius, ambi_cos(angle));
    ambi_tensor *y = ambi_multiply(radius, ambi_sin(angle));
    return ambi_stack((ambi_tensor *[]){x, y}, 2, 1);
}

int main(void) {
    ambi_scope scope = ambi_scope_open();
    ambi_random_seed(NULL, &(uint64_t){0});
    ambi_tensor *labels = ambi_remainder(ambi_iota(POINTS), ambi_integer(CLASSES));
    ambi_tensor *train_points = spiral_points(labels);
    ambi_tensor *test_points = spiral_points(labels);

    layer layers[LAYERS];
    for (int i = 0; i < LAYERS; i++)
        layers[i] = make_layer(i == 0 ? 2 : WIDTH, i == LAYERS - 1 ? CLASSES : WIDTH);
    train(layers, train_points, labels);

    ambi_set_recording(false);
    ambi_tensor *guesses = ambi_argmax(predict(layers, test_points), AMBI_DIMS(1), false);
    ambi_tensor *right = ambi_equal(guesses, labels);
    double accuracy = ambi_item(ambi_mean(right, AMBI_ALL_AXES, AMBI_FLOAT32, false));
    ambi_scope_close(scope);

    /* Errors are sticky, so this one check covers everything above. */
    const char *message;
    if (ambi_take_error(&message) != AMBI_OK) {
        fprintf(stderr, "error: %s\n", message);
        return EXIT_FAILURE;
    }
    printf("test accuracy %.1f%%\n", 100 * accuracy);
    return accuracy >= 0.95 ? EXIT_SUCCESS : EXIT_FAILURE;
}
