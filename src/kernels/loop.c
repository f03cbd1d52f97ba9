#include "kernels/loop.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/zeros.h"

enum {
    GRAIN = 24576,       /* additions that are worth a thread */
    STAGE_BYTES = 16384, /* all of a call's tiles together; a third of a small L1 cache */
    BAND_BYTES = 262144, /* the same if one is transposed; half of a small L2 cache */
    BAND_ROWS = 64,
    ROW_PIECE = 16384, /* columns, where a few long rows are shared among threads */
    SHORT_ROW = 16,    /* columns that are too few to keep a body's vectors busy */
    FOLD = 512,        /* columns of a constant's tile */
    SMALL_MATRIX = 64, /* elements that take less time than finding them does */
};

/* The iteration space, with at least two axes: outer ones, then rows, then columns. */
typedef struct {
    const ambi_loop *loop;
    int count, ndim;
    int64_t shape[AMBI_MAX_DIMS + 2];
    bool flat;           /* rows are short, so the body is given each tile as one row */
    int64_t grain;       /* elements that are worth a thread */
    uint64_t staged;     /* operands that go through a tile, by bit */
    bool sparse;         /* the outputs are huge, and spare their zeros (kernels/zeros.h) */
    int64_t staged_size; /* bytes per element of all those together */
    struct {
        char *data;
        ambi_dtype dtype;
        int64_t strides[AMBI_MAX_DIMS + 2]; /* in bytes */
    } operands[AMBI_MAX_OPERANDS];
} space;

static const ambi_array *operand_at(const ambi_loop *loop, const ambi_array *inputs,
                                    const ambi_array *outputs, int index) {
    return index < loop->inputs ? &inputs[index] : &outputs[index - loop->inputs];
}

static bool is_per_row(const ambi_loop *loop, int index) {
    return loop->per_row >> index & 1;
}

/* Adds an axis inside the others, merged with the last one if every operand allows it. */
static void add_axis(space *s, int64_t size, const int64_t *strides, bool may_merge) {
    for (int i = 0; i < s->count && may_merge; i++)
        may_merge = s->operands[i].strides[s->ndim - 1] == strides[i] * size;
    may_merge = may_merge || (s->ndim == 2 && s->shape[1] == 1);
    if (may_merge)
        s->shape[s->ndim - 1] *= size;
    else
        s->shape[s->ndim++] = size;
    for (int i = 0; i < s->count; i++)
        s->operands[i].strides[s->ndim - 1] = strides[i];
}

static void choose_staging(space *s) {
    const ambi_loop *loop = s->loop;
    s->staged = 0;
    s->staged_size = 0;
    for (int i = 0; i < s->count && loop->body; i++) {
        int64_t size = ambi_dtypes[loop->dtypes[i]].size;
        int64_t columns = s->shape[s->ndim - 1];
        const int64_t *strides = s->operands[i].strides + s->ndim - 2;
        bool adjacent = (is_per_row(loop, i) || columns == 1 || strides[1] == size) &&
                        (!s->flat || strides[0] == columns * size);
        if (!adjacent || s->operands[i].dtype != loop->dtypes[i] ||
            (s->sparse && i >= loop->inputs)) {
            s->staged |= UINT64_C(1) << i;
            s->staged_size += size;
        }
    }
    if (s->sparse && !loop->body) {
        s->staged = UINT64_C(1) << 1;
        s->staged_size = ambi_dtypes[s->operands[1].dtype].size;
    }
}

/* Lists the axes from the farthest apart in `array` to the closest. */
static void order_axes(const ambi_array *array, int *order) {
    int64_t distances[AMBI_MAX_DIMS];
    for (int axis = 0; axis < array->ndim; axis++) {
        int64_t distance = array->shape[axis] == 1 ? INT64_MAX : llabs(array->strides[axis]);
        int slot = axis;
        for (; slot > 0 && distances[slot - 1] < distance; slot--) {
            distances[slot] = distances[slot - 1];
            order[slot] = order[slot - 1];
        }
        distances[slot] = distance;
        order[slot] = axis;
    }
}

/* The axis that had best be the rows: one along which an input is closer than along the columns,
 * so that the input is transposed in blocks; or a longer one, if the matrices would be tiny. */
static int best_rows(const space *s) {
    int last = s->ndim - 1, best = last;
    for (int i = 0; i < s->loop->inputs && best == last; i++) {
        const int64_t *strides = s->operands[i].strides;
        for (int axis = 0; axis < last; axis++)
            if (strides[axis] != 0 && llabs(strides[axis]) < llabs(strides[best]))
                best = axis;
    }
    best = best == last ? last - 1 : best;
    for (int axis = last - 1; axis >= 0 && s->shape[best] * s->shape[last] < SMALL_MATRIX; axis--)
        best = s->shape[axis] > s->shape[best] ? axis : best;
    return best;
}

static void move_inward(int64_t *items, int from, int to) {
    int64_t moved = items[from];
    memmove(items + from, items + from + 1, (size_t)(to - from) * sizeof *items);
    items[to] = moved;
}

static void move_axis_inward(space *s, int from, int to) {
    move_inward(s->shape, from, to);
    for (int i = 0; i < s->count; i++)
        move_inward(s->operands[i].strides, from, to);
}

/* The operands whose elements are adjacent along `axis`, by bit. */
static uint64_t adjacent_along(const space *s, int axis) {
    uint64_t adjacent = 0;
    for (int i = 0; i < s->count; i++) {
        const int64_t *strides = s->operands[i].strides;
        if (strides[axis] == ambi_dtypes[s->operands[i].dtype].size && strides[s->ndim - 1] != 0)
            adjacent |= UINT64_C(1) << i;
    }
    return adjacent;
}

static void choose_rows(space *s) {
    int best = best_rows(s), rows = s->ndim - 2, columns = rows + 1;
    if (best != rows)
        move_axis_inward(s, best, rows);
    /* If most operands are transposed, it is less work to transpose the others. */
    if (s->shape[rows] >= SHORT_ROW && s->shape[columns] >= SHORT_ROW &&
        __builtin_popcountll(adjacent_along(s, rows)) >
            __builtin_popcountll(adjacent_along(s, columns)))
        move_axis_inward(s, rows, columns);
    s->flat = s->shape[columns] < SHORT_ROW && s->shape[rows] >= SHORT_ROW;
}

/* A vector holds more elements that are narrow, so it takes more of them to be worth a thread. */
static int64_t grain_of(const space *s) {
    int64_t widest = 1;
    for (int i = 0; i < s->count; i++)
        widest = ambi_max64(widest, ambi_dtypes[s->operands[i].dtype].size);
    return s->loop->cost == 1 && widest == 1 ? 4L * GRAIN : GRAIN / s->loop->cost;
}

/* With `keep_last`, the axes stay in order, and the columns are exactly the operands' last axis.
 * Otherwise they follow the first output's memory. Returns false if there are no elements. */
static bool lay_out(space *s, const ambi_loop *loop, const ambi_array *inputs,
                    const ambi_array *outputs, bool keep_last) {
    s->loop = loop;
    s->count = loop->inputs + loop->outputs;
    s->ndim = 2;
    s->shape[0] = s->shape[1] = 1;
    int ndim = 0;
    for (int i = 0; i < s->count; i++) {
        const ambi_array *array = operand_at(loop, inputs, outputs, i);
        s->operands[i].data = array->data;
        s->operands[i].dtype = array->dtype;
        s->operands[i].strides[0] = s->operands[i].strides[1] = 0;
        ndim = array->ndim > ndim ? array->ndim : ndim;
    }
    bool any_order = !keep_last && !loop->per_row, reordered = any_order && outputs->ndim == ndim;
    int order[AMBI_MAX_DIMS];
    if (reordered)
        order_axes(outputs, order);
    for (int turn = 0; turn < ndim; turn++) {
        int from_end = ndim - (reordered ? order[turn] : turn);
        int64_t size = 1, strides[AMBI_MAX_OPERANDS];
        for (int i = 0; i < s->count; i++) {
            const ambi_array *array = operand_at(loop, inputs, outputs, i);
            int axis = array->ndim - from_end;
            bool varies = axis >= 0 && array->shape[axis] != 1;
            size = varies ? array->shape[axis] : size;
            strides[i] = varies ? array->strides[axis] * ambi_dtypes[array->dtype].size : 0;
        }
        if (size == 0)
            return false;
        bool kept = from_end == 1 && (keep_last || (size == 1 && loop->per_row));
        if (size != 1 || kept)
            add_axis(s, size, strides, !kept);
    }
    s->flat = false;
    if (any_order && s->ndim > 2)
        choose_rows(s);
    s->grain = grain_of(s);
    /* A row that is never cut might not fit in a tile. */
    s->sparse =
        ambi_spares_zeros(outputs) && (!loop->whole_rows || s->shape[s->ndim - 1] <= STAGE_BYTES);
    choose_staging(s);
    return true;
}

static ambi_patch block_of(const space *s, int index, char *data) {
    const int64_t *strides = s->operands[index].strides + s->ndim - 2;
    return (ambi_patch){data, s->operands[index].dtype, strides[0], strides[1]};
}

/* Runs the body on one tile. `fresh` is false if the tile is no larger than the one before, which
 * leaves operands that are the same everywhere already in place. */
static void run_tile(const space *s, char *const *data, int64_t rows, int64_t columns,
                     int64_t capacity, bool fresh, char *memory) {
    const ambi_loop *loop = s->loop;
    char *seen[AMBI_MAX_OPERANDS], *next = memory + ambi_round_up(loop->scratch_bytes, 64);
    int64_t row_strides[AMBI_MAX_OPERANDS];
    for (int i = 0; i < s->count; i++) {
        ambi_patch source = block_of(s, i, data[i]);
        seen[i] = data[i];
        row_strides[i] = source.row_stride;
        if (!(s->staged >> i & 1))
            continue;
        int64_t size = ambi_dtypes[loop->dtypes[i]].size;
        int64_t width = is_per_row(loop, i) ? 1 : columns;
        bool same_rows = source.row_stride == 0 && i < loop->inputs;
        bool one_row = same_rows && !s->flat;
        seen[i] = next;
        next += ambi_round_up(capacity * size, 64);
        row_strides[i] = one_row ? 0 : width * size;
        if (i < loop->inputs && (fresh || !same_rows || (source.stride != 0 && !s->flat)))
            ambi_convert_patch((ambi_patch){seen[i], loop->dtypes[i], row_strides[i], size}, source,
                               one_row ? 1 : rows, width);
    }
    loop->body(seen, row_strides, s->flat ? 1 : rows, s->flat ? rows * columns : columns, memory);
    for (int i = loop->inputs; i < s->count; i++) {
        if (!(s->staged >> i & 1))
            continue;
        ambi_patch tile = {seen[i], loop->dtypes[i], row_strides[i],
                           ambi_dtypes[loop->dtypes[i]].size};
        (s->sparse ? ambi_store_sparing_zeros : ambi_convert_patch)(
            block_of(s, i, data[i]), tile, rows, is_per_row(loop, i) ? 1 : columns);
    }
}

static void copy_tile(const space *s, char *const *data, int64_t rows, int64_t columns,
                      char *memory) {
    ambi_patch tile = {memory, s->operands[1].dtype, columns * s->staged_size, s->staged_size};
    ambi_convert_patch(tile, block_of(s, 0, data[0]), rows, columns);
    ambi_store_sparing_zeros(block_of(s, 1, data[1]), tile, rows, columns);
}

typedef struct {
    int64_t rows, columns;
} extent;

static extent tile_extent(const space *s, int64_t rows, int64_t columns) {
    if (!s->staged)
        return (extent){rows, columns};
    /* An operand whose rows are adjacent is best moved in tiles a cache line or more high. These
     * are wide too, so that the other operands are read in long runs. */
    bool transposes = !s->flat && !s->loop->whole_rows && rows >= SHORT_ROW &&
                      adjacent_along(s, s->ndim - 2) & s->staged;
    int64_t bytes = transposes ? BAND_BYTES : STAGE_BYTES;
    int64_t elements = ambi_max64(bytes / s->staged_size / 64 * 64, 64);
    int64_t width = transposes ? ambi_max64(elements / BAND_ROWS / 16 * 16, 16) : elements;
    width = s->loop->whole_rows || s->flat ? columns : ambi_min64(width, columns);
    int64_t height = ambi_max64(elements / width, 1);
    return (extent){ambi_min64(transposes ? ambi_min64(height, BAND_ROWS) : height, rows), width};
}

/* Whether long rows need staging only for inputs that are the same all along them. */
static bool stages_only_constants(const space *s, int64_t columns) {
    bool only = s->staged && s->loop->body && !s->flat && !s->sparse && !s->loop->whole_rows &&
                !s->loop->per_row && columns >= 8L * FOLD;
    for (int i = 0; i < s->count && only; i++)
        only = !(s->staged >> i & 1) || (i < s->loop->inputs && block_of(s, i, NULL).stride == 0);
    return only && FOLD * s->staged_size <= STAGE_BYTES;
}

/* Runs one such row as a matrix, whose rows share a tile so small that it stays in the cache. */
static void run_folded(const space *s, char *const *data, int64_t row, int64_t columns,
                       char *memory) {
    char *seen[AMBI_MAX_OPERANDS], *next = memory + ambi_round_up(s->loop->scratch_bytes, 64);
    int64_t strides[AMBI_MAX_OPERANDS];
    for (int i = 0; i < s->count; i++) {
        ambi_patch source = block_of(s, i, data[i]);
        seen[i] = source.data += row * source.row_stride;
        strides[i] = FOLD * source.stride;
        if (s->staged >> i & 1) {
            int64_t size = ambi_dtypes[s->loop->dtypes[i]].size;
            ambi_convert_patch((ambi_patch){next, s->loop->dtypes[i], 0, size}, source, 1, FOLD);
            seen[i] = next;
            next += FOLD * size;
        }
    }
    s->loop->body(seen, strides, columns / FOLD, FOLD, memory);
    for (int i = 0; i < s->count; i++)
        seen[i] += columns / FOLD * strides[i];
    if (columns % FOLD)
        s->loop->body(seen, strides, 1, columns % FOLD, memory);
}

static void run_matrix(const space *s, char *const *data, extent matrix, extent tile,
                       char *memory) {
    if (!s->loop->body && !s->sparse) {
        ambi_convert_patch(block_of(s, 1, data[1]), block_of(s, 0, data[0]), matrix.rows,
                           matrix.columns);
        return;
    }
    if (stages_only_constants(s, matrix.columns)) {
        for (int64_t row = 0; row < matrix.rows; row++)
            run_folded(s, data, row, matrix.columns, memory);
        return;
    }
    for (int64_t row = 0; row < matrix.rows; row += tile.rows) {
        for (int64_t column = 0; column < matrix.columns; column += tile.columns) {
            char *corner[AMBI_MAX_OPERANDS];
            corner[0] = corner[1] = NULL; /* every loop has these two */
            for (int i = 0; i < s->count; i++) {
                ambi_patch block = block_of(s, i, data[i]);
                corner[i] = block.data + row * block.row_stride + column * block.stride;
            }
            int64_t rows = ambi_min64(tile.rows, matrix.rows - row);
            int64_t columns = ambi_min64(tile.columns, matrix.columns - column);
            if (s->loop->body)
                run_tile(s, corner, rows, columns, tile.rows * tile.columns,
                         row == 0 && column == 0, memory);
            else
                copy_tile(s, corner, rows, columns, memory);
        }
    }
}

/* Runs a block of the space, seen as one matrix whose rows are all the axes but the last. */
static void run_block(const void *context, int64_t row, int64_t rows, int64_t column,
                      int64_t columns) {
    const space *s = context;
    if (rows <= 0 || columns <= 0)
        return;
    int64_t matrix_rows = s->shape[s->ndim - 2];
    extent tile = tile_extent(s, ambi_min64(rows, matrix_rows), columns);
    int64_t bytes = s->loop->scratch_bytes + tile.rows * tile.columns * s->staged_size +
                    64 * (int64_t)(s->count + 1);
    _Alignas(AMBI_ALIGNMENT) char small[2 * STAGE_BYTES];
    char *memory = bytes <= (int64_t)sizeof small ? small : ambi_buffer_new(bytes);
    for (int64_t end = row + rows; row < end && memory;) {
        char *data[AMBI_MAX_OPERANDS];
        data[0] = data[1] = NULL; /* every loop has these two */
        for (int i = 0; i < s->count; i++)
            data[i] = s->operands[i].data + column * s->operands[i].strides[s->ndim - 1];
        for (int64_t axis = s->ndim - 2, rest = row; rest; rest /= s->shape[axis--])
            for (int i = 0; i < s->count; i++)
                data[i] += rest % s->shape[axis] * s->operands[i].strides[axis];
        int64_t run = ambi_min64(end - row, matrix_rows - (row ? row % matrix_rows : 0));
        run_matrix(s, data, (extent){run, columns}, tile, memory);
        row += run;
    }
    if (memory != small)
        ambi_buffer_free(memory, bytes);
}

static int64_t row_count(const space *s) {
    int64_t rows = 1;
    for (int axis = 0; axis < s->ndim - 1; axis++)
        rows *= s->shape[axis];
    return rows;
}

static void run_part(void *context, int part, int parts) {
    const space *s = context;
    int64_t rows = row_count(s), columns = s->shape[s->ndim - 1];
    if (s->loop->whole_rows || rows % parts == 0 || rows >= 8 * (int64_t)parts ||
        (rows >= parts && columns < ROW_PIECE)) {
        int64_t first = ambi_part_start(rows, part, parts);
        run_block(s, first, ambi_part_start(rows, part + 1, parts) - first, 0, columns);
        return;
    }
    int64_t lines = ambi_ceil_div(columns, 64); /* threads do not share a cache line */
    int64_t first = 64 * ambi_part_start(lines, part, parts);
    int64_t end = ambi_min64(64 * ambi_part_start(lines, part + 1, parts), columns);
    run_block(s, 0, rows, first, end - first);
}

/* The commonest small case needs no iteration: alike, dense operands of the body's dtypes. */
static bool run_directly(const ambi_loop *loop, const ambi_array *inputs,
                         const ambi_array *outputs) {
    static const int64_t no_strides[AMBI_MAX_OPERANDS];
    int64_t count = ambi_array_count(outputs);
    if (!loop->body || loop->per_row || loop->whole_rows || count * loop->cost >= 2L * GRAIN)
        return false;
    char *data[AMBI_MAX_OPERANDS];
    for (int i = 0; i < loop->inputs + loop->outputs; i++) {
        const ambi_array *array = operand_at(loop, inputs, outputs, i);
        if (array->dtype != loop->dtypes[i] || ambi_array_count(array) != count ||
            !ambi_array_is_dense(array))
            return false;
        data[i] = array->data;
    }
    loop->body(data, no_strides, 1, count, NULL);
    return true;
}

static void run_space(space *s) {
    int64_t rows = row_count(s), columns = s->shape[s->ndim - 1];
    int parts = ambi_parts(rows * columns, s->grain);
    if (parts == 1)
        run_block(s, 0, rows, 0, columns);
    else
        ambi_parallel(parts, run_part, s);
}

void ambi_loop_run(const ambi_loop *loop, const ambi_array *inputs, const ambi_array *outputs) {
    space s;
    if (!run_directly(loop, inputs, outputs) &&
        lay_out(&s, loop, inputs, outputs, loop->whole_rows))
        run_space(&s);
}

void ambi_loop_run_after(const ambi_loop *loop, const ambi_array *inputs, const ambi_array *outputs,
                         void (*kernel)(const void *context, const ambi_epilogue *epilogue),
                         const void *context) {
    space s;
    if (lay_out(&s, loop, inputs, outputs, true))
        kernel(context, &(ambi_epilogue){run_block, &s});
}

/* Routines */

/* One call of the body, or for a copy one of memmove. */
typedef struct {
    ambi_routine routine;
    ambi_loop_body body;
    int64_t rows, columns, row_strides[AMBI_MAX_OPERANDS];
    _Alignas(AMBI_ALIGNMENT) char scratch[];
} single_call;

static void run_single_call(ambi_routine *self, char *const *data) {
    single_call *call = (single_call *)self;
    call->body(data, call->row_strides, call->rows, call->columns, call->scratch);
}

static void run_single_copy(ambi_routine *self, char *const *data) {
    memmove(data[1], data[0], (size_t)((single_call *)self)->columns);
}

static bool is_single_call(const space *s) {
    if (s->ndim > 2 || ambi_parts(s->shape[0] * s->shape[1], s->grain) > 1)
        return false;
    if (s->loop->body || s->staged)
        return !s->staged;
    int64_t size = ambi_dtypes[s->operands[0].dtype].size;
    return s->operands[0].dtype == s->operands[1].dtype && s->shape[0] == 1 &&
           (s->shape[1] == 1 ||
            (s->operands[0].strides[1] == size && s->operands[1].strides[1] == size));
}

static ambi_routine *prepare_single_call(const space *s) {
    const ambi_loop *loop = s->loop;
    single_call *call = ambi_routine_new((int64_t)sizeof *call + loop->scratch_bytes,
                                         loop->body ? run_single_call : run_single_copy);
    if (!call)
        return NULL;
    call->body = loop->body;
    call->rows = s->shape[0];
    call->columns = s->shape[1] * (loop->body ? 1 : ambi_dtypes[s->operands[0].dtype].size);
    for (int i = 0; i < s->count; i++)
        call->row_strides[i] = s->operands[i].strides[0];
    return &call->routine;
}

typedef struct {
    ambi_routine routine;
    ambi_loop loop;
    ambi_dtype dtypes[AMBI_MAX_OPERANDS];
    space space;
} laid_out_loop;

static void run_laid_out(ambi_routine *self, char *const *data) {
    space *s = &((laid_out_loop *)self)->space;
    for (int i = 0; i < s->count; i++)
        s->operands[i].data = data[i];
    run_space(s);
}

ambi_routine *ambi_loop_prepare(const ambi_loop *loop, const ambi_array *inputs,
                                const ambi_array *outputs) {
    space s;
    if (!lay_out(&s, loop, inputs, outputs, loop->whole_rows))
        return NULL;
    if (is_single_call(&s))
        return prepare_single_call(&s);
    laid_out_loop *kept = ambi_routine_new(sizeof *kept, run_laid_out);
    if (!kept)
        return NULL;
    memcpy(&kept->space, &s, (size_t)((char *)&s.operands[s.count] - (char *)&s));
    kept->space.loop = &kept->loop;
    kept->loop = *loop;
    kept->loop.dtypes = kept->dtypes;
    for (int i = 0; i < s.count && loop->body; i++)
        kept->dtypes[i] = loop->dtypes[i];
    return &kept->routine;
}

/* Copies */

static const ambi_loop copy = {.inputs = 1, .outputs = 1, .cost = 1};

void ambi_array_copy(const ambi_array *to, const ambi_array *from) {
    if (!ambi_arrays_coincide(to, from))
        ambi_loop_run(&copy, from, to);
}

ambi_routine *ambi_array_copy_prepare(const ambi_array *to, const ambi_array *from) {
    return ambi_arrays_coincide(to, from) ? NULL : ambi_loop_prepare(&copy, from, to);
}

ambi_array ambi_dense_array(void *data, ambi_dtype dtype, int ndim, const int64_t *shape,
                            int64_t *strides) {
    int64_t stride = 1;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride *= shape[axis];
    }
    return (ambi_array){data, dtype, ndim, shape, strides};
}
