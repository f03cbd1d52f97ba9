#include "ops/primitives/elementwise.h"

#include "dispatch/markers.h"
#include "kernels/scalar/operators.h"
#include "ops/global/rules.h"
#include "ops/ops.h"

/* The rows */

static ambi_row row_of(const ambi_primitive *primitive) {
    return (ambi_row)(ambi_as_elementwise(primitive) - ambi_elementwise_rows);
}

static void infer_row(const ambi_launch *call, ambi_type *type) {
    const ambi_elementwise *row = ambi_as_elementwise(call->primitive);
    const char *name = call->primitive->name;
    type->dtype = row->test ? AMBI_BOOL : call->in->dtype;
    ambi_require_same_dtype(name, call->in, call->in_count);
    ambi_require_kind(name, call->in->dtype, row->kinds);
    ambi_broadcast_shapes(name, call->in, call->in_count, &type->shape);
}

/* The dtype whose loop does the work: the operands' own if it has one, or else their lane. The
 * dtypes that have a loop for addition also have those for where and clip. */
static ambi_dtype loop_dtype(ambi_dtype dtype, ambi_row row) {
    const ambi_dtype_loops *own = AMBI_ISA_PICK(ambi_elementwise_loops)->of[dtype];
    return own && own->value[row] ? dtype : ambi_dtypes[dtype].lane;
}

static inline ambi_loop_body body_of(const ambi_launch *call, ambi_dtype dtype) {
    const ambi_dtype_loops *loops = AMBI_ISA_PICK(ambi_elementwise_loops)->of[dtype];
    ambi_row row = row_of(call->primitive);
    bool is_rest = row == AMBI_ROW_remainder, divides = is_rest || row == AMBI_ROW_floor_divide;
    if (divides && call->in[1].ndim == 0 && loops->by_one_number[is_rest])
        return loops->by_one_number[is_rest];
    return loops->value[row];
}

/* `dtypes` has room for each operand's. */
static inline ambi_loop row_loop(const ambi_launch *call, ambi_dtype *dtypes) {
    const ambi_elementwise *row = ambi_as_elementwise(call->primitive);
    ambi_dtype dtype = loop_dtype(call->in->dtype, row_of(call->primitive));
    dtypes[0] = dtypes[1] = dtype;
    dtypes[call->in_count] = row->test ? AMBI_BOOL : dtype;
    return (ambi_loop){.body = body_of(call, dtype),
                       .inputs = call->in_count,
                       .outputs = 1,
                       .dtypes = dtypes,
                       .cost = row->cost};
}

static void run_row(const ambi_launch *call) {
    ambi_dtype dtypes[3];
    ambi_loop loop = row_loop(call, dtypes);
    ambi_loop_run(&loop, call->in, call->out);
}

static ambi_routine *prepare_row(const ambi_launch *call, uint64_t fixed) {
    (void)fixed;
    ambi_dtype dtypes[3];
    ambi_loop loop = row_loop(call, dtypes);
    return ambi_loop_prepare(&loop, call->in, call->out);
}

/* Partial sums pass through what is linear in them. A quotient is not, where the divisor is 0. */
static void offer_row(const ambi_launch *call, ambi_signatures *list) {
    ambi_row row = row_of(call->primitive);
    ambi_offer_elementwise(call, list);
    if (row == AMBI_ROW_add || row == AMBI_ROW_subtract || row == AMBI_ROW_negative)
        ambi_offer_all(list, AMBI_PARTIAL_SUM);
    if (row == AMBI_ROW_multiply) {
        AMBI_OFFER(list, AMBI_PARTIAL_SUM, AMBI_BROADCAST, AMBI_PARTIAL_SUM);
        AMBI_OFFER(list, AMBI_BROADCAST, AMBI_PARTIAL_SUM, AMBI_PARTIAL_SUM);
    }
}

/* A row's gradient as one loop over g, x, y and z. It is used only where nothing is recorded or
 * traced, so it needs no gradient of its own and appears in no program. */

typedef struct {
    int64_t row, input;
} gradient_attributes;

static void run_gradient(const ambi_launch *call) {
    const gradient_attributes *which = call->attributes;
    ambi_dtype lane = ambi_dtypes[call->in->dtype].lane;
    ambi_loop loop = {.body = AMBI_ISA_PICK(ambi_elementwise_gradient_loops)
                                  ->lane[lane]
                                  ->of[which->row][which->input],
                      .inputs = 4,
                      .outputs = 1,
                      .dtypes = (ambi_dtype[]){lane, lane, lane, lane, lane},
                      .cost = 1 + ambi_elementwise_rows[which->row].cost};
    ambi_loop_run(&loop, call->in, call->out);
}

static const ambi_primitive gradient_loop = {
    .name = "elementwise_gradient",
    .fields = (const ambi_field[]){{"row", AMBI_FIELD_INT}, {"input", AMBI_FIELD_INT}, {0}},
    .inputs = 4,
    .outputs = 1,
    .infer = ambi_infer_like_inputs,
    .kernel = {[AMBI_CPU] = run_gradient},
    .sharding = {ambi_offer_elementwise},
};

/* The same gradients as public operators. */

typedef ambi_tensor *(*composed_gradient)(ambi_tensor *g, ambi_tensor *x, ambi_tensor *y,
                                          ambi_tensor *z);

/* Each step of a formula is read once, so it is dropped then, unless it is one of the four `given`
 * values. A long formula holds a few full-size tensors at a time, not all of them. */
static ambi_tensor *spend(ambi_tensor *const *given, ambi_tensor *step, ambi_tensor *result) {
    if (step != result && step != given[0] && step != given[1] && step != given[2] &&
        step != given[3])
        ambi_drop(step);
    return result;
}

static ambi_tensor *unary_step(ambi_tensor *const *given, ambi_tensor *(*row)(ambi_tensor *),
                               ambi_tensor *a) {
    return spend(given, a, row(a));
}

static ambi_tensor *binary_step(ambi_tensor *const *given,
                                ambi_tensor *(*row)(ambi_tensor *, ambi_tensor *), ambi_tensor *a,
                                ambi_tensor *b) {
    return spend(given, a, spend(given, b, row(a, b)));
}

static ambi_tensor *choice_step(ambi_tensor *const *given, ambi_tensor *test, ambi_tensor *a,
                                ambi_tensor *b) {
    return spend(given, test, spend(given, a, spend(given, b, ambi_where(test, a, b))));
}

#define F1(row, a) unary_step(given, ambi_##row, a)
#define F2(row, a, b) binary_step(given, ambi_##row, a, b)
#define IF(test, a, b) choice_step(given, test, a, b)
#define K(constant) ambi_scalar(constant)
#define ZERO ambi_zeros_view(ambi_shape(g), ambi_dtype_of(g))
#define COMPOSED(name, expression)                                                                 \
    static ambi_tensor *name(ambi_tensor *g, ambi_tensor *x, ambi_tensor *y, ambi_tensor *z) {     \
        ambi_tensor *const given[] = {g, x, y, z};                                                 \
        return (void)given, (expression);                                                          \
    }
#define ROW(name, arity, kinds, result, front, cost, paths, real, integer, complex, grad_x,        \
            grad_y)                                                                                \
    COMPOSED(name##_gradient_0, grad_x) COMPOSED(name##_gradient_1, grad_y)
#include "kernels/elementwise.def"

static const composed_gradient composed_gradients[AMBI_ROW_COUNT][2] = {
#define ROW(name, ...) {name##_gradient_0, name##_gradient_1},
#include "kernels/elementwise.def"
};

/* A formula in half precision would round, and overflow, at each step, which the loop does not. */
static ambi_tensor *widen(ambi_tensor *x, uint32_t is_read) {
    return is_read ? ambi_astype(x, ambi_dtypes[ambi_dtype_of(x)].lane) : x;
}

static ambi_tensor *compose(composed_gradient formula, uint32_t reads, ambi_tensor *g,
                            ambi_tensor *x, ambi_tensor *y, ambi_tensor *z) {
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(
        scope, formula(widen(ambi_conj(g), reads), widen(x, reads & AMBI_READS_IN(0)),
                       widen(y, reads & AMBI_READS_IN(1)), widen(z, reads & AMBI_READS_OUT(0))));
}

static void row_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_row row = row_of(back->primitive);
    ambi_tensor *g = back->heads[0], *x = back->in[0], *y = back->in[back->in_count - 1];
    ambi_tensor *z = back->out[0];
    bool one_loop =
        !ambi_is_tracing() && !ambi_is_recording() && ambi_is_kind(ambi_dtype_of(g), AMBI_REAL);
    for (int i = 0; i < back->in_count; i++) {
        uint32_t reads = back->primitive->reads[i];
        if (back->needed[i] && reads && one_loop)
            gradients[i] = ambi_apply(&gradient_loop, &(gradient_attributes){row, i},
                                      AMBI_TENSORS(g, reads & AMBI_READS_IN(0) ? x : g,
                                                   reads & AMBI_READS_IN(1) ? y : g,
                                                   reads & AMBI_READS_OUT(0) ? z : g));
        else if (back->needed[i])
            gradients[i] = ambi_conj(compose(composed_gradients[row][i], reads, g, x, y, z));
    }
}

#define READS(bits) (((bits)&3U) | ((bits)&4 ? AMBI_READS_OUT(0) : 0))
#define IS_SAME false
#define IS_TEST true

const ambi_elementwise ambi_elementwise_rows[AMBI_ROW_COUNT] = {
#define ROW(name_, arity, kinds, result, front, cost, paths, real, integer, ...)                   \
    {{.name = #name_,                                                                              \
      .inputs = (arity),                                                                           \
      .outputs = 1,                                                                                \
      .flags = AMBI_ELEMENTWISE,                                                                   \
      .infer = infer_row,                                                                          \
      .kernel = {[AMBI_CPU] = run_row},                                                            \
      .prepare = prepare_row,                                                                      \
      .gradient = row_gradient,                                                                    \
      .reads = {READS(AMBI_USED_BY_0_##name_), READS(AMBI_USED_BY_1_##name_)},                     \
      .sharding = {offer_row}},                                                                    \
     kinds,                                                                                        \
     IS_##result,                                                                                  \
     cost,                                                                                         \
     #real,                                                                                        \
     #integer,                                                                                     \
     (paths) == 2},
#include "kernels/elementwise.def"
};

/* where */

static void infer_where(const ambi_launch *call, ambi_type *type) {
    type->dtype = call->in[1].dtype;
    ambi_require_kind("where", call->in->dtype, AMBI_BOOLEAN);
    ambi_require_same_dtype("where", call->in + 1, 2);
    ambi_broadcast_shapes("where", call->in, 3, &type->shape);
}

static void run_where(const ambi_launch *call) {
    ambi_dtype dtype = loop_dtype(call->out->dtype, AMBI_ROW_add);
    ambi_loop loop = {.body = AMBI_ISA_PICK(ambi_elementwise_loops)->of[dtype]->where,
                      .inputs = 3,
                      .outputs = 1,
                      .dtypes = (ambi_dtype[]){AMBI_BOOL, dtype, dtype, dtype},
                      .cost = 1};
    ambi_loop_run(&loop, call->in, call->out);
}

static void where_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    if (back->needed[1])
        gradients[1] = ambi_where(back->in[0], back->heads[0], ambi_scalar(0));
    if (back->needed[2])
        gradients[2] = ambi_where(back->in[0], ambi_scalar(0), back->heads[0]);
}

static void offer_where(const ambi_launch *call, ambi_signatures *list) {
    ambi_offer_elementwise(call, list);
    AMBI_OFFER(list, AMBI_BROADCAST, AMBI_PARTIAL_SUM, AMBI_PARTIAL_SUM, AMBI_PARTIAL_SUM);
}

const ambi_elementwise ambi_where_elementwise = {
    {.name = "where",
     .inputs = 3,
     .outputs = 1,
     .flags = AMBI_ELEMENTWISE,
     .infer = infer_where,
     .kernel = {[AMBI_CPU] = run_where},
     .gradient = where_gradient,
     .reads = {0, AMBI_READS_IN(0), AMBI_READS_IN(0)},
     .sharding = {offer_where}},
    .cost = 1,
    .real = "x ? y : w",
    .integer = "x ? y : w",
};

/* clip. It is a primitive because a maximum and a minimum would take two passes, and would give an
 * element on a bound half of its gradient. */

static void infer_clip(const ambi_launch *call, ambi_type *type) {
    type->dtype = call->in->dtype;
    ambi_require_same_dtype("clip", call->in, 3);
    ambi_require_kind("clip", type->dtype, AMBI_ORDERED);
    ambi_broadcast_shapes("clip", call->in, 3, &type->shape);
}

static void run_clip(const ambi_launch *call) {
    ambi_dtype dtype = loop_dtype(call->out->dtype, AMBI_ROW_add);
    ambi_loop loop = {.body = AMBI_ISA_PICK(ambi_elementwise_loops)->of[dtype]->clip,
                      .inputs = 3,
                      .outputs = 1,
                      .dtypes = (ambi_dtype[]){dtype, dtype, dtype, dtype},
                      .cost = 1};
    ambi_loop_run(&loop, call->in, call->out);
}

static void clip_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *x = back->in[0], *low = back->in[1], *high = back->in[2], *zero = ambi_scalar(0);
    ambi_tensor *raised = ambi_less(x, low);
    ambi_tensor *lowered = ambi_bitwise_or(ambi_greater(x, high), ambi_greater(low, high));
    if (back->needed[0])
        gradients[0] = ambi_where(ambi_bitwise_or(raised, lowered), zero, back->heads[0]);
    if (back->needed[1])
        gradients[1] = ambi_where(ambi_greater(raised, lowered), back->heads[0], zero);
    if (back->needed[2])
        gradients[2] = ambi_where(lowered, back->heads[0], zero);
}

#define TEXT_OF_(expression) #expression
#define TEXT_OF(expression) TEXT_OF_(expression)

const ambi_elementwise ambi_clip_elementwise = {
    {.name = "clip",
     .inputs = 3,
     .outputs = 1,
     .flags = AMBI_ELEMENTWISE,
     .infer = infer_clip,
     .kernel = {[AMBI_CPU] = run_clip},
     .gradient = clip_gradient,
     .reads = {AMBI_READS_INPUTS, AMBI_READS_INPUTS, AMBI_READS_INPUTS},
     .sharding = {ambi_offer_elementwise}},
    .cost = 1,
    .real = TEXT_OF(AMBI_CLIP_REAL),
    .integer = TEXT_OF(AMBI_CLIP_INTEGER),
};

/* cast and copy */

static void infer_cast(const ambi_launch *call, ambi_type *type) {
    ambi_dtype dtype = (ambi_dtype)((const ambi_cast_attributes *)call->attributes)->dtype;
    ambi_require_kind("astype", dtype, AMBI_ANY_KIND);
    *type = (ambi_type){dtype, ambi_array_shape(call->in)};
}

static void run_copy(const ambi_launch *call) {
    ambi_array_copy(call->out, call->in);
}

static ambi_routine *prepare_copy(const ambi_launch *call, uint64_t fixed) {
    (void)fixed;
    return ambi_array_copy_prepare(call->out, call->in);
}

static void pass_head(const ambi_pullback *back, ambi_tensor **gradients) {
    gradients[0] = back->heads[0];
}

const ambi_elementwise ambi_cast_elementwise = {
    {.name = "cast",
     .fields = (const ambi_field[]){{"dtype", AMBI_FIELD_DTYPE}, {0}},
     .inputs = 1,
     .outputs = 1,
     .flags = AMBI_ELEMENTWISE | AMBI_KEEPS_ZEROS,
     .infer = infer_cast,
     .kernel = {[AMBI_CPU] = run_copy},
     .prepare = prepare_copy,
     .gradient = pass_head,
     .sharding = {ambi_offer_elementwise}},
    .cost = 1,
    .real = "x",
    .integer = "x",
};

static void offer_copy(const ambi_launch *call, ambi_signatures *list) {
    ambi_offer_elementwise(call, list);
    ambi_offer_all(list, AMBI_PARTIAL_SUM);
}

const ambi_elementwise ambi_copy_elementwise = {
    {.name = "copy",
     .inputs = 1,
     .outputs = 1,
     .flags = AMBI_ELEMENTWISE | AMBI_KEEPS_ZEROS,
     .infer = ambi_infer_like_inputs,
     .kernel = {[AMBI_CPU] = run_copy},
     .prepare = prepare_copy,
     .gradient = pass_head,
     .sharding = {offer_copy}},
    .cost = 1,
    .real = "x",
    .integer = "x",
};
