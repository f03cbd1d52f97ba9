/* For each row the function makes one pass per stage. A value's stage is the number of reductions
 * that it has to wait for. Values that are the same along a row are computed between the passes,
 * and one that a later pass reads is kept in scratch memory. */
#include "compiler/fusion/codegen.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "dispatch/markers.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/reduce.h"
#include "tensor/tensor.h"

enum { STRETCH = 64, LONG_ROW = 4 * STRETCH }; /* in elements */

typedef struct {
    int stage;
    bool varies;      /* along the row */
    int operand;      /* the input that it is read from, or -1 */
    uint64_t read_in; /* the stages whose passes use it, by bit */
    int64_t scratch;  /* its offset there, or -1 */
} facts;

typedef struct {
    ambi_text *text;
    ambi_fused_loop *fused;
    const ambi_block *block;
    facts *of; /* by value */
    int stages;
    uint64_t two_paths; /* the stages whose passes probe for rare operands, by bit */
} generator;

static const char *lane_of(const ambi_value *value) {
    return ambi_dtypes[ambi_dtypes[value->type.dtype].lane].c_type;
}

static const char *dtype_of(const ambi_value *value) {
    return ambi_dtype_name(value->type.dtype);
}

static bool is_computed(const generator *g, const ambi_node *node) {
    return node != g->fused->anchor;
}

static bool is_reduction(const generator *g, const ambi_node *node) {
    return is_computed(g, node) && node->in_count && !ambi_as_elementwise(node->primitive);
}

static bool is_per_row(const ambi_fused_loop *fused, int operand) {
    return fused->loop.per_row >> operand & 1;
}

static int64_t row_length(const ambi_fused_loop *fused) {
    return fused->shape->ndim ? fused->shape->shape[fused->shape->ndim - 1] : 1;
}

/* Analysis */

static void describe_operands(generator *g) {
    ambi_fused_loop *fused = g->fused;
    for (int i = 0; i < fused->loop.inputs + fused->loop.outputs; i++) {
        const ambi_array *type = &fused->operands[i]->type;
        fused->dtypes[i] = type->dtype;
        if (row_length(fused) != 1 && (type->ndim == 0 || type->shape[type->ndim - 1] == 1))
            fused->loop.per_row |= UINT64_C(1) << i;
        if (i < fused->loop.inputs)
            g->of[fused->operands[i]->id] = (facts){0, !is_per_row(fused, i), i, 0, -1};
    }
    fused->loop.dtypes = fused->dtypes;
}

static void analyse_node(generator *g, const ambi_node *node) {
    facts *result = &g->of[node->out[0]->id];
    *result = (facts){0, false, -1, 0, -1};
    for (int i = 0; i < node->in_count; i++) {
        const facts *input = &g->of[node->in[i]->id];
        result->stage = input->stage > result->stage ? input->stage : result->stage;
        result->varies |= input->varies;
    }
    for (int i = 0; i < node->in_count; i++)
        g->of[node->in[i]->id].read_in |= UINT64_C(1) << result->stage;
    if (is_reduction(g, node))
        *result = (facts){result->stage + 1, false, -1, 0, -1};
    g->stages = result->stage >= g->stages ? result->stage + 1 : g->stages;
    const ambi_elementwise *row = ambi_as_elementwise(node->primitive);
    g->fused->loop.cost += row && result->varies ? row->cost : 0;
    /* A loop over one element takes the careful path, as the values between the passes do. */
    if (row && row->two_paths && result->varies && g->fused->shape->ndim > 0)
        g->two_paths |= UINT64_C(1) << result->stage;
}

static void analyse(generator *g) {
    ambi_loop *loop = &g->fused->loop;
    loop->cost = 1;
    describe_operands(g);
    for (int n = 0; n < g->block->nodes.count; n++)
        if (is_computed(g, g->block->nodes.at[n]))
            analyse_node(g, g->block->nodes.at[n]);
    for (int n = 0; n < g->block->nodes.count; n++) {
        facts *value = &g->of[g->block->nodes.at[n]->out[0]->id];
        if (value->varies && value->operand < 0 && value->read_in >> value->stage > 1) {
            value->scratch = loop->scratch_bytes;
            loop->scratch_bytes += ambi_round_up(row_length(g->fused) * 8, AMBI_ALIGNMENT);
        }
    }
}

/* Statements */

/* Constants are written as their bits, which suits NaN, infinities and every dtype. */
static void print_constant(const generator *g, const ambi_value *value) {
    ambi_dtype dtype = value->type.dtype;
    unsigned long long bits = 0;
    memcpy(&bits, ambi_constant_of(value)->array.data, (size_t)ambi_dtype_size(dtype));
    const char *reader = dtype == AMBI_FLOAT32 ? "f32_of_bits" : "f64_of_bits";
    ambi_print(g->text, "const %s v%d = load_%s((%s)%s(0x%llxULL));\n", lane_of(value), value->id,
               dtype_of(value), ambi_dtypes[dtype].c_type,
               dtype == AMBI_FLOAT32 || dtype == AMBI_FLOAT64 ? reader : "", bits);
}

/* Each result is rounded to its dtype, as it would be if it were stored. */
static void print_elementwise(const generator *g, const ambi_node *node) {
    const ambi_elementwise *row = ambi_as_elementwise(node->primitive);
    const ambi_value *out = node->out[0], *last = node->in[node->in_count - 1];
    ambi_print(g->text, "%s v%d; { typedef %s T; ", lane_of(out), out->id, lane_of(last));
    for (int i = 0; i < node->in_count; i++)
        ambi_print(g->text, "const %s %c = v%d; ", lane_of(node->in[i]), "xyw"[i],
                   node -> in[i] -> id);
    ambi_print(g->text, "v%d = load_%s(store_%s(%s(%s))); }\n", out->id, dtype_of(out),
               dtype_of(out), row->test ? "" : "(T)",
               ambi_is_kind(last->type.dtype, AMBI_REAL) ? row->real : row->integer);
}

static void print_load(const generator *g, const ambi_value *value, const char *index) {
    ambi_print(g->text, "const %s v%d = load_%s(p%d[%s]);\n", lane_of(value), value->id,
               dtype_of(value), g->of[value->id].operand, index);
}

/* Stores the outputs of a stage: those with one element a row, or the others. */
static void print_stores(const generator *g, int stage, bool per_row) {
    const ambi_fused_loop *fused = g->fused;
    for (int i = fused->loop.inputs; i < fused->loop.inputs + fused->loop.outputs; i++) {
        const ambi_value *value = fused->operands[i];
        if (g->of[value->id].stage == stage && is_per_row(fused, i) == per_row)
            ambi_print(g->text, "p%d[%s] = store_%s(v%d);\n", i, per_row ? "0" : "i",
                       dtype_of(value), value->id);
    }
}

/* A maximum or minimum also counts the NaNs that its comparisons pass over. */

static const char *extreme_of(const ambi_node *node) {
    return node->primitive == &ambi_sum_primitive ? NULL : node->primitive->name;
}

static char comparison_of(const ambi_node *node) {
    return node->primitive == &ambi_max_primitive ? '>' : '<';
}

static void print_accumulator(const generator *g, const ambi_node *node) {
    const char *start = !extreme_of(node)                        ? "0"
                        : node->primitive == &ambi_max_primitive ? "-__builtin_inff()"
                                                                 : "__builtin_inff()";
    int id = node->out[0]->id;
    ambi_print(g->text, "%s a%d = %s; i32 n%d = 0;\n", lane_of(node->in[0]), id, start, id);
}

static void print_clause(const generator *g, const ambi_node *node) {
    int id = node->out[0]->id;
    if (extreme_of(node))
        ambi_print(g->text, " reduction(%s:a%d) reduction(+:n%d)", extreme_of(node), id, id);
    else
        ambi_print(g->text, " reduction(+:a%d)", id);
}

static void print_accumulation(const generator *g, const ambi_node *node) {
    int id = node->out[0]->id, in = node->in[0]->id;
    if (extreme_of(node))
        ambi_print(g->text, "a%d = v%d %c a%d ? v%d : a%d; n%d += v%d != v%d;\n", id, in,
                   comparison_of(node), id, in, id, id, in, in);
    else
        ambi_print(g->text, "a%d += v%d;\n", id, in);
}

/* A pass in stretches keeps a partial result for each place in a stretch. A NaN stays in it. */

static void print_partials(const generator *g, const ambi_node *node) {
    int id = node->out[0]->id;
    ambi_print(g->text, "%s t%d[%d];\nfor (i64 j = 0; j < %d; j++) t%d[j] = a%d;\n",
               lane_of(node->in[0]), id, STRETCH, STRETCH, id, id);
}

static void print_partial_accumulation(const generator *g, const ambi_node *node) {
    int id = node->out[0]->id, in = node->in[0]->id;
    if (extreme_of(node))
        ambi_print(g->text, "t%d[j] = (v%d %c t%d[j]) | (v%d != v%d) ? v%d : t%d[j];\n", id, in,
                   comparison_of(node), id, in, in, in, id);
    else
        ambi_print(g->text, "t%d[j] += v%d;\n", id, in);
}

static void print_accumulation_of_partial(const generator *g, const ambi_node *node) {
    ambi_print(g->text, "{ const %s v%d = t%d[j]; ", lane_of(node->in[0]), node->in[0]->id,
               node->out[0]->id);
    print_accumulation(g, node);
    ambi_print(g->text, "}\n");
}

static void print_total(const generator *g, const ambi_node *node) {
    const ambi_value *out = node->out[0];
    ambi_print(g->text, "const %s v%d = load_%s(store_%s(n%d ? __builtin_nanf(\"\") : a%d));\n",
               lane_of(out), out->id, dtype_of(out), dtype_of(out), out->id, out->id);
}

typedef void (*reduction_printer)(const generator *g, const ambi_node *node);

/* Prints something for each reduction that the pass of `stage` feeds. */
static void for_reductions(const generator *g, int stage, reduction_printer print) {
    for (int n = 0; n < g->block->nodes.count; n++) {
        const ambi_node *node = g->block->nodes.at[n];
        if (is_reduction(g, node) && g->of[node->out[0]->id].stage == stage + 1)
            print(g, node);
    }
}

/* Stages */

static void print_row_values(const generator *g, int stage) {
    for (int n = 0; n < g->block->nodes.count; n++) {
        const ambi_node *node = g->block->nodes.at[n];
        const facts *value = &g->of[node->out[0]->id];
        if (!is_computed(g, node) || value->varies || value->stage != stage)
            continue;
        if (node->in_count == 0)
            print_constant(g, node->out[0]);
        else if (is_reduction(g, node))
            print_total(g, node);
        else
            print_elementwise(g, node);
    }
    print_stores(g, stage, true);
}

/* A probe has no `accumulate`, and stores nothing; see RARELY in kernels/scalar/operators.h. */
static void print_element(const generator *g, int stage, reduction_printer accumulate) {
    bool is_probe = !accumulate;
    for (int i = 0; i < g->fused->loop.inputs; i++) {
        const facts *input = &g->of[g->fused->operands[i]->id];
        if (input->varies && input->read_in >> stage & 1)
            print_load(g, g->fused->operands[i], "i");
    }
    for (int n = 0; n < g->block->nodes.count; n++) {
        const ambi_node *node = g->block->nodes.at[n];
        const ambi_value *out = node->out[0];
        const facts *value = &g->of[out->id];
        if (!is_computed(g, node) || !value->varies)
            continue;
        if (value->stage == stage)
            print_elementwise(g, node);
        if (value->stage == stage && value->scratch >= 0 && !is_probe)
            ambi_print(g->text, "s%d[i] = v%d;\n", out->id, out->id);
        if (value->stage < stage && value->read_in >> stage & 1)
            ambi_print(g->text, "const %s v%d = s%d[i];\n", lane_of(out), out->id, out->id);
    }
    if (!is_probe) {
        for_reductions(g, stage, accumulate);
        print_stores(g, stage, false);
    }
    ambi_print(g->text, "}\n");
}

static void print_simd_pragma(const generator *g, int stage) {
    ambi_print(g->text, "#pragma omp simd");
    for_reductions(g, stage, print_clause);
}

#define BLOCK_LOOP(path) "\nfor (i64 i = start; i < end; i++) { enum { path = " #path " };\n"

static void print_two_paths(const generator *g, int stage, const char *length) {
    ambi_print(g->text,
               "for (i64 start = 0; start < %s; start += PATH_BLOCK) {\n"
               "i64 end = %s - start > PATH_BLOCK ? start + PATH_BLOCK : %s;\n"
               "i32 rare = 0;\n#pragma omp simd reduction(|:rare)" BLOCK_LOOP(PATH_PROBE),
               length, length, length);
    print_element(g, stage, NULL);
    ambi_print(g->text, "if (rare) {" BLOCK_LOOP(PATH_CAREFUL));
    print_element(g, stage, print_accumulation);
    ambi_print(g->text, "} else {\n");
    print_simd_pragma(g, stage);
    ambi_print(g->text, BLOCK_LOOP(PATH_QUICK));
    print_element(g, stage, print_accumulation);
    ambi_print(g->text, "}\n}\n");
}

/* Fetches a stretch of what later passes use of this row, and of what the first reads of the next.
 */
static void print_prefetches(const generator *g) {
    const ambi_fused_loop *fused = g->fused;
    for (int i = 0; i < fused->loop.inputs + fused->loop.outputs; i++) {
        const facts *value = &g->of[fused->operands[i]->id];
        bool is_first = i < fused->loop.inputs ? value->read_in & 1 : value->stage == 0;
        int64_t bytes = is_per_row(fused, i) ? 0 : STRETCH * ambi_dtype_size(fused->dtypes[i]);
        for (int line = 0; line < bytes; line += AMBI_ALIGNMENT)
            ambi_print(g->text,
                       "__builtin_prefetch((char *)(p%d + start) + %d * row_strides[%d] + %d);\n",
                       i, is_first, i, line);
    }
}

/* The later passes of a long row leave the memory bus idle, and the first would wait for it. So the
 * first goes in stretches, between which it prefetches. */
static void print_stretches(const generator *g, const char *length) {
    for_reductions(g, 0, print_partials);
    ambi_print(g->text, "for (i64 start = 0; start < %s; start += %d) {\n", length, STRETCH);
    print_prefetches(g);
    ambi_print(g->text,
               "const i64 count = %s %% %d && %s - start < %d ? %s - start : %d;\n"
               "#pragma omp simd\nfor (i64 j = 0; j < count; j++) { const i64 i = start + j;\n",
               length, STRETCH, length, STRETCH, length, STRETCH);
    print_element(g, 0, print_partial_accumulation);
    ambi_print(g->text, "}\n");
    print_simd_pragma(g, 0);
    ambi_print(g->text, "\nfor (i64 j = 0; j < %d; j++) {\n", STRETCH);
    for_reductions(g, 0, print_accumulation_of_partial);
    ambi_print(g->text, "}\n");
}

static void print_pass(const generator *g, int stage) {
    char length[24] = "columns";
    if (g->fused->loop.whole_rows)
        snprintf(length, sizeof length, "%lld", (long long)row_length(g->fused));
    for_reductions(g, stage, print_accumulator);
    if (g->two_paths >> stage & 1) {
        print_two_paths(g, stage, length);
        return;
    }
    if (stage == 0 && g->fused->loop.whole_rows && row_length(g->fused) >= LONG_ROW) {
        print_stretches(g, length);
        return;
    }
    print_simd_pragma(g, stage);
    ambi_print(g->text, "\nfor (i64 i = 0; i < %s; i++) {\n", length);
    print_element(g, stage, print_accumulation);
}

static void print_pointers(const generator *g) {
    const ambi_fused_loop *fused = g->fused;
    for (int i = 0; i < fused->loop.inputs + fused->loop.outputs; i++) {
        const char *type = ambi_dtypes[fused->dtypes[i]].c_type;
        ambi_print(g->text, "%s *p%d = (%s *)(data[%d] + r * row_strides[%d]);\n", type, i, type, i,
                   i);
        if (i < fused->loop.inputs && is_per_row(fused, i))
            print_load(g, fused->operands[i], "0");
    }
    for (int n = 0; n < g->block->nodes.count; n++) {
        const ambi_value *out = g->block->nodes.at[n]->out[0];
        if (g->of[out->id].scratch >= 0)
            ambi_print(g->text, "%s *s%d = (%s *)((char *)scratch + %lld);\n", lane_of(out),
                       out->id, lane_of(out), (long long)g->of[out->id].scratch);
    }
}

void ambi_generate_loop(ambi_text *text, ambi_fused_loop *fused) {
    generator g = {text, fused, &fused->body->block,
                   AMBI_TEMPORARY(facts, fused->body->value_count)};
    if (!g.of)
        return;
    analyse(&g);
    ambi_print(text, "(char *const *data, const i64 *row_strides, i64 rows, i64 columns, "
                     "void *scratch) {\nenum { path = PATH_CAREFUL };\ni32 rare = 0;\n"
                     "for (i64 r = 0; r < rows; r++) {\n");
    print_pointers(&g);
    for (int stage = 0; stage < g.stages; stage++) {
        print_row_values(&g, stage);
        print_pass(&g, stage);
    }
    ambi_print(text, "}\n}\n");
}
