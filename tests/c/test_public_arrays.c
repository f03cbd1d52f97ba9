/* Each public function that makes, indexes or rearranges tensors, called from C on a case that can
 * be worked by hand. The operator table checks them at length, through Python. */
#include "values.h"

#define USUAL AMBI_DEFAULT_DTYPE

static ambi_tensor *grid(void) {
    return in_rows(2, REALS(1, 2, 3, 4, 5, 6));
}

static void queries(void) {
    ambi_tensor *x = grid();
    CHECK(strspn(ambi_version(), "0123456789.") >= strlen("0.1.0"));
    CHECK(strstr("baseline avx2 avx512 neon", ambi_instruction_set()));
    ambi_set_num_threads(2);
    CHECK(ambi_get_num_threads() == 2);
    CHECK(ambi_device_of(x) == AMBI_CPU && !ambi_is_lazy(x));
    GIVES(listed(ambi_strides(ambi_matrix_transpose(x))), 1, 3);
    CHECK(ambi_dtype_size(AMBI_COMPLEX64) == 8 && ambi_dtype_size(AMBI_UINT16) == 2);
    CHECK(ambi_promote_types(AMBI_INT16, AMBI_UINT32) == AMBI_INT64);
    CHECK(ambi_can_cast(AMBI_INT16, AMBI_FLOAT32) && !ambi_can_cast(AMBI_INT16, AMBI_UINT32));
}

static void limits(void) {
    ambi_expand_dims(ambi_zeros((ambi_dims){AMBI_MAX_DIMS}, USUAL), AMBI_DIMS(0));
    CHECK_ERROR(AMBI_VALUE_ERROR, "16");
    ambi_dim_add(AMBI_DIM_LIMIT, AMBI_DIM_LIMIT);
    CHECK(ambi_take_error(NULL) != AMBI_OK);
    ambi_flip(grid(), AMBI_DIMS(2));
    CHECK_ERROR(AMBI_AXIS_ERROR, "flip");
    ambi_invert(grid());
    CHECK_ERROR(AMBI_TYPE_ERROR, "float64");
    ambi_add(ambi_zeros(AMBI_DIMS(1), AMBI_UINT8), ambi_integer(256));
    CHECK_ERROR(AMBI_OVERFLOW_ERROR, "256");
}

static void count_release(void *count) {
    ++*(int *)count;
}

static void borrowed_memory(void) {
    double numbers[] = {1, 2, 3, 4, 5, 6};
    int releases = 0;
    ambi_scope scope = ambi_scope_open();
    ambi_memory memory = {numbers, AMBI_FLOAT64, AMBI_DIMS(3, 2), .release = count_release,
                          .context = &releases};
    GIVES(ambi_slice_at(ambi_from_memory(&memory), 1, 1), 2, 4, 6);
    memory.strides = AMBI_DIMS(1, 3);
    GIVES(ambi_slice_at(ambi_from_memory(&memory), 1, 1), 4, 5, 6);
    memory.reserved[3] = 1;
    ambi_from_memory(&memory);
    CHECK_ERROR(AMBI_VALUE_ERROR, "newer library");
    ambi_scope_close(scope);
    CHECK(releases == 3);
}

static void creation(void) {
    ambi_tensor *step, *made[2];
    GIVES(ambi_zeros_like(REALS(1, 2), USUAL), 0, 0);
    GIVES(ambi_full_like(REALS(1, 2), ambi_scalar(7), USUAL), 7, 7);
    GIVES(ambi_arange_real(0, 1, 0.4, USUAL), 0, 0.4, 0.8);
    GIVES(ambi_linspace(0, 1, 4, false, USUAL), 0, 0.25, 0.5, 0.75);
    ambi_interval span = {ambi_scalar(1), ambi_scalar(9), 3, .endpoint = true};
    GIVES(ambi_linspace_with(span, USUAL, &step), 1, 5, 9);
    GIVES(step, 4);
    GIVES(ambi_logspace(span, ambi_scalar(2), USUAL), 2, 32, 512);
    GIVES(ambi_geomspace(span, USUAL), 1, 3, 9);
    ambi_meshgrid(TENSORS(REALS(1, 2), REALS(3, 4, 5)), AMBI_GRID_CARTESIAN, made);
    GIVES(made[0], 1, 2, 1, 2, 1, 2);
    ambi_tensor *v = REALS(1, 2);
    ambi_meshgrid(TENSORS(v, REALS(3, 4, 5)), AMBI_GRID_SPARSE | AMBI_GRID_VIEWS, made);
    HAS_SHAPE(made[0], 2, 1);
    CHECK(ambi_data(made[0]) == ambi_data(v));
    ambi_ix(TENSORS(WHOLES(0, 1), MASK(1, 0, 1)), made);
    HAS_SHAPE(made[1], 1, 2);
    GIVES(ambi_indices(AMBI_DIMS(2, 2), USUAL), 0, 0, 1, 1, 0, 1, 0, 1);
    GIVES(ambi_bartlett(5, USUAL), 0, 0.5, 1, 0.5, 0);
    GIVES(ambi_blackman(5, USUAL), 0, 0.34, 1, 0.34, 0);
    GIVES(ambi_hamming(3, USUAL), 0.08, 1, 0.08);
    GIVES(ambi_hanning(4, USUAL), 0, 0.75, 0.75, 0);
    GIVES(ambi_kaiser(3, ambi_scalar(1), USUAL), 0.78984831, 1, 0.78984831);
}

static void diagonals(void) {
    GIVES(ambi_diagonal(grid(), 1, 0, 1), 2, 6);
    GIVES(ambi_diag(grid(), 0), 1, 5);
    GIVES(ambi_matrix_trace(grid(), 1, 0, 1, USUAL), 8);
    GIVES(ambi_diagflat(REALS(7), -1), 0, 0, 7, 0);
    GIVES(ambi_fill_diagonal(grid(), ambi_scalar(0), false), 0, 2, 3, 4, 0, 6);
    GIVES(ambi_tri(2, 3, 0, USUAL), 1, 0, 0, 1, 1, 0);
    GIVES(ambi_tril(grid(), 0), 1, 0, 0, 4, 5, 0);
    GIVES(ambi_triu(grid(), 1), 0, 2, 3, 0, 0, 6);
    GIVES(ambi_tril_indices(2, 2, 0), 0, 1, 1, 0, 0, 1);
    GIVES(ambi_triu_indices(2, 2, 1), 0, 1);
    GIVES(ambi_vander(REALS(2, 3), 3, false), 4, 2, 1, 9, 3, 1);
}

static void views(void) {
    ambi_tensor *x = grid(), *box = ambi_zeros(AMBI_DIMS(1, 2, 3), USUAL);
    GIVES(ambi_ravel(x, AMBI_FIRST_AXIS_FASTEST), 1, 4, 2, 5, 3, 6);
    const ambi_element_order order = AMBI_LAST_AXIS_FASTEST;
    CHECK(ambi_data(ambi_reshape_with(x, AMBI_DIMS(6), order, AMBI_VIEW_OR_COPY)) == ambi_data(x));
    CHECK(ambi_data(ambi_reshape_with(x, AMBI_DIMS(6), order, AMBI_ALWAYS_COPY)) != ambi_data(x));
    ambi_reshape_with(ambi_matrix_transpose(x), AMBI_DIMS(6), order, AMBI_ALWAYS_VIEW);
    CHECK_ERROR(AMBI_VALUE_ERROR, "reshape");
    HAS_SHAPE(ambi_flatten(box, 1, 2), 1, 6);
    HAS_SHAPE(ambi_moveaxis(box, 0, 2), 2, 3, 1);
    HAS_SHAPE(ambi_moveaxes(box, AMBI_DIMS(0, 1), AMBI_DIMS(2, 1)), 3, 2, 1);
    HAS_SHAPE(ambi_rollaxis(box, 0, 2), 2, 1, 3);
    HAS_SHAPE(ambi_squeeze(box, AMBI_ALL_AXES), 2, 3);
    HAS_SHAPE(ambi_atleast(REALS(1, 2), 3), 1, 2, 1);
    GIVES(ambi_rot90(x, 1, 0, 1), 3, 6, 2, 5, 1, 4);
    GIVES(ambi_trim_zeros(REALS(0, 1, 0), true, false, AMBI_DIMS(0)), 1, 0);
    ambi_tensor *pair[] = {REALS(7), x};
    ambi_broadcast_arrays(pair, 2);
    HAS_SHAPE(pair[0], 2, 3);
}

static void indexing(void) {
    ambi_index_item items[] = {AMBI_AT(1), AMBI_NEW_AXIS, AMBI_RANGE(AMBI_OPEN, AMBI_OPEN, -2),
                               AMBI_ELLIPSIS, AMBI_BY(WHOLES(2, 0))};
    GIVES(ambi_index(grid(), items, 3), 6, 4);
    HAS_SHAPE(ambi_index(grid(), items, 3), 1, 2);
    GIVES(ambi_index(grid(), items + 3, 2), 3, 1, 6, 4);
    const ambi_item_kind kinds[] = {AMBI_ITEM_INTEGER, AMBI_ITEM_NEW_AXIS, AMBI_ITEM_SLICE,
                                    AMBI_ITEM_ELLIPSIS, AMBI_ITEM_ARRAY};
    for (int i = 0; i < 5; i++)
        CHECK(items[i].kind == kinds[i]);

    ambi_tensor *v = REALS(10, 20, 30), *mask = MASK(1, 0, 1), *coordinates[2];
    GIVES(ambi_take_with(v, WHOLES(-1, 4), 0, AMBI_INDEX_WRAP), 30, 20);
    GIVES(ambi_take_with(v, WHOLES(-1, 4), 0, AMBI_INDEX_CLIP), 10, 30);
    GIVES(ambi_put(grid(), WHOLES(4), REALS(0), AMBI_INDEX_CHECK), 1, 2, 3, 4, 0, 6);
    GIVES(ambi_put_along_axis(grid(), in_rows(2, WHOLES(2, 0)), ambi_scalar(0), &(int64_t){1}), 1,
          2, 0, 0, 5, 6);
    GIVES(ambi_one_hot(WHOLES(1), 3, USUAL), 0, 1, 0);
    GIVES(ambi_embedding(WHOLES(1), grid(), NULL), 4, 5, 6);
    GIVES(ambi_choose(WHOLES(1, 0, 1), TENSORS(v, REALS(7)), AMBI_INDEX_CHECK), 7, 20, 7);
    ambi_unravel_index(WHOLES(4), AMBI_DIMS(2, 3), AMBI_LAST_AXIS_FASTEST, coordinates);
    GIVES(ambi_ravel_multi_index(coordinates, AMBI_DIMS(2, 3), (ambi_index_mode[2]){0},
                                 AMBI_FIRST_AXIS_FASTEST),
          3);
    GIVES(ambi_argwhere(in_rows(2, MASK(0, 1, 1, 1))), 0, 1, 1, 0, 1, 1);
    GIVES(ambi_flatnonzero(mask), 0, 2);
    GIVES(ambi_compress(mask, grid(), 1), 1, 3, 4, 6);
    GIVES(ambi_select(&mask, &v, 1, ambi_scalar(0)), 10, 0, 30);
    GIVES(ambi_assign_where(grid(), mask, v), 10, 2, 30, 10, 5, 30);
    GIVES(ambi_putmask(v, mask, REALS(7, 8)), 7, 20, 7);
}

static void joins(void) {
    ambi_tensor *a = REALS(1, 2), *b = REALS(3, 4), *pieces[2];
    HAS_SHAPE(ambi_vstack(TENSORS(a, b, a)), 3, 2);
    HAS_SHAPE(ambi_dstack(TENSORS(a, b, a)), 1, 2, 3);
    GIVES(ambi_hstack(TENSORS(a, b)), 1, 2, 3, 4);
    GIVES(ambi_column_stack(TENSORS(a, b)), 1, 3, 2, 4);
    GIVES(ambi_join_nested(&(ambi_nest){NULL, LIST(ambi_nest, {b}, {a})}), 3, 4, 1, 2);
    ambi_split(grid(), &(ambi_dim){1}, 2, 1, pieces);
    GIVES(pieces[1], 2, 3, 5, 6);
    ambi_array_split(grid(), 2, 1, pieces);
    GIVES(pieces[1], 3, 6);
    GIVES(ambi_delete(grid(), AMBI_AT(1), 1), 1, 3, 4, 6);
    GIVES(ambi_insert(a, AMBI_AT(1), b, 0), 1, 3, 4, 2);
}

static void resampling(void) {
    static const double margins[][2] = {
        [AMBI_PAD_CONSTANT] = {-5, -5},     [AMBI_PAD_REFLECT] = {9, 3},
        [AMBI_PAD_REPLICATE] = {1, 1},      [AMBI_PAD_CIRCULAR] = {0, 7},
        [AMBI_PAD_SYMMETRIC] = {3, 1},      [AMBI_PAD_REFLECT_ODD] = {-7, -1},
        [AMBI_PAD_SYMMETRIC_ODD] = {-1, 1}, [AMBI_PAD_RAMP] = {-5, -2},
        [AMBI_PAD_MAXIMUM] = {9, 9},        [AMBI_PAD_MINIMUM] = {0, 0},
        [AMBI_PAD_MEAN] = {4, 4},           [AMBI_PAD_MEDIAN] = {3, 3},
    };
    ambi_padding padding = {.widths = {AMBI_DIMS(2), AMBI_DIMS(0)}, .values = ambi_scalar(-5)};
    for (size_t i = 0; i < sizeof margins / sizeof *margins; i++) {
        padding.mode = (ambi_pad_mode)i;
        GIVES(ambi_slice(ambi_pad_with(REALS(1, 3, 9, 0, 7), &padding), 0, 0, 2, 1), margins[i][0],
              margins[i][1]);
    }
    ambi_tensor *v = REALS(0, 12);
    GIVES(ambi_pad(v, AMBI_DIMS(-1), AMBI_DIMS(1), AMBI_PAD_CONSTANT, ambi_scalar(7)), 12, 7);
    GIVES(ambi_interpolate(v, AMBI_DIMS(4), AMBI_INTERPOLATE_NEAREST), 0, 0, 12, 12);
    GIVES(ambi_interpolate(v, AMBI_DIMS(4), AMBI_INTERPOLATE_LINEAR), 0, 3, 9, 12);
    GIVES(ambi_interpolate_by(v, LIST(double, 2), AMBI_INTERPOLATE_LINEAR_CORNERS), 0, 4, 8, 12);
    GIVES(ambi_tile(v, AMBI_DIMS(2)), 0, 12, 0, 12);
    GIVES(ambi_repeat(v, 2, 0), 0, 0, 12, 12);
    GIVES(ambi_repeat_each(v, WHOLES(1, 2), 0), 0, 12, 12);
    GIVES(ambi_resize(v, AMBI_DIMS(3)), 0, 12, 0);
    GIVES(ambi_roll(grid(), AMBI_DIMS(1), AMBI_DIMS(1)), 3, 1, 2, 6, 4, 5);
    ambi_tensor *byte = ambi_packbits(MASK(1, 1), 0, AMBI_HIGH_BIT_FIRST);
    GIVES(byte, 192);
    GIVES(ambi_unpackbits(byte, 0, &(ambi_dim){-1}, AMBI_LOW_BIT_FIRST), 0, 0, 0, 0, 0, 0, 1);
}

static void one_rank(void) {
    const ambi_placement *placement = ambi_make_placement(AMBI_CPU, &(int64_t){0}, AMBI_DIMS(1, 1));
    GIVES(listed(ambi_placement_mesh(placement)), 1, 1);
    CHECK(ambi_placement_ranks(placement)[0] == 0 && !ambi_placement_of(grid()));
    ambi_tensor *whole = ambi_to_global(grid(), placement, AMBI_DIMS(-1, AMBI_PARTIAL_SUM));
    CHECK(ambi_placement_of(whole) == placement);
    GIVES(listed(ambi_sbp_of(whole)), 1, AMBI_PARTIAL_SUM);
    GIVES(ambi_to_local(whole), 1, 2, 3, 4, 5, 6);
    ambi_dims mesh = {AMBI_MAX_MESH_AXES + 1, {1, 1, 1, 1, 1, 1, 1, 1, 1}};
    CHECK(!ambi_make_placement(AMBI_CPU, &(int64_t){0}, mesh));
    CHECK_ERROR(AMBI_VALUE_ERROR, "8");
}

int main(void) {
    RUN(queries);
    RUN(limits);
    RUN(borrowed_memory);
    RUN(creation);
    RUN(diagonals);
    RUN(views);
    RUN(indexing);
    RUN(joins);
    RUN(resampling);
    RUN(one_rank);
    return FINISH();
}
