/* Looking values up among others. */
#include "ops/primitives/search.h"

#include "ops/numpy/cast.h"
#include "ops/numpy/reduce.h"
#include "ops/numpy/vectors.h"
#include "ops/ops.h"
#include "ops/primitives/effects.h"

enum {
    FEW_MEMBERS = 16, /* up to which comparing with each beats a search */
    TABLE_FACTOR = 8, /* bytes that a table may take for each element of the operands */
};

static ambi_tensor *as_row(ambi_tensor *x, ambi_dtype dtype) {
    return ambi_reshape(ambi_settle_as(x, dtype), AMBI_DIMS(1, ambi_element_count(x)));
}

ambi_tensor *ambi_searchsorted(ambi_tensor *sorted, ambi_tensor *values, bool right,
                               ambi_tensor *sorter) {
    ambi_scope scope = ambi_scope_open();
    ambi_require_vector("searchsorted", "the sorted tensor", sorted);
    if (sorter) {
        ambi_require_kind("searchsorted", ambi_dtype_of(sorter), AMBI_INTEGER);
        ambi_require_same_shape("searchsorted", &sorted->array, &sorter->array);
        sorted = ambi_take(sorted, sorter, 0);
    }
    ambi_dtype dtype = ambi_comparison_type(sorted, values);
    ambi_tensor *places = ambi_search_rows(as_row(sorted, dtype), as_row(values, dtype), right);
    return ambi_scope_return(scope, ambi_reshape(places, ambi_shape(values)));
}

ambi_tensor *ambi_digitize(ambi_tensor *x, ambi_tensor *edges, bool right) {
    ambi_require_kind("digitize", ambi_result_type(AMBI_TENSORS(x, edges)), AMBI_ORDERED);
    if (!ambi_require_vector("digitize", "the bins", edges))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *earlier = ambi_all_but_last(edges, 0), *later = ambi_all_but_first(edges, 0);
    ambi_tensor *falls = ambi_any(ambi_less(later, earlier), AMBI_ALL_AXES, false);
    ambi_refuse_if(ambi_logical_and(falls, ambi_greater(later, earlier)), AMBI_VALUE_ERROR,
                   "digitize", "the bins must only rise or only fall, unlike {0}", edges);
    ambi_tensor *rising = ambi_where(falls, ambi_flip(edges, AMBI_ALL_AXES), edges);
    ambi_tensor *below = ambi_searchsorted(rising, x, !right, NULL);
    ambi_tensor *above = ambi_subtract(ambi_dim_scalar(ambi_element_count(edges)), below);
    return ambi_scope_return(scope, ambi_where(falls, above, below));
}

/* The operands of isin, in one dtype. `members` is a vector. */
typedef struct {
    ambi_tensor *x, *members;
    ambi_tensor *lowest, *span; /* of integer members, modulo 2^64 */
} membership;

static ambi_tensor *compare_with_each(const membership *m) {
    ambi_tensor *found = ambi_zeros_like(m->x, AMBI_BOOL);
    ambi_scope scope = ambi_scope_open();
    for (int64_t i = 0; i < ambi_element_count(m->members); i++) {
        ambi_tensor *same = ambi_equal(m->x, ambi_slice_at(m->members, 0, i));
        found = ambi_scope_return(scope, ambi_logical_or(found, same));
    }
    return found;
}

static void look_in_sorted(void *context, ambi_tensor **found) {
    const membership *m = context;
    ambi_tensor *sorted =
        ambi_fill_if_empty(ambi_sort(m->members, 0, false), 0, ambi_boolean(false));
    /* A value beyond all but the last member can only be that one. */
    ambi_tensor *places = ambi_searchsorted(ambi_all_but_last(sorted, 0), m->x, false, NULL);
    *found = ambi_logical_and(ambi_equal(ambi_take(sorted, places, 0), m->x),
                              ambi_dim_scalar(ambi_element_count(m->members)));
}

static ambi_tensor *offsets_from(ambi_tensor *lowest, ambi_tensor *x) {
    return ambi_subtract(ambi_astype(x, AMBI_UINT64), lowest);
}

/* A table has an item for each integer in the members' range, and a last one for all others. */
static void look_in_table(void *context, ambi_tensor **found) {
    const membership *m = context;
    ambi_tensor *other = ambi_add(m->span, ambi_integer(1));
    ambi_dims size = AMBI_DIMS(ambi_dim_add(ambi_to_dim(other), 1));
    ambi_tensor *table = ambi_index_add(ambi_zeros_view(size, AMBI_BOOL),
                                        offsets_from(m->lowest, m->members), ambi_boolean(true), 0);
    *found = ambi_take(table, ambi_minimum(offsets_from(m->lowest, m->x), other), 0);
}

static ambi_tensor *fits_table(membership *m) {
    ambi_tensor *some = ambi_fill_if_empty(m->members, 0, ambi_boolean(false));
    m->lowest = ambi_astype(ambi_min(some, AMBI_ALL_AXES, false), AMBI_UINT64);
    m->span = offsets_from(m->lowest, ambi_max(some, AMBI_ALL_AXES, false));
    ambi_dim count = ambi_dim_add(ambi_element_count(m->x), ambi_element_count(m->members));
    return ambi_less(ambi_floor_divide(m->span, ambi_integer(TABLE_FACTOR)),
                     ambi_dim_scalar(count));
}

ambi_tensor *ambi_isin(ambi_tensor *x, ambi_tensor *members) {
    ambi_scope scope = ambi_scope_open();
    ambi_dtype dtype = ambi_comparison_type(x, members);
    membership m = {ambi_detach(ambi_settle_as(x, dtype)),
                    ambi_detach(ambi_as_vector(ambi_settle_as(members, dtype)))};
    ambi_dim count = ambi_element_count(members);
    ambi_tensor *found = NULL;
    if (!ambi_dim_is_symbol(count) && count <= FEW_MEMBERS)
        found = compare_with_each(&m);
    else if (ambi_is_kind(dtype, AMBI_INTEGER))
        ambi_cond(fits_table(&m), look_in_table, look_in_sorted, &m, &found, 1);
    else
        look_in_sorted(&m, &found);
    return ambi_scope_return(scope, found);
}
