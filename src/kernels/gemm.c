/* A product is walked in blocks that fit the second cache, which the threads share as tasks. One
 * with too few of those is cut into a rectangle for each thread instead. Each thread packs the
 * panels that it needs, so none waits for another. */
#include "kernels/gemm.h"

#include <string.h>

#include "base/error.h"
#include "base/tasks.h"
#include "kernels/convert.h"
#include "kernels/panel.h"
#include "kernels/workspace.h"

enum {
    READ_COST = 16,    /* of bringing in an element of an operand, in multiplications */
    CALL_COST = 4096,  /* of setting a product up, likewise */
    FEW_ROWS = 6,      /* so few that packing the other operand cannot pay */
    MANY_ROWS = 256,   /* so many that packing it costs next to nothing */
    SHALLOW = 256,     /* the least depth at which the passes over the result cost little */
    BLOCK_ROWS = 48,   /* a multiple of every tile's height */
    STREAMED_ROWS = 16 /* that the hardware can prefetch at once */
};

/* A rectangle of a product, which one thread computes. */
typedef struct {
    ambi_gemm product;
    int64_t row, column; /* where it lies in the whole result */
    ambi_dtype operand_dtype;
    const ambi_panel_kernels *kernels;
    const char *packed;     /* or NULL: the whole of b in panels, a block of rows after another */
    int64_t packed_columns; /* all of b's */
} piece;

static void finish(const piece *p, int64_t row, int64_t rows, int64_t column, int64_t columns) {
    const ambi_epilogue *epilogue = p->product.epilogue;
    if (epilogue)
        epilogue->run(epilogue->context, p->row + row, rows, p->column + column, columns);
}

static void *result_at(const ambi_gemm *g, int64_t row, int64_t column) {
    return (char *)g->c + (row * g->c_stride + column) * ambi_dtypes[g->dtype].size;
}

/* Blocked products */

typedef struct {
    int64_t rows, columns, depth;
    bool copy_a, pack_b;
    bool strips; /* the copy of a is in strips, and not in rows */
} blocking;

static bool has_small_b(const piece *p) {
    const ambi_gemm *g = &p->product;
    return g->k * ambi_max64(g->b.row_stride, g->n) * p->kernels->size <= ambi_cpu.l1_bytes / 2;
}

static blocking choose_blocking(const piece *p) {
    const ambi_gemm *g = &p->product;
    int64_t size = p->kernels->size, width = p->kernels->width, lanes = p->kernels->lanes;
    int64_t budget = ambi_cpu.l2_bytes / 2 / size;
    bool converts = p->operand_dtype != g->dtype;
    bool b_usable = !converts && g->b.column_stride == 1 && g->n % lanes == 0;
    bool b_small = has_small_b(p);

    blocking block = {.pack_b = p->packed || !b_usable || !(g->m <= FEW_ROWS || b_small)};
    block.copy_a = converts || (g->a.column_stride != 1 && g->n > 2 * width &&
                                g->k * g->a.column_stride * size > ambi_cpu.l1_bytes);
    block.strips = block.copy_a && !converts && g->a.row_stride == 1;
    if (!block.pack_b && !b_small) {
        block.depth = ambi_min64(g->k, STREAMED_ROWS);
        block.rows = g->m;
        block.columns = ambi_min64(g->n, 16 * width);
        return block;
    }
    block.depth = ambi_panel_step(p->kernels, g->k);
    /* The copy of a is made again for each block of columns, so those are better wide than deep. */
    if (block.copy_a && !p->packed && g->n * block.depth > budget)
        block.depth = ambi_even_block(g->k, ambi_min64(block.depth, SHALLOW), lanes);
    if (p->packed && g->m == 1) {
        block.rows = 1;
        block.columns = g->n;
    } else if (g->m * block.depth <= budget / 2 && g->m <= 8L * BLOCK_ROWS && !block.copy_a) {
        /* The rows of a stay in cache anyway, so a panel is best used as soon as it is packed. */
        block.rows = g->m;
        block.columns = ambi_min64(g->n, ambi_round_up(4096 / g->m, width));
        block.columns = ambi_min64(block.columns, 4 * width);
    } else {
        block.rows = ambi_min64(g->m, (block.copy_a ? 4 : g->n <= 2 * width ? 2 : 1) * BLOCK_ROWS);
        block.columns =
            ambi_even_block(g->n, ambi_max64(budget / block.depth / width, 1) * width, width);
    }
    return block;
}

static void multiply_in_place(const ambi_panel_kernels *kernels, ambi_panel_product panel) {
    for (int64_t left = panel.columns; left > 0; left -= kernels->width) {
        panel.columns = ambi_min64(left, kernels->width);
        kernels->multiply(&panel);
        panel.b = (const char *)panel.b + panel.columns * kernels->size;
        panel.c = (char *)panel.c + panel.columns * kernels->size;
    }
}

/* The work on some of the depth. A task is a band of rows in a block of columns. With several bands
 * the depth is one step, so that those which a thread takes in a row share their panels. */
typedef struct {
    const piece *p;
    blocking block;
    int64_t bands, tasks;
    int64_t first, end;
} sweep;

typedef struct {
    ambi_panel_product panel;
    char *panels;
    ambi_patch a_copy;
    int64_t *a_rows;
} worker;

static void load_panels(const sweep *s, worker *w, int64_t k, int64_t column) {
    const piece *p = s->p;
    const ambi_gemm *g = &p->product;
    ambi_panel_product *panel = &w->panel;
    ambi_matrix b = ambi_matrix_at(g->b, k, column, ambi_dtypes[p->operand_dtype].size);
    panel->columns = ambi_min64(s->block.columns, g->n - column);
    panel->depth = ambi_min64(s->block.depth, g->k - k);
    panel->accumulate = g->accumulate || k > 0;
    if (p->packed) {
        panel->b = ambi_packed_at(p->kernels, p->packed, p->packed_columns, k, panel->depth,
                                  p->column + column);
        bool deeper = k + panel->depth < s->end;
        int64_t next = deeper ? k + panel->depth : s->first;
        int64_t next_column =
            deeper || column + panel->columns == g->n ? column : column + panel->columns;
        panel->next_b =
            ambi_packed_at(p->kernels, p->packed, p->packed_columns, next,
                           ambi_min64(s->block.depth, g->k - next), p->column + next_column);
    } else if (s->block.pack_b) {
        ambi_pack_panels(p->kernels, w->panels, b, p->operand_dtype, panel->depth, panel->columns);
        panel->b = w->panels;
    } else {
        panel->b = b.data;
    }
}

static void multiply_band(const sweep *s, worker *w, int64_t row, int64_t k, int64_t column) {
    const piece *p = s->p;
    const ambi_gemm *g = &p->product;
    ambi_panel_product *panel = &w->panel;
    int64_t size = ambi_dtypes[p->operand_dtype].size;
    panel->rows = ambi_min64(s->block.rows, g->m - row);
    panel->a = ambi_matrix_at(g->a, row, k, size).data;
    panel->c = result_at(g, row, column);
    if (s->block.strips) {
        p->kernels->pack_strips(w->a_copy.data, panel->a, g->a.column_stride, panel->depth,
                                panel->rows);
        for (int64_t i = 0; i < panel->rows; i++)
            w->a_rows[i] = i / AMBI_STRIP * AMBI_STRIP * panel->depth + i % AMBI_STRIP;
        panel->a = w->a_copy.data;
    } else if (s->block.copy_a) {
        ambi_patch from = {(char *)panel->a, p->operand_dtype, g->a.row_stride * size,
                           g->a.column_stride * size};
        ambi_convert_patch(w->a_copy, from, panel->rows, panel->depth);
        panel->a = w->a_copy.data;
    }
    if (s->block.pack_b)
        ambi_multiply_packed(p->kernels, panel);
    else
        multiply_in_place(p->kernels, *panel);
    panel->next_b = NULL;
    if (k + panel->depth == g->k)
        finish(p, row, panel->rows, column, panel->columns);
}

static void run_tasks(const sweep *s, worker *w, ambi_tasks *tasks) {
    for (int64_t task, loaded = -1; ambi_next_task(tasks, &task);) {
        int64_t row = task % s->bands * s->block.rows, column = task / s->bands * s->block.columns;
        for (int64_t k = s->first; k < s->end; k += s->block.depth) {
            if (column != loaded)
                load_panels(s, w, k, column);
            multiply_band(s, w, row, k, column);
        }
        loaded = column;
    }
}

static void work(void *context, ambi_tasks *tasks) {
    const sweep *s = context;
    const ambi_gemm *g = &s->p->product;
    blocking block = s->block;
    int64_t size = s->p->kernels->size, lanes = s->p->kernels->lanes;
    int64_t a_stride = ambi_round_up(block.depth, lanes);
    bool packs = block.pack_b && !s->p->packed;
    int64_t b_bytes = packs ? block.depth * ambi_round_up(block.columns, lanes) * size : 0;
    int64_t a_bytes = block.copy_a ? ambi_round_up(block.rows, AMBI_STRIP) * a_stride * size : 0;
    int64_t bytes = b_bytes + a_bytes + (2 * block.rows + block.depth) * (int64_t)sizeof(int64_t);
    worker w = {.panels = ambi_workspace_take(bytes)};
    if (!w.panels)
        return;
    w.a_copy = (ambi_patch){w.panels + b_bytes, g->dtype, a_stride * size, size};
    int64_t *a_rows = w.a_rows = (int64_t *)(w.a_copy.data + a_bytes),
            *c_rows = a_rows + block.rows;
    int64_t *a_columns = c_rows + block.rows;
    ambi_fill_offsets(a_rows, block.rows, block.copy_a ? a_stride : g->a.row_stride);
    int64_t a_step = block.strips ? AMBI_STRIP : block.copy_a ? 1 : g->a.column_stride;
    ambi_fill_offsets(a_columns, block.depth, a_step);
    ambi_fill_offsets(c_rows, block.rows, g->c_stride);
    w.panel = (ambi_panel_product){.a_rows = a_rows,
                                   .a_columns = a_columns,
                                   .c_rows = c_rows,
                                   .b_stride = g->b.row_stride,
                                   .alpha = g->alpha,
                                   .a_step = a_step == 1 || a_step == AMBI_STRIP ? (int)a_step : 0};
    run_tasks(s, &w, tasks);
    ambi_workspace_return(w.panels, bytes);
}

static sweep sweep_for(const piece *p, blocking block) {
    int64_t bands = ambi_ceil_div(p->product.m, block.rows);
    return (sweep){p, block, bands, bands * ambi_ceil_div(p->product.n, block.columns)};
}

static void run_sweeps(sweep s, int parts) {
    int64_t depth = s.p->product.k;
    for (; s.end < depth && ambi_ok(); s.first = s.end) {
        s.end = s.bands == 1 ? depth : ambi_min64(s.first + s.block.depth, depth);
        ambi_parallel_tasks(parts, s.tasks, work, &s);
    }
}

static void run_blocked(const piece *p) {
    run_sweeps(sweep_for(p, choose_blocking(p)), 1);
}

/* One thread's share */

static bool suits_dots(const piece *p) {
    const ambi_gemm *g = &p->product;
    return p->operand_dtype == g->dtype && g->a.column_stride == 1 && g->b.row_stride == 1 &&
           (g->m <= FEW_ROWS || g->n < 4) && g->k >= p->kernels->lanes * ambi_min64(g->m, g->n);
}

static bool suits_short_row(const piece *p) {
    const ambi_gemm *g = &p->product;
    return g->m == 1 && g->b.column_stride == 1 && g->n % p->kernels->lanes == 0 && has_small_b(p);
}

typedef void (*whole_kernel)(const ambi_gemm *product);

/* The kernel that does all of a piece with no packing, or NULL. */
static whole_kernel direct_kernel(const piece *p) {
    const ambi_gemm *g = &p->product;
    if (suits_dots(p))
        return p->kernels->dots;
    if (p->operand_dtype != g->dtype || p->packed || g->m != 1 || g->b.column_stride != 1)
        return NULL;
    if (suits_short_row(p))
        return p->kernels->short_row;
    return g->n >= 4 * p->kernels->lanes && !has_small_b(p) ? p->kernels->row_by_rows : NULL;
}

/* A dense column is also a row, along which the kernels have their vectors. */
static bool is_column(const ambi_gemm *g) {
    return g->n == 1 && g->m > 1 && g->c_stride == 1;
}

static piece turn_column(piece p) {
    ambi_gemm *g = &p.product;
    ambi_matrix a = g->a;
    g->a = ambi_matrix_transposed(g->b);
    g->b = ambi_matrix_transposed(a);
    g->n = g->m;
    g->m = 1;
    g->epilogue = NULL;
    p.packed = NULL;
    return p;
}

static void multiply(const piece *p) {
    const ambi_gemm *g = &p->product;
    whole_kernel kernel = direct_kernel(p);
    if (kernel) {
        kernel(g);
        finish(p, 0, g->m, 0, g->n);
    } else {
        run_blocked(p);
    }
}

static void run_piece(piece p) {
    ambi_gemm *g = &p.product;
    if (g->m == 0 || g->n == 0)
        return;
    if (g->k == 0) {
        for (int64_t row = 0; row < g->m && !g->accumulate; row++)
            memset(result_at(g, row, 0), 0, (size_t)(g->n * p.kernels->size));
        finish(&p, 0, g->m, 0, g->n);
    } else if (is_column(g)) {
        piece turned = turn_column(p);
        multiply(&turned);
        finish(&p, 0, g->m, 0, 1);
    } else {
        multiply(&p);
    }
}

void ambi_gemm_run_converting(const ambi_gemm *product, ambi_dtype dtype) {
    run_piece((piece){*product, 0, 0, dtype, ambi_panel_kernels_for(product->dtype)});
}

/* Threads */

typedef struct {
    piece whole;
    int column_parts;
} grid;

/* Columns are dealt out in whole cache lines, or whole panels. */
static int64_t column_unit(const piece *p) {
    return p->packed ? p->kernels->width : AMBI_ALIGNMENT / p->kernels->size;
}

/* The cut that gives the busiest thread the least to multiply and to read. Packing b costs more
 * than reading a in place. */
int ambi_gemm_column_parts(int64_t m, int64_t n, int64_t unit, int parts) {
    int best = 1;
    int64_t least = INT64_MAX;
    for (int column_parts = 1; column_parts <= parts; column_parts++) {
        if (parts % column_parts)
            continue;
        int64_t rows = ambi_ceil_div(m, parts / column_parts);
        int64_t columns = ambi_round_up(ambi_ceil_div(n, column_parts), unit);
        int64_t cost = rows * columns + READ_COST * (rows + 2 * columns);
        if (cost < least) {
            least = cost;
            best = column_parts;
        }
    }
    return best;
}

static void run_part(void *context, int part, int parts) {
    const grid *cut = context;
    const ambi_gemm *whole = &cut->whole.product;
    int across = cut->column_parts, down = parts / across;
    int64_t unit = column_unit(&cut->whole), units = ambi_ceil_div(whole->n, unit);
    int64_t end = ambi_min64(unit * ambi_part_start(units, part % across + 1, across), whole->n);
    piece p = cut->whole;
    p.row = ambi_part_start(whole->m, part / across, down);
    p.column = ambi_min64(unit * ambi_part_start(units, part % across, across), end);
    p.product.m = ambi_part_start(whole->m, part / across + 1, down) - p.row;
    p.product.n = end - p.column;
    p.product.a = ambi_matrix_at(whole->a, p.row, 0, p.kernels->size);
    p.product.b = ambi_matrix_at(whole->b, 0, p.column, p.kernels->size);
    p.product.c = result_at(whole, p.row, p.column);
    run_piece(p);
}

int64_t ambi_gemm_work(int64_t m, int64_t n, int64_t k) {
    int64_t per_step = m * n + READ_COST * (m + n);
    return ambi_min64(per_step, INT32_MAX) * ambi_min64(k, INT32_MAX) + CALL_COST;
}

/* About half of a small product's work is packing. */
static int parts_for(const piece *whole) {
    const ambi_gemm *g = &whole->product;
    return ambi_parts(ambi_gemm_work(g->m, g->n, g->k), AMBI_GEMM_GRAIN * (whole->packed ? 2 : 1));
}

/* The whole product in blocks that the threads share as they go. It has no tasks if those would not
 * suit it. */
static sweep shared_sweep(const grid *cut, int parts) {
    const piece *whole = &cut->whole;
    const ambi_gemm *g = &whole->product;
    if (g->k == 0 || g->m <= FEW_ROWS || g->n < whole->kernels->width)
        return (sweep){whole};
    blocking block = choose_blocking(whole);
    block.columns = ambi_min64(block.columns, ambi_round_up(ambi_ceil_div(g->n, cut->column_parts),
                                                            whole->kernels->width));
    while (block.rows < g->m && block.rows >= (block.strips ? 4 : 1) * BLOCK_ROWS &&
           sweep_for(whole, block).tasks < (int64_t)parts * AMBI_TASKS_PER_PART * 2)
        block.rows /= 2;
    return sweep_for(whole, block);
}

static void run_whole(const piece *whole) {
    const ambi_gemm *g = &whole->product;
    int parts = parts_for(whole);
    if (parts == 1) {
        run_piece(*whole);
        return;
    }
    grid cut = {*whole, ambi_gemm_column_parts(g->m, g->n, column_unit(whole), parts)};
    sweep s = shared_sweep(&cut, parts);
    if (s.tasks >= (int64_t)parts * AMBI_TASKS_PER_PART / 2)
        run_sweeps(s, parts);
    else
        ambi_parallel(parts, run_part, &cut);
}

static piece whole_of(const ambi_gemm *product) {
    return (piece){*product,
                   0,
                   0,
                   product->dtype,
                   ambi_panel_kernels_for(product->dtype),
                   product->b_is_packed ? product->b.data : NULL,
                   product->n};
}

void ambi_gemm_run(const ambi_gemm *product) {
    piece whole = whole_of(product);
    run_whole(&whole);
}

/* Packing beforehand */

int64_t ambi_gemm_packed_count(ambi_dtype dtype, int64_t k, int64_t n) {
    return k * ambi_round_up(n, ambi_panel_kernels_for(dtype)->lanes);
}

static void pack_steps(void *context, int64_t begin, int64_t end) {
    const piece *p = context;
    const ambi_gemm *g = &p->product;
    int64_t step = ambi_panel_step(p->kernels, g->k);
    for (int64_t k = begin * step; k < end * step; k += step)
        ambi_pack_panels(p->kernels, (void *)ambi_packed_at(p->kernels, g->c, g->n, k, 0, 0),
                         ambi_matrix_at(g->b, k, 0, p->kernels->size), g->dtype,
                         ambi_min64(step, g->k - k), g->n);
}

void ambi_gemm_pack(ambi_dtype dtype, void *to, ambi_matrix b, int64_t k, int64_t n) {
    piece whole = whole_of(&(ambi_gemm){dtype, .n = n, .k = k, .b = b, .c = to});
    int64_t step = ambi_panel_step(whole.kernels, k);
    ambi_parallel_for(ambi_ceil_div(k, step), ambi_ceil_div(AMBI_GEMM_GRAIN / READ_COST, step * n),
                      pack_steps, &whole);
}

/* Routines */

typedef struct {
    ambi_routine routine;
    piece whole;
    whole_kernel kernel; /* or NULL */
    bool turned;
    _Alignas(AMBI_ALIGNMENT) char copy[];
} prepared;

static void run_prepared(ambi_routine *self, char *const *data) {
    prepared *p = (prepared *)self;
    ambi_gemm *g = &p->whole.product;
    g->a.data = data[p->turned];
    g->c = data[2];
    if (g->b.data != p->copy)
        g->b.data = data[!p->turned];
    if (g->b_is_packed)
        p->whole.packed = data[1];
    if (p->kernel)
        p->kernel(g);
    else
        run_whole(&p->whole);
}

static prepared *new_routine(piece whole, whole_kernel kernel, bool turned, int64_t copy_elements) {
    prepared *p =
        ambi_routine_new((int64_t)sizeof *p + copy_elements * whole.kernels->size, run_prepared);
    if (p) {
        p->routine.holds_inputs = copy_elements > 0;
        p->whole = whole;
        p->kernel = kernel;
        p->turned = turned;
    }
    return p;
}

/* Dot products end in sums across lanes, which a small matrix is spared by being transposed once.
 */
static prepared *prepare_direct(piece row, bool turned, bool fixed) {
    const ambi_gemm *g = &row.product;
    piece by_rows = row;
    by_rows.product.b = (ambi_matrix){NULL, g->n, 1};
    if (!fixed || !suits_dots(&row) || !suits_short_row(&by_rows))
        return new_routine(row, direct_kernel(&row), turned, 0);
    int64_t size = row.kernels->size;
    prepared *p = new_routine(by_rows, row.kernels->short_row, turned, g->k * g->n);
    if (p) {
        p->whole.product.b.data = p->copy;
        ambi_convert_patch(
            (ambi_patch){p->copy, g->dtype, g->n * size, size},
            (ambi_patch){(char *)g->b.data, g->dtype, size, g->b.column_stride * size}, g->k, g->n);
    }
    return p;
}

ambi_routine *ambi_gemm_prepare(const ambi_gemm *product, bool fixed_a, bool fixed_b) {
    if (product->k == 0)
        return NULL;
    bool turned = is_column(product);
    piece whole = whole_of(product), row = turned ? turn_column(whole) : whole;
    bool direct = direct_kernel(&row) != NULL;
    bool packs =
        fixed_b && !turned && !direct && product->m <= MANY_ROWS && choose_blocking(&whole).pack_b;
    if (!packs && parts_for(&whole) > 1)
        return NULL;
    int64_t count = packs ? ambi_gemm_packed_count(product->dtype, product->k, product->n) : 0;
    prepared *p = direct ? prepare_direct(row, turned, turned ? fixed_a : fixed_b)
                         : new_routine(whole, NULL, false, count);
    if (p && packs) {
        ambi_gemm_pack(product->dtype, p->copy, product->b, product->k, product->n);
        p->whole.packed = p->copy;
    }
    return p ? &p->routine : NULL;
}
