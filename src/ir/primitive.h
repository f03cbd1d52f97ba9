/* A primitive: one descriptor with all of an operation's rules side by side.
 *
 * Primitives are pure and strict. They promote no dtype and take no negative axis; the public
 * functions composed from them do that. */
#pragma once

#include <ambi/tensor.h>

#include "kernels/array.h"
#include "tensor/sharding.h"

/* Attributes are a struct of 8-byte words (int64_t, double, pointers) and ambi_dims. A schema lists
 * its fields in order, and ends with an empty one. From it, attributes are compared, hashed and
 * printed, their symbols replaced by sizes, and their objects kept alive. */
typedef enum {
    AMBI_FIELD_INT,      /* int64_t: a flag, an axis, or an ambi_dim that may be a symbol */
    AMBI_FIELD_FLOAT,    /* double */
    AMBI_FIELD_DTYPE,    /* int64_t */
    AMBI_FIELD_DIMS,     /* ambi_dims */
    AMBI_FIELD_SHARDING, /* an ambi_sharding, or NULL */
    AMBI_FIELD_TENSOR,   /* a dense tensor that is never written */
    AMBI_FIELD_TEXT,     /* such a tensor of UTF-8 bytes that end with a zero, or NULL */
    AMBI_FIELD_PROGRAM,  /* a nested program: closed, or for a fused loop with the outer symbols */
    AMBI_FIELD_OBJECT,   /* any other object, compared by address */
} ambi_field_kind;

typedef struct {
    const char *name;
    ambi_field_kind kind;
    bool is_size; /* of an integer: the shape rule allows for a symbol, so a file may give one */
} ambi_field;

#define AMBI_SIZE_FIELD(name)                                                                      \
    { name, AMBI_FIELD_INT, true }

/* A dtype and a shape, whose sizes may be symbols. */
typedef struct {
    ambi_dtype dtype;
    ambi_dims shape;
} ambi_type;

typedef struct ambi_primitive ambi_primitive;

/* One use of a primitive, as its shape rule and its kernel see it. */
typedef struct {
    const ambi_primitive *primitive;
    const void *attributes;
    const ambi_array *in, *out;
    int in_count, out_count;
    const ambi_epilogue *epilogue; /* or NULL; only with AMBI_TAKES_EPILOGUE */
    const int64_t *stamps;         /* or NULL; only with AMBI_READS_STAMPS */
} ambi_launch;

/* One use of a primitive, as its gradient rule sees it. An input or output that the rule did not
 * declare in `reads` has its shape and dtype, and no data. */
typedef struct {
    const ambi_primitive *primitive;
    const void *attributes;
    ambi_tensor *const *in, *const *out;
    ambi_tensor *const *heads; /* the outputs' gradients; NULL where there is none, but not all */
    const bool *needed;        /* which inputs want a gradient */
    int in_count, out_count;
    bool *keep_saved;       /* a rule sets this if the node may have a part that has not run yet */
    struct ambi_flow *flow; /* the engine's own; see ops/autograd/presence.h */
} ambi_pullback;

/* A view, which computes nothing. */
typedef struct {
    /* Stores the result's strides, and its distance in elements from the input's start; either may
     * be symbolic. Returns false if the input's strides do not allow the view. */
    bool (*layout)(const ambi_launch *call, const ambi_dims *shape, ambi_dim *strides,
                   ambi_dim *offset);
    /* The value of `base` after `view` of it was overwritten. NULL if the view is read-only. */
    ambi_tensor *(*put_back)(ambi_tensor *base, ambi_tensor *view, const void *attributes);
    /* Optional: makes `attributes`, of a view of a view like `first`, do both. False if they
     * cannot. */
    bool (*merge)(const void *first, void *attributes);
} ambi_view_rule;

/* What is known of how a value is laid out. */
typedef struct {
    const ambi_sharding *sharding; /* NULL unless it is global */
    bool zeros;                    /* so it is in any layout, for nothing */
    bool guessed;                  /* its sbp may turn out to be another */
} ambi_layout_facts;

struct ambi_signatures;
struct ambi_sharded_call;

/* How a primitive works on the pieces of global tensors. ops/global/rules.h has the words for
 * writing one. Each part is optional; with none, every rank of the placement does all the work. */
typedef struct {
    /* Lists the sbps of the inputs and outputs, along one axis of a mesh, that it can work in. */
    void (*offer)(const ambi_launch *call, struct ambi_signatures *list);
    /* Instead of that: stores the layout to bring each input into, and then each output's. */
    void (*choose)(const ambi_launch *call, const ambi_layout_facts *given,
                   ambi_layout_facts *chosen);
    /* Finds the pieces of the outputs, where applying the primitive to the inputs' would not. */
    void (*run)(struct ambi_sharded_call *call);
    /* For a view: whether that moves elements between ranks. Every rank of the job asks. */
    bool (*rebalances)(const struct ambi_sharded_call *call);
} ambi_sharding_rule;

enum {
    AMBI_DENSE_INPUTS = 1,     /* the kernel is given C-contiguous inputs */
    AMBI_ELEMENTWISE = 2,      /* inputs broadcast; the output may be strided, or an input */
    AMBI_TAKES_EPILOGUE = 4,   /* the kernel runs launch->epilogue over its one output */
    AMBI_PASSES_THROUGH = 8,   /* output i is input i, with another gradient; there is no kernel */
    AMBI_OVERWRITES_ANY = 16,  /* any output may be the memory of any input of its type */
    AMBI_OPAQUE_GRADIENT = 32, /* the gradient rule is the user's code, which may have effects */
    AMBI_ROW_COMPOSITE = 64,   /* decomposes into elementwise nodes and sums or maxima over the last
                                  axis of input 0, so it may join the loop that makes that input */
    AMBI_EFFECT = 128,         /* it is never dropped, merged or reordered */
    AMBI_CHECKS_SIZES = 256,   /* an effect that matters only if its block runs for another reason;
                                  its attributes begin with a condition's `a`, `b` and `equal` */
    AMBI_DEFINES_SIZES = 512,  /* `infer` may give AMBI_UNSET for a size that only a run can tell */
    AMBI_RESIZES = 1024,       /* output 0 is input 0 with rows added or removed at the end; the
                                  kernel also works if they begin at one address */
    AMBI_CHECKS_DATA = 2048,   /* the kernel fails on some values, such as an index out of range; if
                                  output 0 is input 0's memory, before it has written any */
    AMBI_READS_STAMPS = 4096,  /* the executor gives the stamp (tensor/storage.h) of each input */
    AMBI_KEEPS_ZEROS = 8192,   /* its output is zeros if its input is, as a view's is */
    AMBI_CHANGES_LAYOUT = 16384, /* it has no kernel, and its sharding rule does the work */
    AMBI_PACKS_WEIGHT = 32768,   /* its output is worth keeping, however much larger it is */
};

#define AMBI_ANY_COUNT (-1)
#define AMBI_READS_IN(i) (1U << (i))
#define AMBI_READS_OUT(i) (1U << (16 + (i)))
#define AMBI_READS_INPUTS 0xffffU /* however many there are */
#define AMBI_READS_ALL UINT32_MAX

struct ambi_primitive {
    const char *name;
    const ambi_field *fields; /* NULL if it has no attributes */
    int inputs, outputs;      /* how many; with AMBI_ANY_COUNT, `infer` checks the number */
    int flags;

    /* Checks the inputs' dtypes and shapes and the attributes, fully enough that the kernel cannot
     * go out of bounds, and stores the outputs' types. Sizes may be symbols; `data`, `strides` and
     * `out` are not to be used. */
    void (*infer)(const ambi_launch *call, ambi_type *types);

    /* Fills the outputs, which are dense and uninitialised. It is not called if all are empty. It
     * reports bad data, such as an index out of range, with ambi_fail; see AMBI_CHECKS_DATA. */
    void (*kernel[AMBI_DEVICE_COUNT])(const ambi_launch *call);
    const ambi_view_rule *view; /* instead of a kernel */
    /* Optional: does once what the launches of a loop would repeat (kernels/routine.h). They differ
     * only in their data, and not even in that for the inputs in `fixed`, by bit. May give NULL. */
    struct ambi_routine *(*prepare)(const ambi_launch *call, uint64_t fixed);
    /* Instead of a kernel, for control flow: does eagerly, by applying other primitives, what the
     * executor does with jumps. */
    void (*unfold)(ambi_tensor *const *in, int in_count, const void *attributes, ambi_tensor **out);
    /* Optional: what is done in place of a call that would be recorded on the tape. */
    void (*record)(ambi_tensor *const *in, int in_count, const void *attributes, ambi_tensor **out);

    /* in_place[j] == AMBI_READS_IN(i): the kernel also works if output j is input i's memory. */
    uint32_t in_place[4];

    /* Stores a gradient for each needed input, written with public operators; NULL stands for zero.
     * The engine sums it down to the input's shape and casts it to the input's dtype. */
    void (*gradient)(const ambi_pullback *back, ambi_tensor **gradients);
    /* reads[i]: the values that the gradient for input i needs. Later inputs share the last. */
    uint32_t reads[4];

    /* Optional, for a gradient that touches little of input 0: adds it into `total` in place. The
     * engine prefers this to `gradient`, so that n reads of rows cost n rows, not n tensors. */
    void (*add_gradient)(const ambi_pullback *back, ambi_tensor *total);

    /* Optional: given the inputs that a gradient could reach, sets the outputs that it could come
     * from. Without it, that is every floating output. */
    void (*carries_gradient)(const void *attributes, const bool *in, bool *out);

    /* For a node in which one output is computed from another: stores each output's whole gradient,
     * which is its head and what flows to it inside. Called only if someone asks for one. */
    void (*complete_heads)(const ambi_pullback *back, ambi_tensor **gradients);

    /* Optional: the same outputs from simpler operators. It is the kernel's reference in tests, and
     * the engine differentiates it if there is no `gradient`. */
    void (*decompose)(ambi_tensor *const *in, int in_count, const void *attributes,
                      ambi_tensor **out);

    ambi_sharding_rule sharding;
};

/* Checks the numbers of inputs and outputs, and runs the shape rule. */
bool ambi_infer(const ambi_launch *call, ambi_type *types);

static inline bool ambi_has_gradient_rule(const ambi_primitive *primitive) {
    return primitive->gradient || primitive->decompose;
}

/* Whether the kernel works if an output is an input's memory, with the same type and layout. */
static inline bool ambi_may_overwrite(const ambi_primitive *primitive, int output, int input) {
    return primitive->flags & (AMBI_ELEMENTWISE | AMBI_OVERWRITES_ANY) ||
           (output < 4 && input < 16 && primitive->in_place[output] & AMBI_READS_IN(input));
}
