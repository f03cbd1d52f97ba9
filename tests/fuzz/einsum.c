/* The target for einsum. An input is a byte of choices, and the subscripts. The operands are ones,
 * shaped to fit their terms unless the choices say otherwise, so the result's sum is known. */
#include "harness.h"

enum { MOST_OPERANDS = 40, MOST_ELEMENTS = 1024, MISFITS = 0x80 };

typedef struct {
    uint64_t random;
    bool misfits;
    int ellipsis_axes;
    int64_t sizes[256]; /* plus 1, by letter; '.' has the product over an ellipsis */
} shaper;

static int64_t size_for(shaper *s, uint8_t letter) {
    static const int64_t sizes[] = {2, 1, 3, 2, 1, 2, 1, 3, 1, 2, 1, 9, 1, 2, 1, 0};
    if (!s->sizes[letter] || (s->misfits && fuzz_pick(&s->random, 6) == 0))
        s->sizes[letter] = 1 + FUZZ_PICK(&s->random, sizes);
    return s->sizes[letter] - 1;
}

static void push(ambi_dims *shape, int64_t size) {
    if (shape->count < AMBI_MAX_DIMS)
        shape->at[shape->count++] = size;
}

static ambi_dims shape_for(shaper *s, const char *term, size_t length) {
    ambi_dims shape = AMBI_NO_DIMS;
    for (size_t i = 0; i < length; i++) {
        if (strncmp(term + i, "...", 3) == 0) {
            for (int axis = 0; axis < s->ellipsis_axes; axis++)
                push(&shape, 2);
            s->sizes['.'] = 1 + (1 << s->ellipsis_axes);
        } else if (term[i] != ' ' && term[i] != '.') {
            push(&shape, size_for(s, (uint8_t)term[i]));
        }
    }
    s->misfits |= shape.count == AMBI_MAX_DIMS; /* as some may be left out */
    if (s->misfits && shape.count && fuzz_pick(&s->random, 16) == 0)
        shape.count--;
    return shape;
}

bool fuzz_einsum(uint8_t *data, size_t size) {
    if (size == 0)
        return false;
    fuzz_state = (struct fuzz_state){1 << 21, .may_run_out = true};
    shaper s = {data[0], data[0] & MISFITS, data[0] % 4};
    char *text = memmove(data, data + 1, size - 1);
    text[size - 1] = '\0';

    ambi_tensor *operands[MOST_OPERANDS];
    int count = 0;
    for (const char *term = text, *end; term; term = *end == ',' ? end + 1 : NULL) {
        end = term + strcspn(term, ",->");
        ambi_dims shape = shape_for(&s, term, (size_t)(end - term));
        if (count == MOST_OPERANDS || ambi_dim_product(shape.at, shape.count) > MOST_ELEMENTS)
            return false;
        operands[count++] = ambi_ones(shape, AMBI_FLOAT64);
    }
    ambi_tensor *result = ambi_einsum(text, operands, count, AMBI_DEFAULT_DTYPE);
    double sum = ambi_item(ambi_sum(result, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false));
    if (fuzz_take_error() != AMBI_OK)
        return false;

    /* A letter that a term repeats is one axis all the same. */
    double expected = 1;
    for (int letter = 0; letter < AMBI_COUNT(s.sizes); letter++)
        expected *= s.sizes[letter] ? (double)(s.sizes[letter] - 1) : 1;
    if (!s.misfits && expected < 0x1p53 && sum != expected)
        FINDING("einsum adds up to %g, not %g", sum, expected);
    return true;
}
