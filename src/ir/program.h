/* The one program representation: SSA nodes in a block, and how the block meets the outside.
 *
 * The block is a pure function, but for its AMBI_EFFECT nodes. Ports say where its inputs come
 * from, and which of its outputs are written back to them. A program does not change once its trace
 * has ended, apart from what is derived from it on demand. Nodes and values live in the program's
 * arena. */
#pragma once

#include <ambi/autograd.h>
#include <ambi/program.h>

#include "base/containers.h"
#include "base/object.h"
#include "ir/primitive.h"
#include "tensor/shape.h"

typedef struct ambi_node ambi_node;

typedef struct ambi_value {
    ambi_array type;     /* dtype and shape */
    ambi_node *producer; /* NULL for an input of the block */
    int index;           /* among the producer's outputs, or the block's inputs */
    int id;              /* below the program's value_count */
    int region;          /* while it is traced, the block that it belongs to */
    bool differentiable; /* a gradient could flow from it to an input */
    /* As it was traced. It answers questions and guides gradients; a run goes by its own inputs. */
    ambi_layout_facts layout;
} ambi_value;

/* A line of the user's source. `file` is NULL if unknown. */
typedef struct {
    const char *file;
    int line;
} ambi_location;

/* Adds it to the pending error's message. */
void ambi_explain_location(ambi_location location);

struct ambi_node {
    const ambi_primitive *primitive;
    void *attributes;
    ambi_value **in, **out;
    int in_count, out_count;
    ambi_location location;
};

typedef AMBI_LIST(ambi_node *) ambi_node_list;

typedef struct {
    AMBI_LIST(ambi_value *) inputs, outputs;
    ambi_node_list nodes; /* each after the producers of its inputs */
} ambi_block;

typedef enum {
    AMBI_PORT_ARGUMENT,
    AMBI_PORT_VARIABLE,
    AMBI_PORT_VIEW,         /* of a variable, which is read instead; only its assumptions count */
    AMBI_PORT_GRADIENT,     /* the gradient of port `owner`, or zeros if it has none */
    AMBI_PORT_HAS_GRADIENT, /* a bool: whether it has one */
} ambi_port_kind;

/* A tensor that a call has in hand once the block has run. */
typedef struct {
    enum { AMBI_FROM_NOWHERE, AMBI_FROM_PORT, AMBI_FROM_OUTPUT } from;
    int index;
} ambi_source;

/* What the traced code found out about a port's tensor, beyond its type. */
typedef struct {
    bool holds; /* false for an argument that was declared without an example */
    ambi_grad_req grad_req;
    bool requires_grad, is_leaf;
    bool asked_for_gradient, has_gradient;
    ambi_dim *strides; /* if they were not those of C order; they may be symbols */
    bool copied;       /* a reshape of it came out as a copy, as it might not in another layout */
} ambi_assumptions;

/* A gradient that a call leaves. */
typedef struct {
    ambi_source value;
    ambi_source present; /* a bool, if only a run can tell whether there is one */
} ambi_gradient_source;

typedef struct {
    ambi_port_kind kind;
    const char *name;      /* of an argument, or of a variable from a file */
    ambi_tensor *variable; /* owned; an argument has one if it was also read from outside */
    int owner;
    ambi_assumptions assumed;

    int update;           /* the output to write into the tensor, or -1 */
    bool update_recorded; /* the write was differentiated */
    int64_t draws;        /* if positive, it is a generator's state that only these change */

    bool sets_grad_req, cuts_history;
    ambi_grad_req grad_req;

    bool sets_gradient;
    bool clears_gradient_first; /* so a call may free the old one before it runs; not saved */
    ambi_gradient_source gradient;
} ambi_port;

/* A result that shares memory with another tensor is that tensor, seen through `views`. */
typedef struct {
    ambi_source source;
    ambi_node *views; /* only their primitives and attributes */
    int view_count;
    bool weak;
    /* For a tensor made inside, which keeps a gradient: */
    ambi_grad_req grad_req;
    bool is_leaf;
    ambi_gradient_source gradient;
    const char *name; /* if it is from a file */
} ambi_result;

/* What the compiler keeps with a program. */
typedef enum {
    AMBI_DERIVED_EXECUTABLE,
    AMBI_DERIVED_GRADIENTS,
    AMBI_DERIVED_WITHOUT_EFFECTS,
    AMBI_DERIVED_LOWERINGS,
    AMBI_DERIVED_COUNT,
} ambi_derived;

struct ambi_program {
    ambi_object object;
    ambi_arena arena;
    struct ambi_symbols *symbols;
    ambi_block block;
    int value_count;
    AMBI_LIST(ambi_port) ports; /* one for each input of the block; the arguments come first */
    AMBI_LIST(ambi_result) results;
    const char *result_form; /* NULL, or what a file says of the results to a language binding */
    int argument_count;
    bool has_effects;     /* other than checks of sizes, here or in a nested program */
    bool has_control;     /* a branch, a loop, an effect, or a size that depends on data */
    bool changes_layouts; /* here or in a nested program */
    bool is_global;       /* it was traced with some global value */
    void *_Atomic derived[AMBI_DERIVED_COUNT]; /* objects */
};

/* An empty program that belongs to the scope, with a copy of the symbols of `original` if given. */
ambi_program *ambi_program_new(const ambi_program *original);

/* The same for a program nested in a node of `outer`, with which it shares the symbols. */
ambi_program *ambi_program_new_nested(const ambi_program *outer);

/* A copy that lasts as long as the program. `text` may be NULL. */
const char *ambi_program_keep_text(ambi_program *program, const char *text);

/* Appends an input to the block, and its port. The port's variable is retained. */
ambi_value *ambi_program_add_input(ambi_program *program, const ambi_port *port,
                                   const ambi_array *type);

/* A value of the current region with no producer, which is no input either. */
ambi_value *ambi_program_add_placeholder(ambi_program *program, const ambi_array *type);

/* Appends a node, with new values of the given types as its outputs. Everything is copied. */
ambi_node *ambi_program_add_node(ambi_program *program, const ambi_node *node,
                                 const ambi_type *types);

/* `value` may be NULL. */
static inline void ambi_set_layout(ambi_program *program, ambi_value *value,
                                   ambi_layout_facts layout) {
    if (value)
        value->layout = layout;
    program->is_global |= layout.sharding != NULL;
}

/* Appends an output to the block, and returns its index. */
int ambi_program_add_output(ambi_program *program, ambi_value *value);

/* Appends a copy of another program's node. `values` maps that program's ids to this one's values,
 * and receives the new outputs. */
void ambi_program_copy_node(ambi_program *program, const ambi_node *node, ambi_value **values);

/* The beginning and the end of a copy of a whole program, with `values` as above. */
void ambi_program_copy_ports(ambi_program *program, const ambi_program *original,
                             ambi_value **values);
void ambi_program_copy_outputs(ambi_program *program, const ambi_program *original,
                               ambi_value *const *values);

/* Gives `program` the results of `original`, whose ports and outputs it shares. */
void ambi_program_copy_results(ambi_program *program, const ambi_program *original);

/* Whether the node must run even if nothing uses its outputs. */
bool ambi_node_has_effects(const ambi_node *node);

/* Whether it makes global tensors even of local ones, itself or in a nested program. */
bool ambi_changes_layouts(const ambi_primitive *primitive, const void *attributes);

/* Whether an input's shape or an attribute has a symbolic size. */
bool ambi_node_uses_symbols(const ambi_node *node);

/* Whether `size`, of an output of the node, is a free symbol that gets its value there. */
bool ambi_node_defines(const ambi_program *program, const ambi_node *node, ambi_dim size);

/* By symbol: whether the shapes of the inputs tell its value. The array belongs to the scope. */
bool *ambi_sizes_known_on_entry(const ambi_program *program);

/* Whether a size is a constant, or has its item of `marks` set. */
static inline bool ambi_is_marked(const bool *marks, ambi_dim size) {
    return !ambi_dim_is_symbol(size) || marks[size - INT64_MIN];
}

/* Sets the outputs of the block from which a gradient could flow to the inputs set in `in`. */
void ambi_program_carries_gradient(const ambi_program *program, const bool *in, bool *out);

/* Checks the types of the tensors for the first `count` ports, and finds the values of the symbols;
 * those that depend on data stay unset. They belong to the scope, and are NULL if the program has
 * none. NULL tensors are skipped. */
ambi_dim *ambi_program_bind(const ambi_program *program, ambi_tensor *const *inputs, int count);

/* Such as "argument 'x'", for messages. */
ambi_label ambi_port_label(const ambi_program *program, int port);

/* A port that is read and nothing else. */
static inline ambi_port ambi_plain_port(ambi_port_kind kind) {
    return (ambi_port){.kind = kind, .owner = -1, .update = -1};
}

/* Keeps `object` with the program, unless another thread was first. Returns the one kept. */
void *ambi_program_keep(ambi_program *program, ambi_derived what, void *object);

/* Fails, naming the fault, unless the program is well formed, every node obeys its shape rule,
 * and a run tests the conditions on sizes that those rules leave open. */
bool ambi_program_verify(const ambi_program *program);

/* The same for one that is to be called, whose gradients must also have their owners' types. In a
 * lowered program only one of the two may be a piece. */
bool ambi_program_verify_callable(const ambi_program *program);

/* `names` is NULL, or has a variable's name or NULL for each port. */
void ambi_program_print(ambi_text *text, const ambi_program *program, const char *const *names);
