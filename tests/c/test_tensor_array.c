/* Tensor arrays through the public headers, eagerly and in programs. */
#include <ambi/ambi.h>

#include "check.h"

#define CHECK_VALUES(x, ...)                                                                       \
    check_values(__LINE__, x, (double[]){__VA_ARGS__},                                             \
                 sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static void check_values(int line, ambi_tensor *x, const double *expected, int64_t count) {
    double actual[32] = {0};
    if (ambi_element_count(x) == count)
        ambi_to_data(x, actual, AMBI_FLOAT64);
    for (int64_t i = 0; i < count; i++)
        if (ambi_element_count(x) != count || actual[i] != expected[i])
            REPORT("from line %d: element %d is %g, not %g", line, (int)i, actual[i], expected[i]);
}

static ambi_tensor *filled(ambi_dim size, double value) {
    return ambi_full(AMBI_DIMS(size), ambi_scalar(value), AMBI_FLOAT64);
}

static ambi_tensor_array *vectors(ambi_dim size) {
    return ambi_tensor_array_new(AMBI_DIMS(size), AMBI_FLOAT64, NULL, 0);
}

static ambi_tensor *joined(const ambi_tensor_array *array) {
    return ambi_tensor_array_concatenate(array, 0);
}

static ambi_tensor *popped(ambi_tensor_array **array, ambi_dim index) {
    ambi_tensor *item;
    *array = ambi_tensor_array_pop(*array, index, &item);
    return item;
}

enum { MOST_PARTS = 16 };

static void test_an_array_acts_as_a_list(void) {
    for (int ragged = 0; ragged < 2; ragged++) {
        ambi_tensor_array *array = vectors(ragged ? AMBI_ANY_SIZE : 1);
        for (int i = 0; i < 3; i++)
            array = ambi_tensor_array_append(array, filled(1, i));
        ambi_tensor_array *before = array;
        array = ambi_tensor_array_write(array, -3, filled(1, 7));
        array = ambi_tensor_array_insert(array, -1, filled(1, 8));
        array = ambi_tensor_array_insert(array, 100, filled(1, 9));
        array = ambi_tensor_array_put(array, 5, filled(1, 5));
        array = ambi_tensor_array_put(array, 1, filled(1, 6));
        CHECK_VALUES(joined(array), 7, 6, 8, 2, 9, 5);
        CHECK_VALUES(popped(&array, -1), 5);
        CHECK_VALUES(popped(&array, 1), 6);
        ambi_tensor_array *back = ambi_tensor_array_slice(array, AMBI_OPEN, AMBI_OPEN, -2);
        array = ambi_tensor_array_extend(array, back);
        CHECK_VALUES(ambi_tensor_array_stack(array, -1), 7, 8, 2, 9, 9, 8);
        CHECK_VALUES(joined(before), 0, 1, 2);
    }
}

static void test_items_may_differ_in_size(void) {
    ambi_tensor *first[] = {filled(2, 1), filled(2, 2)};
    ambi_tensor_array *array = ambi_tensor_array_new(AMBI_DIMS(2), AMBI_FLOAT64, first, 2);
    array = ambi_tensor_array_convert(array, AMBI_DIMS(AMBI_ANY_SIZE), AMBI_FLOAT32);
    array = ambi_tensor_array_append(array, filled(3, 3));
    array = ambi_tensor_array_write(array, 0, filled(0, 4));
    CHECK_VALUES(popped(&array, -1), 3, 3, 3);
    CHECK(ambi_element_count(ambi_tensor_array_read(array, 0)) == 0);
    array = ambi_tensor_array_append(array, filled(1, 5));
    CHECK_VALUES(joined(array), 2, 2, 5);
    CHECK(ambi_dtype_of(joined(array)) == AMBI_FLOAT32);
}

static int64_t stored_numbers(const ambi_tensor_array *array) {
    ambi_tensor *parts[MOST_PARTS];
    ambi_tensor_array_get_parts(array, parts);
    int64_t count = 0;
    for (int i = 0; i < ambi_tensor_array_part_count(array); i++)
        count += ambi_element_count(parts[i]);
    return count;
}

static void test_writing_items_of_any_size_takes_bounded_memory(void) {
    ambi_tensor *first[] = {filled(1, 1), filled(2, 2)};
    ambi_tensor_array *array = ambi_tensor_array_new(AMBI_DIMS(AMBI_ANY_SIZE), AMBI_INT8, first, 2);
    int64_t at_first = stored_numbers(array);
    array = ambi_tensor_array_put(array, 1, filled(2, 3));
    CHECK(stored_numbers(array) == at_first);
    for (int size = 1; size <= 65; size++) {
        array = ambi_tensor_array_write(array, 0, filled(size, 4));
        array = ambi_tensor_array_put(array, 0, filled(size % 3, 5));
        CHECK(stored_numbers(array) - at_first < 4 * (int64_t)size);
    }
    CHECK_VALUES(joined(array), 5, 5, 3, 3);
}

static void test_mistakes_are_errors(void) {
    ambi_tensor_array *array = vectors(2);
    ambi_tensor_array_read(array, 0);
    CHECK_ERROR(AMBI_INDEX_ERROR, "list index out of range");
    ambi_tensor_array_stack(array, 0);
    CHECK_ERROR(AMBI_VALUE_ERROR, "at least one");
    ambi_tensor_array_pop(array, -1, NULL);
    CHECK_ERROR(AMBI_INDEX_ERROR, "pop from empty list");
    CHECK(!ambi_tensor_array_put(array, 1, filled(2, 0)));
    CHECK_ERROR(AMBI_INDEX_ERROR, "out of range");
    CHECK(!ambi_tensor_array_append(array, filled(3, 0)));
    CHECK_ERROR(AMBI_VALUE_ERROR, "(3,) does not fit among those of shape (2,)");
    CHECK(ambi_tensor_array_length(array) == 0);
    vectors(-2);
    CHECK_ERROR(AMBI_VALUE_ERROR, "negative");
}

static void test_the_null_of_an_error_is_accepted(void) {
    ambi_tensor *parts[MOST_PARTS], *item = filled(2, 0);
    ambi_tensor_array *whole = vectors(2), *array = ambi_tensor_array_write(whole, 0, item);
    array = ambi_tensor_array_put(ambi_tensor_array_append(array, item), 3, item);
    array = ambi_tensor_array_insert(ambi_tensor_array_write(array, 0, item), 0, item);
    array = ambi_tensor_array_extend(ambi_tensor_array_extend(whole, array), whole);
    array = ambi_tensor_array_convert(array, AMBI_DIMS(2), AMBI_INT8);
    array = ambi_tensor_array_slice(ambi_tensor_array_pop(array, 0, &item), 0, 1, 1);
    ambi_tensor_array_get_parts(array, parts);
    CHECK(!ambi_tensor_array_with_parts(array, parts) && ambi_tensor_array_length(array) == 0);
    ambi_add(ambi_tensor_array_read(array, 0), ambi_add(joined(array), item));
    CHECK_ERROR(AMBI_INDEX_ERROR, "assignment index out of range");
    ambi_tensor_array_stack(array, 0);
    CHECK_ERROR(AMBI_VALUE_ERROR, "NULL");
}

static void test_an_array_owns_its_parts(void) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor_array *array = ambi_retain(ambi_tensor_array_append(vectors(2), filled(2, 4)));
    ambi_scope_close(scope);
    ambi_tensor *parts[MOST_PARTS];
    CHECK(ambi_tensor_array_part_count(array) <= MOST_PARTS);
    ambi_tensor_array_get_parts(array, parts);
    ambi_release(array);
    CHECK_VALUES(joined(ambi_tensor_array_with_parts(vectors(2), parts)), 4, 4);
    ambi_tensor_array_with_parts(vectors(AMBI_ANY_SIZE), parts);
    CHECK_ERROR(AMBI_VALUE_ERROR, "not those of such an array");
}

typedef struct {
    ambi_tensor *x;
    ambi_tensor_array *empty;
} prefixes;

static void append_prefix(void *context, ambi_dim turn, ambi_tensor **parts) {
    const prefixes *p = context;
    ambi_tensor_array *array = ambi_tensor_array_with_parts(p->empty, parts);
    array = ambi_tensor_array_append(array, ambi_square(ambi_slice(p->x, 0, 0, turn, 1)));
    ambi_tensor_array_get_parts(array, parts);
}

/* The squares of x[:0], x[:1] ... x[:turns - 1], one after another. */
static ambi_tensor *squared_prefixes(ambi_tensor *x, ambi_tensor *turns) {
    prefixes p = {x, vectors(AMBI_ANY_SIZE)};
    ambi_tensor *parts[MOST_PARTS];
    ambi_tensor_array_get_parts(p.empty, parts);
    ambi_for(ambi_to_dim(turns), append_prefix, &p, parts, ambi_tensor_array_part_count(p.empty));
    return joined(ambi_tensor_array_with_parts(p.empty, parts));
}

static void test_a_loop_carries_an_array_and_its_gradient(void) {
    ambi_tensor *x = ambi_arange(1, 4, 1, AMBI_FLOAT64);
    ambi_set_grad_req(x, AMBI_GRAD_WRITE);
    ambi_trace_begin();
    ambi_tensor *input = ambi_trace_input_like("x", AMBI_DIMS(3), x);
    ambi_tensor *y = squared_prefixes(input, ambi_trace_input("turns", AMBI_NO_DIMS, AMBI_INT64));
    ambi_program *program = ambi_trace_end(&y, 1);

    ambi_tensor *arguments[] = {x, ambi_full(AMBI_NO_DIMS, ambi_integer(4), AMBI_INT64)};
    for (int traced = 0; traced < 2; traced++) {
        if (traced)
            ambi_program_call(program, arguments, 2, &y, 1);
        else
            y = squared_prefixes(x, arguments[1]);
        ambi_backward(y, NULL, 0);
        CHECK_VALUES(y, 1, 1, 4, 1, 4, 9);
        CHECK_VALUES(ambi_get_grad(x), 6, 8, 6);
    }
    arguments[1] = ambi_zeros(AMBI_NO_DIMS, AMBI_INT64);
    ambi_program_call(program, arguments, 2, &y, 1);
    CHECK_ERROR(AMBI_VALUE_ERROR, "at least one");
}

static void test_items_keep_their_history_where_nothing_is_recorded(void) {
    ambi_tensor *x = filled(2, 3);
    ambi_set_grad_req(x, AMBI_GRAD_WRITE);
    ambi_tensor_array *array = vectors(2);
    ambi_set_recording(false);
    array = ambi_tensor_array_append(array, x);
    ambi_tensor *item = ambi_tensor_array_read(array, 0);
    CHECK(!ambi_requires_grad(joined(array)) && !ambi_set_recording(true));
    ambi_backward(ambi_square(item), NULL, 0);
    CHECK_VALUES(ambi_get_grad(x), 6, 6);
}

int main(void) {
    RUN(test_an_array_acts_as_a_list);
    RUN(test_items_may_differ_in_size);
    RUN(test_writing_items_of_any_size_takes_bounded_memory);
    RUN(test_mistakes_are_errors);
    RUN(test_the_null_of_an_error_is_accepted);
    RUN(test_an_array_owns_its_parts);
    RUN(test_a_loop_carries_an_array_and_its_gradient);
    RUN(test_items_keep_their_history_where_nothing_is_recorded);
    return FINISH();
}
