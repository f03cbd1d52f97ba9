/* The trace stage: the program that this thread is building. Traces nest.
 *
 * Each port has a lazy stand-in, on which all operations, writes and gradients of the trace act in
 * place of the tensor outside. What has happened to the stand-ins by the end becomes the program's
 * effects (capture.c). */
#pragma once

#include "dispatch/region.h"
#include "ir/program.h"
#include "tensor/tensor.h"

typedef struct {
    ambi_tensor *outside; /* the variable, the example for an argument, or NULL */
    ambi_tensor *stand_in;
} ambi_binding;

/* A reshape or a dense form that came out as a copy, and might be a view at some sizes. */
typedef struct {
    ambi_tensor *source, *copy; /* owned */
    int64_t generation;         /* of the source's base at the time */
} ambi_doubt;

typedef struct ambi_trace {
    struct ambi_trace *outer;
    struct ambi_symbols *outer_symbols;
    int outer_region;
    struct ambi_draft *draft; /* that owns the trace, if any; see draft.h */
    ambi_program *program;
    AMBI_LIST(ambi_binding) ports;
    AMBI_LIST(ambi_doubt) doubts;
    ambi_map port_by_tensor;
    ambi_region *region; /* the current one; owned, as are those that it is in */
    int region_count;
    bool sealed; /* its ports are all there: it is a pass over another program */
    bool lowers; /* it has pieces, and a global tensor is one with a lazy piece */
    ambi_location (*locate)(void);
    ambi_location location; /* of new nodes, unless there is a locator */
} ambi_trace;

/* What decides how an operation is treated. */
typedef struct {
    ambi_trace *trace;
    struct ambi_symbols *symbols;
    bool no_grad, shapes_only;
    int region;
} ambi_mode;

static inline ambi_mode ambi_current_mode(void) {
    return (ambi_mode){ambi_context.trace, ambi_context.symbols, ambi_context.no_grad,
                       ambi_context.shapes_only, ambi_context.region};
}

static inline void ambi_resume(ambi_mode mode) {
    ambi_context.trace = mode.trace;
    ambi_context.symbols = mode.symbols;
    ambi_context.no_grad = mode.no_grad;
    ambi_context.shapes_only = mode.shapes_only;
    ambi_context.region = mode.region;
}

/* Makes operations eager and recorded, and returns the mode to resume. */
static inline ambi_mode ambi_suspend(void) {
    ambi_mode mode = ambi_current_mode();
    ambi_resume((ambi_mode){0});
    return mode;
}

/* Begins a trace, with the symbols of `parent` if given. If it returns true, ambi_trace_pop must
 * follow. That gives the program to the scope, or NULL after an error. */
bool ambi_trace_push(const ambi_program *parent);
ambi_program *ambi_trace_pop(void);

/* Frees a trace that no thread is in. */
void ambi_trace_free(ambi_trace *trace);

/* Gives the program its results and effects (capture.c). A draft's arguments have no effects. */
void ambi_trace_conclude(ambi_tensor *const *results, int count);

/* Makes new nodes of the current trace ask `locate` for the user's line. The file name is copied.
 */
void ambi_trace_set_locator(ambi_location (*locate)(void));

/* What a trace would assume about `x`. The strides are borrowed. */
ambi_assumptions ambi_assumptions_about(const ambi_tensor *x);

/* Adds a port, and returns its stand-in, with the gradient needs and layout of `outside` if given.
 */
ambi_tensor *ambi_trace_port(ambi_port port, const ambi_array *type, ambi_tensor *outside);

/* The same for a plain argument with no name. */
static inline ambi_tensor *ambi_trace_argument(const ambi_array *type, ambi_layout_facts layout) {
    ambi_tensor *x = ambi_trace_port(ambi_plain_port(AMBI_PORT_ARGUMENT), type, NULL);
    ambi_set_layout(ambi_context.trace->program, x->value, layout);
    return x;
}

/* Brings a variable's port up to date with sizes that were unknown when it was added. */
void ambi_trace_resolve_port(int port);

/* The stand-in for a tensor from outside the trace, or a constant for a literal. */
ambi_tensor *ambi_trace_lift(ambi_tensor *x);

/* Appends a node, and makes lazy tensors of its outputs. Unset sizes get new symbols. */
void ambi_trace_node(const ambi_launch *call, ambi_tensor *const *inputs, ambi_type *types,
                     ambi_tensor **outputs);

/* Notes that the code has gone by the strides of lazy `x`. */
void ambi_trace_assume_layout(ambi_tensor *x);

/* Notes that a view of `source` could not be taken, so that `copy` is one. */
void ambi_trace_copied_view(ambi_tensor *source, ambi_tensor *copy);

/* Has a static function capture again for sizes at which the copy would be a view. */
void ambi_trace_prefer_copy(const ambi_doubt *doubt);

/* For the doubts from `first` on: where a write would show that there is a copy, requires sizes at
 * which there is one. Settling them also forgets them. */
void ambi_trace_heed_doubts(int first);
void ambi_trace_settle_doubts(int first);

/* Records that a value of a closed region was used. */
void ambi_fail_escaped(void);

/* The value of lazy `x` in the current region. */
static inline ambi_value *ambi_trace_value(const ambi_tensor *x) {
    return ambi_region_import(x->value, x->history);
}

/* Appends a node of markers.h whose output is like its first input, with no other stage. The inputs
 * are of the current region. */
ambi_value *ambi_trace_marker(const ambi_primitive *marker, ambi_value **inputs);

/* `value`, behind a stop_gradient node if a gradient could flow from it. */
ambi_value *ambi_trace_stop(ambi_value *value);

/* A lazy tensor for a value of the current program. */
ambi_tensor *ambi_trace_tensor(ambi_value *value);
