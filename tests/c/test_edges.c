/* No kernel touches a byte outside its operands, which may be foreign memory that ends with a page.
 *
 * Sanitizers cannot show this: they change the code, and the danger is in the vector instructions
 * of the optimised build. So the linker sends ambi_storage_new here, and every tensor, whether an
 * input, a result or a gradient, lies flush against a page that faults. A program's results of
 * symbolic size are the exception, as the executor allocates them. */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "exact.h"
#include "ops/ops.h"
#include "tensor/storage.h"

/* Slots of memory, with a fence on either side. The sizes are multiples of any page size. */
enum { SLOTS = 256, SLOT_BYTES = 1 << 22, FENCE_BYTES = 1 << 16 };

static char *free_slots[SLOTS];
static int free_count;
static int64_t fenced_count;
static bool at_end; /* which end of its slot a tensor touches */

static bool make_slots(void) {
    size_t step = SLOT_BYTES + FENCE_BYTES;
    char *all = mmap(NULL, SLOTS * step + FENCE_BYTES, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (; all != MAP_FAILED && free_count < SLOTS; free_count++) {
        free_slots[free_count] = all + FENCE_BYTES + (size_t)free_count * step;
        if (mprotect(free_slots[free_count], SLOT_BYTES, PROT_READ | PROT_WRITE) != 0)
            break;
    }
    return free_count == SLOTS;
}

static void free_slot(void *slot) {
    free_slots[free_count++] = slot;
}

ambi_storage *fenced_storage(int64_t bytes, bool zeroed) __asm__("__wrap_ambi_storage_new");

ambi_storage *fenced_storage(int64_t bytes, bool zeroed) {
    if (bytes > SLOT_BYTES || free_count == 0) {
        ambi_fail(AMBI_MEMORY_ERROR, "the test has no slot for %lld bytes", (long long)bytes);
        return NULL;
    }
    char *slot = free_slots[--free_count], *data = at_end ? slot + SLOT_BYTES - bytes : slot;
    fenced_count++;
    if (zeroed)
        memset(data, 0, (size_t)bytes);
    ambi_storage *storage = ambi_storage_import(data, free_slot, slot);
    if (storage) {
        storage->foreign = false;
        storage->bytes = bytes;
    }
    return storage;
}

/* The case that is running. */
static char description[128];
static ambi_dtype dtype;

static void report_fault(int number) {
    _exit(write(STDERR_FILENO, description, strlen(description)) < 0 ? 1 : 128 + number);
}

static bool is_real(void) {
    return ambi_is_kind(dtype, AMBI_REAL);
}

/* Integers from 0 to limit - 1. */
static ambi_tensor *below(int64_t limit, ambi_dims shape, ambi_dtype type) {
    ambi_tensor *x = ambi_zeros(shape, AMBI_INT64);
    int64_t *data = x->array.data;
    for (int64_t i = 0, count = ambi_ok() ? ambi_element_count(x) : 0; i < count; i++)
        data[i] = draw(limit);
    return ambi_astype(x, type);
}

static ambi_tensor *values(ambi_dims shape) {
    ambi_tensor *x = below(4, shape, dtype);
    if (is_real())
        ambi_set_grad_req(x, AMBI_GRAD_WRITE);
    return x;
}

#define VALUES(...) values(AMBI_DIMS(__VA_ARGS__))

static ambi_tensor *matrix(int64_t rows, int64_t columns, bool transposed) {
    return transposed ? ambi_swapaxes(VALUES(columns, rows), 0, 1) : VALUES(rows, columns);
}

/* Runs the kernels of the gradient too. */
static void pull_back(ambi_tensor *y) {
    if (is_real())
        ambi_backward(ambi_sum(ambi_multiply(y, values(ambi_shape(y))), AMBI_ALL_AXES,
                               AMBI_DEFAULT_DTYPE, false),
                      NULL, 0);
}

#define TRY(expression)                                                                            \
    do {                                                                                           \
        ambi_scope scope_ = ambi_scope_open();                                                     \
        pull_back(expression);                                                                     \
        ambi_scope_close(scope_);                                                                  \
    } while (0)

static void products(int64_t m, int64_t n) {
    for (int flips = 0; flips < 4; flips++) {
        TRY(ambi_matmul(matrix(m, 3, flips & 1), matrix(3, n, flips & 2)));
        TRY(ambi_matmul(matrix(m, n, flips & 1), matrix(n, 5, flips & 2)));
    }
    TRY(ambi_matmul(VALUES(2, m, 9), VALUES(2, 9, n)));
    TRY(ambi_matmul(VALUES(m, n), VALUES(n)));
    TRY(ambi_matmul(VALUES(m), VALUES(m, n)));
    TRY(ambi_linear(VALUES(m, 17), VALUES(n, 17), VALUES(n)));
}

static void convolutions(int64_t m, int64_t n) {
    ambi_dims none = AMBI_NO_DIMS, one = AMBI_DIMS(1), two = AMBI_DIMS(2);
    TRY(ambi_conv2d(VALUES(2, 3, m, n), VALUES(5, 3, 3, 3), VALUES(5), none, one, none, 1));
    TRY(ambi_conv2d(VALUES(1, m, 4, n + 2), VALUES(3, m, 3, 3), NULL, none, none, none, 1));
    TRY(ambi_conv2d(VALUES(1, n, 3, m), VALUES(n % 19 + 1, n, 3, 3), NULL, two, one, none, 1));
    TRY(ambi_conv2d(VALUES(1, 2, m, n), VALUES(4, 1, 3, 3), NULL, two, two, two, 2));
    TRY(ambi_conv2d(VALUES(1, 3, m, n), VALUES(3, 1, 3, 3), NULL, none, one, none, 3));
    TRY(ambi_conv2d(VALUES(2, m, 1, n), VALUES(7, m, 1, 1), NULL, none, none, none, 1));
    TRY(ambi_conv2d(VALUES(1, n, 3, m), VALUES(n, 1, 3, 3), NULL, none, one, none, n));
    TRY(ambi_conv1d(VALUES(1, m, n + 4), VALUES(n, m, 5), VALUES(n), none, none, none, 1));
    TRY(ambi_conv_transpose2d(VALUES(1, 2, m, n), VALUES(2, 3, 2, 2), NULL, two, none, none, none,
                              1));
}

static void pooling(int64_t m, int64_t n) {
    ambi_dims none = AMBI_NO_DIMS, one = AMBI_DIMS(1), two = AMBI_DIMS(2), three = AMBI_DIMS(3);
    ambi_tensor *indices;
    for (int odd = 0; odd < 2; odd++) {
        TRY(ambi_max_pool2d(VALUES(2, 2 * m, 2 * n + odd), two, none, none, none, false, NULL));
        TRY(ambi_avg_pool2d(VALUES(2, 2 * m, 2 * n + odd), two, none, none, false, true, 0));
        ambi_dims stride = odd ? one : two;
        TRY(ambi_max_pool2d(VALUES(2, m, n), three, stride, one, none, odd, &indices));
        TRY(ambi_avg_pool2d(VALUES(2, m, n), three, stride, one, odd, false, 0));
    }
    TRY(ambi_max_pool1d(VALUES(n, m + 1), two, one, none, none, false, &indices));
    TRY(ambi_avg_pool1d(VALUES(n, m + 1), two, one, none, false, true));
    TRY(ambi_max_pool1d(VALUES(m, n + 2), three, three, none, none, true, NULL));
    TRY(ambi_adaptive_max_pool2d(VALUES(2, m, n), three, NULL));
    TRY(ambi_adaptive_avg_pool2d(VALUES(2, m, n), three));
}

static void attention(int64_t m, int64_t n) {
    TRY(ambi_scaled_dot_product_attention(VALUES(2, m, n), VALUES(2, 5, n), VALUES(2, 5, n), NULL,
                                          0, false, NULL));
    TRY(ambi_scaled_dot_product_attention(VALUES(n, m), VALUES(n, m), VALUES(n, 3), NULL, 0, true,
                                          NULL));
    for (int additive = 0; additive < 2; additive++)
        TRY(ambi_scaled_dot_product_attention(
            VALUES(m, 3), VALUES(n, 3), VALUES(n, m),
            below(2, AMBI_DIMS(m, n), additive ? dtype : AMBI_BOOL), 0, false, NULL));
}

static void rows(int64_t m, int64_t n) {
    for (int axis = 0; axis < 2; axis++) {
        TRY(ambi_softmax(VALUES(m, n), axis));
        TRY(ambi_log_softmax(VALUES(m, n), axis));
        TRY(ambi_cross_entropy(VALUES(m, n), below(n, AMBI_DIMS(m), AMBI_INT64), NULL,
                               AMBI_IGNORED_LABEL, 0.1 * axis, AMBI_LOSS_NONE));
    }
    TRY(ambi_layer_norm(VALUES(m, n), AMBI_DIMS(n), VALUES(n), VALUES(n), 1e-5));
    TRY(ambi_rms_norm(VALUES(m, n), AMBI_DIMS(n), NULL, 1e-5));
    TRY(ambi_group_norm(VALUES(2, m, n), 1, VALUES(m), VALUES(m), 1e-5));
    TRY(ambi_batch_norm(VALUES(2, m, n), NULL, NULL, VALUES(m), VALUES(m), true, ambi_scalar(0.1),
                        1e-5));
}

static void optimizers(int64_t m, int64_t n) {
    ambi_tensor *x = VALUES(m, n), *step = ambi_zeros(AMBI_NO_DIMS, AMBI_INT64), *state[3];
    for (int i = 0; i < 3; i++)
        state[i] = ambi_ones(AMBI_DIMS(m, n), dtype);
    TRY(x);
    ambi_sgd_step(x, NULL, NULL, NULL);
    ambi_sgd_step(x, state[0], step, &(ambi_sgd_options){.momentum = ambi_scalar(0.9)});
    ambi_adam_step(x, state[0], state[1], step, NULL);
    for (int kind = 0; kind < 4; kind++)
        ambi_rmsprop_step(x, state[1], kind & 1 ? state[0] : NULL, kind & 2 ? state[2] : NULL, step,
                          NULL);
}

static void reductions(int64_t m, int64_t n) {
    for (int axis = -1; axis < 2; axis++) {
        ambi_dims axes = axis < 0 ? AMBI_ALL_AXES : AMBI_DIMS(axis);
        TRY(ambi_sum(VALUES(m, n), axes, AMBI_DEFAULT_DTYPE, false));
        TRY(ambi_prod(VALUES(m, n), axes, AMBI_DEFAULT_DTYPE, false));
        TRY(ambi_var(VALUES(m, n), axes, AMBI_DEFAULT_DTYPE, 0, false));
        TRY(ambi_max(VALUES(m, n), axes, false));
        TRY(ambi_min(matrix(m, n, true), axes, false));
        ambi_argmax(VALUES(m, n), axes, false);
        ambi_any(VALUES(m, n), axes, false);
    }
}

static void scans_and_sorts(int64_t m, int64_t n) {
    for (int axis = 0; axis < 2; axis++) {
        TRY(ambi_cumsum(VALUES(m, n), axis, AMBI_DEFAULT_DTYPE));
        TRY(ambi_cumprod(VALUES(m, n), axis, AMBI_DEFAULT_DTYPE));
        TRY(ambi_sort(VALUES(m, n), axis, axis));
    }
    ambi_tensor *largest, *indices;
    ambi_topk(VALUES(m, n), (n + 3) / 4, 1, true, &largest, &indices);
}

static void indexing(int64_t m, int64_t n) {
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = axis ? n : m;
        ambi_tensor *all = ambi_flip(ambi_iota(size), AMBI_DIMS(0));
        TRY(ambi_take(VALUES(m, n), all, axis));
        TRY(ambi_take_along_axis(VALUES(m, n), below(size, AMBI_DIMS(m, n), AMBI_INT32), axis));
        TRY(ambi_index_add(VALUES(m, n), all, VALUES(m, n), axis));
    }
    TRY(ambi_index_assign(ambi_copy(VALUES(m, n)), &AMBI_BY(ambi_iota(m)), 1, VALUES(n)));
    ambi_nonzero(VALUES(m, n));
}

static void sampling(int64_t m, int64_t n) {
    ambi_dims shape = AMBI_DIMS(m, n);
    ambi_random(NULL, shape, dtype);
    ambi_random_normal(NULL, ambi_scalar(0), ambi_scalar(1), shape, dtype);
    ambi_random_integers(NULL, ambi_integer(0), ambi_integer(9), shape, AMBI_INT32);
    ambi_random_permutation(NULL, n);
    TRY(ambi_dropout(VALUES(m, n), 0.5));
}

static void copies(int64_t m, int64_t n) {
    ambi_tensor *x = below(4, AMBI_DIMS(m, n), dtype), *turned = ambi_swapaxes(x, 0, 1);
    for (int to = 0; to < AMBI_DTYPE_COUNT; to++) {
        ambi_astype(ambi_astype(x, (ambi_dtype)to), dtype);
        ambi_astype(turned, (ambi_dtype)to);
    }
    ambi_copy(turned);
    ambi_copy(ambi_flip(x, AMBI_DIMS(0, 1)));
    ambi_copy(ambi_slice(x, 1, (n - 1) % 2, (n + 1) / 2, 2));
    ambi_assign(turned, below(4, AMBI_DIMS(n, m), dtype));
    ambi_assign(x, ambi_integer(1));
    TRY(ambi_concatenate(AMBI_TENSORS(VALUES(m, n), VALUES(m, 3)), 1));
}

static void elementwise(int64_t m, int64_t n) {
    ambi_tensor *(*const unary[])(ambi_tensor *) = {ambi_abs,  ambi_relu, ambi_exp,  ambi_log,
                                                    ambi_tanh, ambi_sqrt, ambi_gelu, ambi_sin};
    ambi_tensor *(*const binary[])(ambi_tensor *, ambi_tensor *) = {ambi_add, ambi_divide,
                                                                    ambi_maximum};
    for (int i = 0; i < AMBI_COUNT(unary); i++)
        TRY(unary[i](VALUES(m, n)));
    for (int i = 0; i < AMBI_COUNT(binary); i++) {
        TRY(binary[i](VALUES(m, n), VALUES(n)));
        TRY(binary[i](VALUES(m, 1), matrix(m, n, true)));
    }
    TRY(ambi_where(ambi_less(VALUES(m, n), VALUES(m, n)), VALUES(m, n), VALUES(n)));
}

/* Generated loops: an epilogue, a loop over rows, and their gradients. */
static void generated(int64_t m, int64_t n) {
    static ambi_program *programs[AMBI_DTYPE_COUNT];
    if (!programs[dtype]) {
        ambi_tensor *example = VALUES(1, 1);
        ambi_trace_begin();
        ambi_dim height = ambi_trace_symbol("m"), width = ambi_trace_symbol("n");
        ambi_tensor *x = ambi_trace_input_like("x", AMBI_DIMS(height, 3), example);
        ambi_tensor *w = ambi_trace_input_like("w", AMBI_DIMS(3, width), example);
        ambi_tensor *y = ambi_trace_input_like("y", AMBI_DIMS(height, width), example);
        ambi_tensor *results[] = {ambi_relu(ambi_add(ambi_matmul(x, w), y)),
                                  ambi_softmax(ambi_square(y), 1)};
        programs[dtype] = ambi_retain(ambi_trace_end(results, 2));
    }
    ambi_tensor *results[2];
    ambi_program_call(programs[dtype], AMBI_TENSORS(VALUES(m, 3), VALUES(3, n), VALUES(m, n)),
                      results, 2);
    TRY(ambi_add(results[0], results[1]));
}

#define FAMILY(run, dtypes)                                                                        \
    { #run, run, dtypes }

/* How many of `dtypes` a family runs on. */
enum { WIDE = 2, REAL = 3, ALL = 5 };
static const ambi_dtype dtypes[] = {AMBI_FLOAT32, AMBI_FLOAT64, AMBI_FLOAT16, AMBI_INT8,
                                    AMBI_INT64};

static const struct {
    const char *name;
    void (*run)(int64_t m, int64_t n);
    int dtype_count;
} families[] = {
    FAMILY(products, ALL),   FAMILY(convolutions, REAL),   FAMILY(pooling, REAL),
    FAMILY(attention, REAL), FAMILY(rows, REAL),           FAMILY(optimizers, REAL),
    FAMILY(reductions, ALL), FAMILY(scans_and_sorts, ALL), FAMILY(indexing, ALL),
    FAMILY(sampling, REAL),  FAMILY(copies, ALL),          FAMILY(elementwise, ALL),
    FAMILY(generated, WIDE),
};

static void run_case(int family, int64_t m, int64_t n) {
    for (int i = 0; i < 2 * families[family].dtype_count; i++) {
        dtype = dtypes[i / 2];
        at_end = i % 2;
        snprintf(description, sizeof description, "failed: %s, %s, %lld by %lld, at the %s\n",
                 families[family].name, ambi_dtype_name(dtype), (long long)m, (long long)n,
                 at_end ? "end" : "start");
        ambi_scope scope = ambi_scope_open();
        families[family].run(m, n);
        ambi_scope_close(scope);
        const char *message;
        if (ambi_take_error(&message) != AMBI_OK)
            REPORT("%s%s", description, message);
    }
}

/* Every remainder of the widest vector, and both sides of the sizes of tiles. */
static void run_family(int family) {
    static const int64_t heights[] = {1, 2, 3, 5, 8, 17},
                         widths[] = {23, 31, 32, 33, 47, 63, 65, 131};
    for (int i = 0; i < AMBI_COUNT(heights); i++) {
        for (int64_t n = 1; n <= 17; n++)
            run_case(family, heights[i], n);
        for (int j = 0; j < AMBI_COUNT(widths); j++)
            run_case(family, heights[i], widths[j]);
    }
    run_case(family, 523, 7);
    run_case(family, 67, 259);
}

/* The names of families, as arguments, select them. */
int main(int count, char **names) {
    if (!make_slots())
        return REPORT("cannot map the slots");
    signal(SIGSEGV, report_fault);
    for (int family = 0; family < AMBI_COUNT(families); family++) {
        bool chosen = count == 1;
        for (int i = 1; i < count; i++)
            chosen |= strcmp(names[i], families[family].name) == 0;
        if (chosen)
            run_family(family);
    }
    CHECK(fenced_count > 0);
    return FINISH();
}
