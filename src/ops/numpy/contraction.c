/* Each operand first loses its axes of size 1, its repeated labels and the labels that it alone
 * has. Then pairs are multiplied until one term is left. Choices go by estimates of the sizes, so a
 * symbol may make them poor, but never wrong. */
#include "ops/numpy/contraction.h"

#include <math.h>

#include "ops/numpy/broadcasting.h"
#include "ops/primitives/diagonal.h"
#include "ops/primitives/matmul.h"
#include "tensor/examples.h"

enum {
    FEWEST_ROWS = 16, /* that make a matrix worth a product of its own */
    MOST_STACKED = AMBI_MAX_DIMS - 2,
};

typedef unsigned __int128 label_set;

typedef struct {
    ambi_tensor *tensor;
    ambi_labels labels;
    label_set set;
    bool intermediate; /* made here, so it can be dropped after its use */
} term;

typedef struct {
    const char *name;
    term *terms;
    int count;
    const ambi_labels *output;
    double estimates[AMBI_LABEL_COUNT];
} contraction;

/* Labels */

static label_set only(int label) {
    return (label_set)1 << label;
}

static bool has(label_set set, int label) {
    return set >> label & 1;
}

static label_set set_of(const ambi_labels *labels) {
    label_set set = 0;
    for (int i = 0; i < labels->count; i++)
        set |= only(labels->at[i]);
    return set;
}

static int count_of(label_set set) {
    return __builtin_popcountll((uint64_t)set) + __builtin_popcountll((uint64_t)(set >> 64));
}

/* -1 if it is absent. */
static int position_of(const ambi_labels *labels, int label) {
    for (int i = 0; i < labels->count; i++)
        if (labels->at[i] == label)
            return i;
    return -1;
}

/* Appends those of `labels` that are in `set`. */
static void append(ambi_labels *to, const ambi_labels *labels, label_set set) {
    for (int i = 0; i < labels->count; i++)
        if (has(set, labels->at[i]))
            to->at[to->count++] = labels->at[i];
}

static ambi_labels among(const ambi_labels *labels, label_set set) {
    ambi_labels chosen = {0};
    append(&chosen, labels, set);
    return chosen;
}

/* Estimates */

static double volume(const contraction *c, label_set set) {
    double product = 1;
    for (int half = 0; half < AMBI_LABEL_COUNT; half += 64)
        for (uint64_t bits = (uint64_t)(set >> half); bits; bits &= bits - 1)
            product *= c->estimates[half + __builtin_ctzll(bits)];
    return product;
}

/* Terms */

static term term_of(ambi_tensor *tensor, ambi_labels labels) {
    return (term){tensor, labels, set_of(&labels)};
}

/* A label that the term lacks has size 1. */
static ambi_dim size_in(const term *t, int label) {
    return has(t->set, label) ? ambi_axis_size(t->tensor, position_of(&t->labels, label)) : 1;
}

static ambi_dims sizes_in(const term *t, const ambi_labels *labels) {
    ambi_dims sizes = {labels->count, {0}};
    for (int i = 0; i < labels->count; i++)
        sizes.at[i] = size_in(t, labels->at[i]);
    return sizes;
}

/* A view with the axes in this order, which names them all, and perhaps others. */
static term arranged(const term *t, const ambi_labels *order) {
    ambi_labels labels = among(order, t->set);
    ambi_dims axes = {labels.count, {0}};
    bool moves = false;
    for (int i = 0; i < labels.count; i++) {
        axes.at[i] = position_of(&t->labels, labels.at[i]);
        moves |= axes.at[i] != i;
    }
    return term_of(moves ? ambi_transpose(t->tensor, axes) : t->tensor, labels);
}

/* The same with an axis of size 1 for each of the others. */
static ambi_tensor *spread_over(const term *t, const ambi_labels *order) {
    return ambi_reshape(arranged(t, order).tensor, sizes_in(t, order));
}

/* The labels from the longest stride to the shortest. */
static ambi_labels storage_order(const term *t) {
    ambi_dims strides = ambi_strides(t->tensor);
    ambi_labels order = t->labels;
    double steps[AMBI_MAX_DIMS];
    for (int axis = 0; axis < strides.count; axis++) {
        double step = ambi_dim_estimate(strides.at[axis]);
        int place = axis;
        for (; place > 0 && steps[place - 1] < step; place--) {
            steps[place] = steps[place - 1];
            order.at[place] = order.at[place - 1];
        }
        steps[place] = step;
        order.at[place] = t->labels.at[axis];
    }
    return order;
}

static term summed_to(const term *t, label_set kept, ambi_dtype dtype) {
    ambi_dims axes = AMBI_NO_DIMS;
    for (int axis = 0; axis < t->labels.count; axis++)
        if (!has(kept, t->labels.at[axis]))
            axes.at[axes.count++] = axis;
    return term_of(axes.count ? ambi_sum(t->tensor, axes, dtype, false)
                              : ambi_astype(t->tensor, dtype),
                   among(&t->labels, kept));
}

/* Checking sizes */

typedef struct {
    int operand, axis;
    ambi_dim size;
} place;

static void fail_to_match(const contraction *c, place a, place b) {
    ambi_fail(AMBI_VALUE_ERROR,
              "%s: axis %d of operand %d, of shape %s, does not match axis %d of operand %d, of "
              "shape %s: %s != %s",
              c->name, a.axis, a.operand, AMBI_SHAPE_TEXT(&c->terms[a.operand].tensor->array),
              b.axis, b.operand, AMBI_SHAPE_TEXT(&c->terms[b.operand].tensor->array),
              AMBI_DIM_TEXT(a.size), AMBI_DIM_TEXT(b.size));
}

/* How surely a size is not the one that broadcasts. */
static int firmness(ambi_dim size) {
    return size == 1 ? 0 : ambi_dim_is_symbol(size) && ambi_dim_estimate(size) == 1 ? 1 : 2;
}

/* Stores the axis that has each label's size. */
static void find_sizes(contraction *c, place *sources) {
    label_set seen = 0;
    for (int i = 0; i < c->count; i++) {
        const term *t = &c->terms[i];
        for (int axis = 0; axis < t->labels.count; axis++) {
            int label = t->labels.at[axis];
            place here = {i, axis, ambi_axis_size(t->tensor, axis)};
            place first = {i, position_of(&t->labels, label), size_in(t, label)};
            if (!ambi_dim_require_equal(first.size, here.size))
                fail_to_match(c, first, here);
            if (!has(seen, label) || firmness(here.size) > firmness(sources[label].size)) {
                sources[label] = here;
                c->estimates[label] = fmax(ambi_dim_estimate(here.size), 1);
            }
            seen |= only(label);
        }
    }
}

static void check_sizes(contraction *c) {
    place sources[AMBI_LABEL_COUNT];
    find_sizes(c, sources);
    for (int i = 0; i < c->count && ambi_ok(); i++) {
        term *t = &c->terms[i];
        ambi_dims wanted = {t->labels.count, {0}};
        for (int axis = 0; axis < t->labels.count; axis++)
            wanted.at[axis] = sources[t->labels.at[axis]].size;
        t->tensor = ambi_settle_ones_for(t->tensor, wanted, 0);
        for (int axis = 0; axis < t->labels.count && ambi_ok(); axis++) {
            ambi_dim size = ambi_axis_size(t->tensor, axis);
            if (size != 1 && size != wanted.at[axis] &&
                !ambi_dim_require(
                    (ambi_condition){wanted.at[axis], size, true, AMBI_CONVERSION_ERROR}))
                fail_to_match(c, sources[t->labels.at[axis]], (place){i, axis, size});
        }
    }
}

/* Simplifying one operand */

/* A factor that broadcasts along a label is one that does not depend on it. */
static term without_ones(const term *t) {
    ambi_labels labels = {0};
    ambi_dims ones = AMBI_NO_DIMS;
    for (int axis = 0; axis < t->labels.count; axis++) {
        if (ambi_axis_size(t->tensor, axis) == 1)
            ones.at[ones.count++] = axis;
        else
            labels.at[labels.count++] = t->labels.at[axis];
    }
    return term_of(ones.count ? ambi_squeeze(t->tensor, ones) : t->tensor, labels);
}

static term without_repeats(term t) {
    for (int second = 1; second < t.labels.count; second++) {
        uint8_t label = t.labels.at[second];
        int first = position_of(&t.labels, label);
        if (first == second)
            continue;
        ambi_labels labels = {0};
        for (int axis = 0; axis < t.labels.count; axis++)
            if (axis != first && axis != second)
                labels.at[labels.count++] = t.labels.at[axis];
        labels.at[labels.count++] = label;
        return without_repeats(term_of(ambi_diagonal_view(t.tensor, 0, first, second), labels));
    }
    return t;
}

/* Multiplying a pair */

/* [stack..., rows, inner] times [stack..., inner, columns], where each of the last is merged from
 * any number of axes. */
typedef struct {
    ambi_labels stack, rows, inner, columns;
} roles;

/* The outer labels of `group` that keep its axes from being merged without a copy. They may join
 * the stack instead, if the rest is large enough, and the copy would not be small beside the
 * product with `others` rows or columns. */
static label_set unmergeable(const contraction *c, const term *t, const ambi_labels *group,
                             double others) {
    ambi_dims strides = ambi_strides(t->tensor);
    ambi_labels outer = *group;
    for (outer.count--; outer.count > 0; outer.count--) {
        int axis = position_of(&t->labels, group->at[outer.count]);
        ambi_dim span = ambi_dim_multiply(strides.at[axis], ambi_axis_size(t->tensor, axis));
        if (strides.at[position_of(&t->labels, group->at[outer.count - 1])] != span)
            break;
    }
    double rest = volume(c, set_of(group) & ~set_of(&outer));
    return rest >= fmax(others, FEWEST_ROWS) ? set_of(&outer) : 0;
}

/* `order` is the one wanted for the labels of the result. */
static roles assign_roles(const contraction *c, const term *a, const term *b,
                          const ambi_labels *order) {
    label_set shared = a->set & b->set, stacked = shared & set_of(order);
    ambi_labels rows = among(order, ~b->set), columns = among(order, ~a->set);
    label_set wider = stacked | unmergeable(c, a, &rows, volume(c, b->set & ~shared)) |
                      unmergeable(c, b, &columns, volume(c, a->set & ~shared));
    ambi_labels larger = storage_order(volume(c, a->set) >= volume(c, b->set) ? a : b);
    ambi_labels inner = among(&larger, shared & ~stacked);
    stacked = count_of(wider) <= MOST_STACKED ? wider : stacked;
    return (roles){among(order, stacked), among(&rows, ~stacked), inner, among(&columns, ~stacked)};
}

/* [stack..., down, across], or its transpose if that is how the term lies in memory, since a
 * gradient is computed in the orientation that the product is given. */
static ambi_tensor *as_matrices(const term *t, const ambi_labels *stack, const ambi_labels *down,
                                const ambi_labels *across, bool *transposed) {
    ambi_labels memory = storage_order(t), order = among(stack, t->set);
    *transposed = position_of(down, memory.at[memory.count - 1]) >= 0 && across->count > 0;
    const ambi_labels *groups[] = {*transposed ? across : down, *transposed ? down : across};
    ambi_dims shape = sizes_in(t, stack);
    for (int i = 0; i < 2; i++) {
        append(&order, groups[i], t->set);
        shape.at[shape.count++] = ambi_dim_product(sizes_in(t, groups[i]).at, groups[i]->count);
    }
    return ambi_reshape(arranged(t, &order).tensor, shape);
}

static term multiply_matrices(const contraction *c, const term *a, const term *b,
                              const ambi_labels *order) {
    roles r = assign_roles(c, a, b, order);
    bool transpose_a, transpose_b;
    ambi_tensor *left = as_matrices(a, &r.stack, &r.rows, &r.inner, &transpose_a);
    ambi_tensor *right = as_matrices(b, &r.stack, &r.inner, &r.columns, &transpose_b);
    ambi_tensor *product = ambi_apply_matmul(left, transpose_a, right, transpose_b);
    ambi_labels labels = r.stack;
    append(&labels, &r.rows, a->set);
    append(&labels, &r.columns, b->set);
    ambi_dims shape = ambi_shape(product);
    for (shape.count = r.stack.count; shape.count < labels.count; shape.count++) {
        int label = labels.at[shape.count];
        shape.at[shape.count] = size_in(has(a->set, label) ? a : b, label);
    }
    return term_of(ambi_reshape(product, shape), labels);
}

/* The result's axes are in `order` unless that would take a copy. */
static term multiply_pair(const contraction *c, const term *a, const term *b,
                          const ambi_labels *order) {
    label_set kept = set_of(order), shared = a->set & b->set;
    if (shared & ~kept && count_of(shared & kept) <= MOST_STACKED) {
        bool swaps = order->count > 0 && !has(b->set, order->at[order->count - 1]);
        return multiply_matrices(c, swaps ? b : a, swaps ? a : b, order);
    }
    ambi_labels all = *order;
    append(&all, &a->labels, ~kept);
    term product = term_of(ambi_multiply(spread_over(a, &all), spread_over(b, &all)), all);
    return summed_to(&product, kept, ambi_dtype_of(product.tensor));
}

/* The order of the pairs */

/* The labels by how many terms have them. The output counts as three. */
typedef struct {
    label_set twice, thrice; /* or more often */
} census;

static census take_census(const contraction *c) {
    label_set once = set_of(c->output);
    census found = {once, once};
    for (const term *t = c->terms; t < c->terms + c->count; t++) {
        found.thrice |= found.twice & t->set;
        found.twice |= once & t->set;
        once |= t->set;
    }
    return found;
}

typedef struct {
    int first, second;
    label_set kept;
    double costs[4]; /* the first that differs decides */
} pairing;

/* A product should fit in a tensor, have a label in common, free the most memory, and be little
 * work, in that order. */
static pairing weigh_pair(const contraction *c, census labels, int first, int second) {
    label_set a = c->terms[first].set, b = c->terms[second].set;
    label_set kept = (a ^ b) | (a & b & labels.thrice);
    double growth = volume(c, kept) - volume(c, a) - volume(c, b);
    return (pairing){
        first, second, kept, {count_of(kept) > AMBI_MAX_DIMS, !(a & b), growth, volume(c, a | b)}};
}

static bool is_cheaper(const pairing *a, const pairing *b) {
    for (int i = 0; i < AMBI_COUNT(a->costs); i++)
        if (a->costs[i] != b->costs[i])
            return a->costs[i] < b->costs[i];
    return false;
}

static pairing choose_pair(const contraction *c) {
    census labels = take_census(c);
    pairing best = weigh_pair(c, labels, 0, 1);
    for (int second = 2; second < c->count; second++) {
        for (int first = 0; first < second; first++) {
            pairing other = weigh_pair(c, labels, first, second);
            best = is_cheaper(&other, &best) ? other : best;
        }
    }
    return best;
}

/* An intermediate result takes the order that costs nothing. */
static ambi_labels order_for(const contraction *c, const term *a, const term *b, label_set kept) {
    if (c->count == 2)
        return among(c->output, kept);
    ambi_labels of_a = storage_order(a), of_b = storage_order(b),
                order = among(&of_a, b->set & kept);
    append(&order, &of_a, ~b->set);
    append(&order, &of_b, ~a->set);
    return order;
}

static void multiply_next_pair(contraction *c) {
    pairing pair = choose_pair(c);
    if (count_of(pair.kept) > AMBI_MAX_DIMS) {
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: an intermediate result would have %d axes, and a tensor has at most %d; "
                  "merge axes with reshape first",
                  c->name, count_of(pair.kept), AMBI_MAX_DIMS);
        return;
    }
    term *a = &c->terms[pair.first], *b = &c->terms[pair.second];
    ambi_labels order = order_for(c, a, b, pair.kept);
    ambi_scope scope = ambi_scope_open();
    term product = multiply_pair(c, a, b, &order);
    product.tensor = ambi_scope_return(scope, product.tensor);
    product.intermediate = true;
    ambi_drop(a->intermediate ? a->tensor : NULL);
    ambi_drop(b->intermediate ? b->tensor : NULL);
    *a = product;
    *b = c->terms[--c->count];
}

/* The whole */

static ambi_tensor *contract_one(const contraction *c, ambi_dtype dtype) {
    ambi_labels order = among(c->output, c->terms->set);
    append(&order, &c->terms->labels, ~set_of(c->output));
    term source = arranged(c->terms, &order), total = summed_to(&source, set_of(c->output), dtype);
    return spread_over(&total, c->output);
}

static ambi_tensor *contract_many(contraction *c, ambi_dtype dtype) {
    label_set needed = take_census(c).twice;
    /* Half types are rounded only once. */
    bool in_steps = c->count > 2 || (c->terms[0].set | c->terms[1].set) & ~needed;
    ambi_dtype working =
        in_steps && ambi_is_kind(dtype, AMBI_REAL) ? ambi_dtypes[dtype].lane : dtype;
    for (term *t = c->terms; t < c->terms + c->count; t++)
        *t = summed_to(t, needed, working);
    while (c->count > 1 && ambi_ok())
        multiply_next_pair(c);
    return ambi_ok() ? ambi_contiguous(ambi_astype(spread_over(c->terms, c->output), dtype))
                     : ambi_poison();
}

ambi_tensor *ambi_contract(const char *name, ambi_tensor *const *operands,
                           const ambi_labels *inputs, int count, const ambi_labels *output,
                           ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    contraction c = {name, AMBI_TEMPORARY(term, count), count, output};
    for (int i = 0; i < count && ambi_ok(); i++)
        c.terms[i] = term_of(ambi_prepare(operands[i]), inputs[i]);
    if (ambi_ok())
        check_sizes(&c);
    for (int i = 0; i < count && ambi_ok(); i++)
        c.terms[i] = without_repeats(without_ones(&c.terms[i]));
    if (!ambi_ok())
        return ambi_scope_return(scope, ambi_poison());
    return ambi_scope_return(scope,
                             count == 1 ? contract_one(&c, dtype) : contract_many(&c, dtype));
}
