/* The backward engine.
 *
 * A pass collects the nodes behind its outputs and runs them newest first, which is a valid order
 * because a node is younger than everything it reads. Rules run as ordinary operators, so a pass is
 * recorded or traced like any other code. */
#include "ops/autograd/backward.h"

#include <stdlib.h>

#include "dispatch/markers.h"
#include "ops/autograd/slots.h"
#include "ops/ops.h"

typedef struct {
    ambi_tape_node *node; /* owned */
    int first_total;
    bool wanted; /* its outputs' gradients lead somewhere */
    bool runs;   /* so does some input's */
} entry;

typedef struct {
    AMBI_LIST(entry) entries;
    ambi_map index;       /* of each node's entry */
    ambi_tensor **totals; /* for each output of each node, the sum so far; owned */
    bool *is_target;      /* likewise */
    int total_count;
    bool delivers;         /* to slots; otherwise to targets */
    int outside_targets;   /* that stand for tensors from outside the trace */
    int64_t oldest_target; /* no older node leads to one */
    int flags;
} pass;

static entry *entry_of(const pass *p, const ambi_tape_node *node) {
    int index = node ? ambi_map_get(&p->index, (uintptr_t)node) : -1;
    return index < 0 ? NULL : &p->entries.at[index];
}

static int total_of(const pass *p, ambi_edge edge) {
    const entry *found = entry_of(p, edge.node);
    return found ? found->first_total + edge.output : -1;
}

static void visit(pass *p, ambi_tape_node *node) {
    if (!node || node->sequence < p->oldest_target || entry_of(p, node) ||
        !AMBI_PUSH(p->entries, (entry){node, p->total_count}))
        return;
    ambi_retain(node);
    ambi_map_set(&p->index, (uintptr_t)node, p->entries.count - 1);
    p->total_count += node->out_count;
}

static int newest_first(const void *a, const void *b) {
    return ((const entry *)a)->node->sequence > ((const entry *)b)->node->sequence ? -1 : 1;
}

static void collect(pass *p, ambi_tensor *const *outputs, int count) {
    for (int i = 0; i < count; i++)
        visit(p, outputs[i]->history.node);
    for (int i = 0; i < p->entries.count && ambi_ok(); i++) {
        const ambi_tape_node *node = p->entries.at[i].node;
        for (int input = 0; input < node->in_count; input++)
            visit(p, node->edges[input].node);
    }
    if (p->entries.count > 1)
        qsort(p->entries.at, (size_t)p->entries.count, sizeof(entry), newest_first);
    for (int i = 0; i < p->entries.count && ambi_ok(); i++)
        ambi_map_set(&p->index, (uintptr_t)p->entries.at[i].node, i);
    p->totals = AMBI_TEMPORARY(ambi_tensor *, p->total_count);
    p->is_target = AMBI_TEMPORARY(bool, p->total_count);
}

static bool is_asked_for(const pass *p, const entry *e, int output) {
    const ambi_grad_slot *slot = e->node->slots[output];
    return p->delivers ? slot && slot->request != AMBI_GRAD_NULL
                       : p->is_target[e->first_total + output];
}

static void check_boundary(const pass *p, const entry *e) {
    /* Behind a boundary may lie any outside tensor but its own. */
    if (e->node->boundary && (p->delivers || p->outside_targets > e->wanted))
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "backward: a gradient would leave the program through a tensor that was computed "
                  "outside it; detach() that tensor, or differentiate outside");
}

static void mark_wanted(pass *p) {
    for (int i = p->entries.count - 1; i >= 0; i--) {
        entry *e = &p->entries.at[i];
        for (int input = 0; input < e->node->in_count; input++) {
            const entry *before = entry_of(p, e->node->edges[input].node);
            e->runs |= before && before->wanted;
        }
        e->wanted = e->runs;
        for (int output = 0; output < e->node->out_count; output++)
            e->wanted |= is_asked_for(p, e, output);
        check_boundary(p, e);
    }
}

static void accumulate(ambi_tensor **total, ambi_tensor *gradient) {
    if (*total && !ambi_is_recording() && ambi_is_exclusive(*total)) {
        ambi_add_into(*total, gradient);
        return;
    }
    ambi_tensor *sum = *total ? ambi_add(*total, gradient) : ambi_plain(gradient);
    if (ambi_ok())
        AMBI_REPLACE(*total, sum);
}

/* A rule's result, in the shape and dtype of the input that it is for. */
static ambi_tensor *fit(const char *name, ambi_tensor *gradient, const ambi_tensor *input) {
    if (ambi_ndim(gradient) >= ambi_ndim(input))
        gradient = ambi_sum_to_shape(gradient, ambi_shape(input));
    ambi_require_same_shape(name, &gradient->array, &input->array);
    return ambi_astype(gradient, ambi_dtype_of(input));
}

/* A saved value, with its history if the pass is recorded. */
static ambi_tensor *unpack(const ambi_saved *saved, ambi_edge history) {
    if (!saved->tensor->storage && !saved->tensor->value)
        return saved->tensor;
    ambi_tensor *value = ambi_tensor_alias(saved->tensor);
    if (ambi_ok() && ambi_is_recording() && ambi_is_kind(ambi_dtype_of(value), AMBI_INEXACT))
        ambi_set_history(value, history);
    return value;
}

static void decompose(const ambi_pullback *back, ambi_tensor *const *in, ambi_tensor **out) {
    back->primitive->decompose(in, back->in_count, back->attributes, out);
}

static void add_sparse_gradient(const ambi_pullback *back, ambi_tensor **total) {
    ambi_tensor *owned =
        *total ? ambi_own(*total) : ambi_zeros_like(back->in[0], AMBI_DEFAULT_DTYPE);
    back->primitive->add_gradient(back, owned);
    if (ambi_ok())
        AMBI_REPLACE(*total, owned);
}

/* With `every_edge`, each input that has a history is needed, whether or not this pass wants it. */
static bool open_node(const pass *p, const entry *e, bool every_edge, ambi_pullback *back) {
    ambi_tape_node *node = e->node;
    int inputs = node->in_count, outputs = node->out_count;
    ambi_tensor **values = AMBI_TEMPORARY(ambi_tensor *, inputs + outputs);
    bool *needed = AMBI_TEMPORARY(bool, inputs + 1);
    if (node->freed)
        ambi_fail(AMBI_RUNTIME_ERROR,
                  "backward: the values that %s saved were freed by an earlier pass; give that "
                  "pass retain_graph=True",
                  node->primitive->name);
    if (!values || !needed || !ambi_ok())
        return false;
    for (int i = 0; i < inputs; i++) {
        const entry *before = entry_of(p, node->edges[i].node);
        needed[i] = every_edge ? node->edges[i].node != NULL : before && before->wanted;
        values[i] = unpack(&node->saved[i], node->edges[i]);
    }
    for (int i = 0; i < outputs; i++)
        values[inputs + i] = unpack(&node->saved[inputs + i], (ambi_edge){node, i});
    *back = (ambi_pullback){
        node->primitive, node->attributes, values,  values + inputs, p->totals + e->first_total,
        needed,          inputs,           outputs, needed + inputs};
    return ambi_ok();
}

static void run_rule(pass *p, const entry *e) {
    ambi_tape_node *node = e->node;
    const ambi_primitive *primitive = node->primitive;
    ambi_tensor **gradients = AMBI_TEMPORARY(ambi_tensor *, node->in_count);
    ambi_pullback back;
    if (!gradients || !open_node(p, e, false, &back))
        return;
    bool sparse = primitive->add_gradient && back.needed[0] && !ambi_is_recording();
    for (int i = 1; i < node->in_count; i++)
        sparse = sparse && !back.needed[i];
    if (sparse)
        add_sparse_gradient(&back, &p->totals[total_of(p, node->edges[0])]);
    else if (primitive->gradient)
        primitive->gradient(&back, gradients);
    else
        ambi_differentiate(decompose, &back, false, gradients);
    for (int i = 0; i < node->in_count && ambi_ok(); i++)
        if (back.needed[i] && gradients[i])
            accumulate(&p->totals[total_of(p, node->edges[i])],
                       fit(primitive->name, gradients[i], back.in[i]));
    if (!(p->flags & AMBI_RETAIN_GRAPH) && !*back.keep_saved && ambi_ok())
        ambi_tape_free(node);
}

/* The gradients of the outputs that someone asks for, in handles of their own, which keep the rule
 * from reusing their memory. NULL if there are none. */
static ambi_tensor **take_answers(const pass *p, const entry *e) {
    const ambi_tape_node *node = e->node;
    bool asked = false;
    for (int i = 0; i < node->out_count; i++)
        asked |= is_asked_for(p, e, i);
    ambi_tensor **answers = asked ? AMBI_TEMPORARY(ambi_tensor *, node->out_count) : NULL;
    ambi_pullback back;
    if (!answers)
        return NULL;
    if (node->primitive && node->primitive->complete_heads && node->out_count > 1) {
        if (open_node(p, e, true, &back))
            node->primitive->complete_heads(&back, answers);
        return answers;
    }
    for (int i = 0; i < node->out_count; i++) {
        ambi_tensor *total = p->totals[e->first_total + i];
        answers[i] = total && e->runs ? ambi_plain(total) : total;
    }
    return answers;
}

static void run_entry(pass *p, const entry *e) {
    ambi_tensor **totals = p->totals + e->first_total;
    bool reached = false;
    for (int i = 0; i < e->node->out_count; i++)
        reached |= totals[i] != NULL;
    if (!reached)
        return;
    ambi_tensor **answers = take_answers(p, e);
    if (e->runs)
        run_rule(p, e);
    for (int i = 0; i < e->node->out_count; i++) {
        ambi_tensor *answer = answers && is_asked_for(p, e, i) && ambi_ok() ? answers[i] : NULL;
        if (answer && p->delivers)
            ambi_slot_deliver(e->node->slots[i], answer);
        AMBI_REPLACE(totals[i], p->delivers ? NULL : answer);
    }
}

static void seed(pass *p, ambi_tensor *output, ambi_tensor *head) {
    int total = total_of(p, output->history);
    ambi_dtype dtype = ambi_dtype_of(output);
    if (!head || head->weak)
        head = ambi_broadcast_to(ambi_astype(head ? head : ambi_integer(1), dtype),
                                 ambi_shape(output));
    else if (ambi_require_same_shape("backward: the gradient does not fit the output", &head->array,
                                     &output->array))
        head = ambi_astype(head, dtype);
    if (total >= 0 && ambi_ok())
        accumulate(&p->totals[total], head);
}

static void run_pass(pass *p, ambi_tensor *const *outputs, ambi_tensor *const *heads, int count) {
    bool recording = ambi_set_recording(p->flags & AMBI_CREATE_GRAPH);
    mark_wanted(p);
    ambi_scope scope = ambi_scope_open();
    for (int i = 0; i < count && ambi_ok(); i++)
        seed(p, outputs[i], heads ? heads[i] : NULL);
    for (int i = 0; i < p->entries.count && ambi_ok(); i++) {
        ambi_scope_close(scope);
        run_entry(p, &p->entries.at[i]);
    }
    ambi_scope_close(scope);
    ambi_set_recording(recording);
}

static void end_pass(pass *p) {
    for (int i = 0; p->totals && i < p->total_count; i++)
        ambi_release(p->totals[i]);
    for (int i = 0; i < p->entries.count; i++)
        ambi_release(p->entries.at[i].node);
    free(p->entries.at);
    ambi_map_free(&p->index);
}

void ambi_backward(ambi_tensor *y, ambi_tensor *head, int flags) {
    ambi_scope scope = ambi_scope_open();
    y = ambi_prepare(y);
    if (!y->history.node)
        ambi_fail(AMBI_RUNTIME_ERROR,
                  "backward: the tensor depends on nothing that requires gradients; set "
                  "requires_grad or call attach_grad() first, and compute it outside no_grad()");
    pass p = {.delivers = true, .flags = flags};
    if (ambi_ok())
        collect(&p, &y, 1);
    if (ambi_ok())
        run_pass(&p, &y, &head, 1);
    end_pass(&p);
    ambi_scope_close(scope);
}

void ambi_find_gradients(ambi_tensor *const *outputs, ambi_tensor *const *heads, int output_count,
                         ambi_tensor *const *inputs, int input_count, int flags,
                         ambi_tensor **gradients) {
    pass p = {.flags = flags, .oldest_target = INT64_MAX};
    for (int i = 0; i < input_count; i++) {
        const ambi_tape_node *node = inputs[i]->history.node;
        if (node && node->sequence < p.oldest_target)
            p.oldest_target = node->sequence;
        p.outside_targets += node && inputs[i]->slot && inputs[i]->slot->port >= 0;
    }
    if (p.outside_targets)
        p.oldest_target = 0; /* stand-ins are not as old as what they stand for */
    collect(&p, outputs, output_count);
    for (int i = 0; i < input_count && ambi_ok(); i++)
        if (total_of(&p, inputs[i]->history) >= 0)
            p.is_target[total_of(&p, inputs[i]->history)] = true;
    if (ambi_ok())
        run_pass(&p, outputs, heads, output_count);
    for (int i = 0; i < input_count; i++) {
        int total = ambi_ok() ? total_of(&p, inputs[i]->history) : -1;
        gradients[i] = total >= 0 && p.totals[total] ? ambi_plain(p.totals[total]) : NULL;
    }
    end_pass(&p);
}

void ambi_gradients(ambi_tensor *const *outputs, ambi_tensor *const *heads, int output_count,
                    ambi_tensor *const *inputs, int input_count, int flags,
                    ambi_tensor **gradients) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **prepared = AMBI_TEMPORARY(ambi_tensor *, output_count + input_count);
    for (int i = 0; prepared && i < output_count + input_count; i++) {
        prepared[i] = ambi_prepare(i < output_count ? outputs[i] : inputs[i - output_count]);
        if (i >= output_count && !prepared[i]->history.node)
            ambi_fail(AMBI_RUNTIME_ERROR, "grad: input %d does not require gradients",
                      i - output_count);
    }
    if (prepared && ambi_ok())
        ambi_find_gradients(prepared, heads, output_count, prepared + output_count, input_count,
                            flags, gradients);
    bool recording = ambi_set_recording(flags & AMBI_CREATE_GRAPH);
    for (int i = 0; i < input_count; i++)
        gradients[i] = !ambi_ok()     ? ambi_poison()
                       : gradients[i] ? ambi_own(gradients[i])
                                      : ambi_zeros_like(inputs[i], AMBI_DEFAULT_DTYPE);
    ambi_set_recording(recording);
    ambi_scope_return_many(scope, gradients, input_count);
}

void ambi_watch(ambi_tensor *x) {
    x = ambi_prepare(x);
    if (ambi_require_kind("grad", ambi_dtype_of(x), AMBI_INEXACT))
        ambi_start_history(x);
}

bool ambi_reaches_beyond(ambi_tensor *y, ambi_tensor *const *leaves, int count) {
    ambi_scope scope = ambi_scope_open();
    pass p = {0};
    y = ambi_prepare(y);
    collect(&p, &y, 1);
    int others = 0;
    for (int i = 0; i < p.entries.count; i++)
        others += !p.entries.at[i].node->primitive;
    for (int i = 0; i < count; i++)
        others -= entry_of(&p, leaves[i]->history.node) != NULL;
    end_pass(&p);
    ambi_scope_close(scope);
    return others > 0;
}

/* A tensor with the value of `x` and a node of its own, so that gradients for it are partial ones
 * even where one input was computed from another. */
static ambi_tensor *variable_for(ambi_tensor *x, bool keeps_history) {
    if (keeps_history && x->history.node)
        return ambi_apply(&ambi_straight_through_primitive, NULL, AMBI_TENSORS(x, x));
    ambi_tensor *leaf = ambi_tensor_alias(x);
    ambi_start_history(leaf);
    return leaf;
}

void ambi_differentiate(ambi_function function, const ambi_pullback *back, bool for_outputs,
                        ambi_tensor **gradients) {
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, back->in_count + 3 * back->out_count);
    if (!in)
        return;
    ambi_tensor **out = in + back->in_count, **ends = out + back->out_count;
    ambi_tensor **heads = ends + back->out_count;
    bool higher_order = ambi_set_recording(true);
    for (int i = 0; i < back->in_count; i++)
        in[i] = back->needed[i] ? variable_for(back->in[i], higher_order) : back->in[i];
    function(back, in, out);
    ambi_set_recording(higher_order);
    int count = 0;
    for (int i = 0; i < back->out_count && ambi_ok(); i++) {
        out[i] = ambi_prepare(out[i]);
        if (back->heads[i]) {
            heads[count] = back->heads[i];
            ends[count++] = out[i];
        }
    }
    for (int i = 0; i < back->in_count; i++)
        in[i] = back->needed[i] ? in[i] : ambi_poison(); /* which has no history */
    if (ambi_ok())
        ambi_find_gradients(ends, heads, count, for_outputs ? out : in,
                            for_outputs ? back->out_count : back->in_count,
                            higher_order ? AMBI_RETAIN_GRAPH | AMBI_CREATE_GRAPH : 0, gradients);
}
