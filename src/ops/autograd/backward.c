/* The backward engine.
 *
 * A pass collects the nodes behind its outputs and runs them newest first, which is a valid order
 * because a node is younger than everything it reads. Rules run as ordinary operators, so a pass is
 * recorded or traced like any other code. In a trace a gradient may have a flag (presence.h), which
 * the engine hands on past the rules that know nothing of it. */
#include "ops/autograd/backward.h"

#include <ambi/control.h>
#include <stdlib.h>

#include "base/blocking.h"
#include "ops/autograd/custom.h"
#include "ops/autograd/differentiate.h"
#include "ops/autograd/merged.h"
#include "ops/autograd/slices.h"
#include "ops/autograd/slots.h"
#include "ops/global/layouts.h"
#include "ops/ops.h"

typedef struct {
    ambi_tape_node *node; /* owned */
    int first_total;
    bool wanted; /* its outputs' gradients lead somewhere */
    bool runs;   /* so does some input's */
} entry;

typedef struct {
    AMBI_LIST(entry) entries;
    ambi_map index;               /* of each node's entry */
    ambi_gradient *totals;        /* for each output of each node, the sum so far; owned */
    bool *is_asked_for;           /* likewise */
    ambi_waiting_slices *waiting; /* likewise, if the pass is recorded: what a sum still lacks */
    int total_count;
    bool delivers; /* to slots; otherwise to targets */
    ambi_tensor *const *targets;
    int target_count;
    int outside_targets;   /* that stand for tensors from outside the trace */
    int64_t oldest_target; /* no older node leads to one */
    int flags;
    struct ambi_nesting *nesting;
    bool arrived;            /* at the end of a history */
    ambi_tensor *arrived_if; /* otherwise NULL, or a lazy bool that tells; owned */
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
    p->totals = AMBI_TEMPORARY(ambi_gradient, p->total_count);
    p->is_asked_for = AMBI_TEMPORARY(bool, p->total_count);
    if (ambi_is_recording())
        p->waiting = AMBI_TEMPORARY(ambi_waiting_slices, p->total_count);
}

static void check_boundary(const pass *p, const entry *e) {
    if (ambi_begins_turn(e->node))
        ambi_check_start_of_turn(e->node, p->targets, p->target_count);
    /* Behind a port may lie any outside tensor but its own. */
    if (e->node->boundary && !ambi_begins_turn(e->node) &&
        (p->delivers || p->outside_targets > e->wanted))
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "backward: a gradient would leave the program through a tensor that was computed "
                  "outside it; detach() that tensor, or differentiate outside");
}

static void mark_wanted(pass *p, ambi_tensor *const *outputs, int count) {
    for (int i = p->entries.count - 1; i >= 0; i--) {
        entry *e = &p->entries.at[i];
        for (int input = 0; input < e->node->in_count; input++) {
            const entry *before = entry_of(p, e->node->edges[input].node);
            e->runs |= before && before->wanted;
        }
        e->wanted = e->runs;
        for (int output = 0; output < e->node->out_count; output++) {
            const ambi_grad_slot *slot = e->node->slots[output];
            bool *asked = &p->is_asked_for[e->first_total + output];
            *asked |= p->delivers && slot && slot->request != AMBI_GRAD_NULL;
            e->wanted |= *asked;
            if (*asked && p->delivers && ambi_is_tracing())
                ambi_check_whole_gradient((ambi_edge){e->node, output}, outputs, count);
        }
        check_boundary(p, e);
    }
}

static void keep(ambi_gradient *total, ambi_gradient gradient) {
    if (!ambi_ok())
        return;
    AMBI_REPLACE(total->value, gradient.value);
    if (total->present || gradient.present)
        AMBI_REPLACE(total->present, gradient.present);
    total->unmasked = gradient.unmasked;
}

/* Makes it safe to add the two, and gives the total the presence of their sum. */
static void align(ambi_gradient *total, ambi_gradient *gradient) {
    if (ambi_same_presence(total->present, gradient->present)) {
        total->unmasked |= gradient->unmasked;
        return;
    }
    *gradient = ambi_masked(*gradient);
    ambi_gradient masked = ambi_masked(*total);
    keep(total,
         (ambi_gradient){masked.value, ambi_either_present(masked.present, gradient->present)});
}

static void accumulate(ambi_gradient *total, ambi_gradient gradient) {
    if (!total->value) {
        gradient.value = ambi_plain(gradient.value);
        keep(total, gradient);
        return;
    }
    align(total, &gradient);
    if (!ambi_is_recording() && ambi_is_exclusive(total->value) && !gradient.value->piece) {
        ambi_add_into(total->value, gradient.value);
        return;
    }
    keep(total,
         (ambi_gradient){ambi_add(total->value, gradient.value), total->present, total->unmasked});
}

ambi_tensor *ambi_fit_gradient(const char *name, ambi_tensor *gradient, const ambi_tensor *input) {
    if (ambi_ndim(gradient) >= ambi_ndim(input))
        gradient = ambi_sum_to_shape(gradient, ambi_shape(input));
    ambi_require_same_shape(name, &gradient->array, &input->array);
    return ambi_astype(gradient, ambi_dtype_of(input));
}

/* A saved value, with its history if the pass is recorded. */
static ambi_tensor *unpack(const ambi_saved *saved, ambi_edge history) {
    if (!ambi_own_part(saved->tensor)->storage && !saved->tensor->value)
        return saved->tensor;
    ambi_tensor *value = ambi_tensor_alias(saved->tensor);
    if (ambi_ok() && ambi_is_recording() && ambi_is_kind(ambi_dtype_of(value), AMBI_INEXACT))
        ambi_set_history(value, history);
    return value;
}

static void decompose(const ambi_pullback *back, ambi_tensor *const *in, ambi_tensor **out) {
    back->primitive->decompose(in, back->in_count, back->attributes, out);
}

/* A node while its rule runs. */
typedef struct {
    ambi_pullback back;
    ambi_flow flow;
    ambi_tensor **heads, **gradients;
    bool unmasked; /* some head is */
    bool keep_saved;
} opened;

/* Several heads are masked. They need not be there together, and a small one that is not masked
 * would spoil a large one that is. */
static void open_heads(opened *o, ambi_gradient *heads) {
    int count = 0;
    for (int i = 0; i < o->back.out_count; i++)
        if (heads[i].value)
            o->flow.present =
                count++ ? ambi_either_present(o->flow.present, heads[i].present) : heads[i].present;
    for (int i = 0; i < o->back.out_count; i++) {
        if (count > 1 && heads[i].unmasked)
            keep(&heads[i], ambi_masked(heads[i]));
        o->unmasked |= heads[i].unmasked;
        o->heads[i] = heads[i].value;
    }
}

/* With `every_edge`, each input that has a history is needed, whether or not this pass wants it. */
static bool open_node(const pass *p, const entry *e, bool every_edge, opened *o) {
    ambi_tape_node *node = e->node;
    int inputs = node->in_count, outputs = node->out_count;
    ambi_tensor **values = AMBI_TEMPORARY(ambi_tensor *, 2 * (inputs + outputs));
    ambi_outlet *outlets = AMBI_TEMPORARY(ambi_outlet, inputs);
    bool *needed = AMBI_TEMPORARY(bool, inputs);
    if (node->freed)
        ambi_fail(AMBI_RUNTIME_ERROR,
                  "backward: the values that %s saved were freed by an earlier pass; give that "
                  "pass retain_graph=True",
                  node->primitive->name);
    if (!values || !outlets || !needed || !ambi_ok())
        return false;
    for (int i = 0; i < inputs; i++) {
        const entry *before = entry_of(p, node->edges[i].node);
        if (before && before->wanted)
            outlets[i].total = &p->totals[before->first_total + node->edges[i].output];
        needed[i] = every_edge ? node->edges[i].node != NULL : outlets[i].total != NULL;
        values[i] = unpack(&node->saved[i], node->edges[i]);
    }
    for (int i = 0; i < outputs; i++)
        values[inputs + i] = unpack(&node->saved[inputs + i], (ambi_edge){node, i});
    ambi_tensor **heads = values + inputs + outputs;
    *o = (opened){{node->primitive, node->attributes, values, values + inputs, heads, needed,
                   inputs, outputs, &o->keep_saved, &o->flow},
                  {node, p->totals + e->first_total, NULL, p->is_asked_for + e->first_total,
                   outlets, p->nesting},
                  heads,
                  heads + outputs};
    open_heads(o, p->totals + e->first_total);
    return ambi_ok();
}

/* Whose layout a total takes for writes through a view. A split head would have to be gathered for
 * the total of a broadcast input. */
static ambi_tensor *model_for_total(const ambi_pullback *back) {
    bool follows_head = ambi_split_axes(ambi_sharding_of(back->heads[0])) &&
                        ambi_ndim(back->heads[0]) == ambi_ndim(back->in[0]);
    return follows_head ? back->heads[0] : back->in[0];
}

/* A partial sum would be added up over the ranks at each write, and a scatter may make one. */
static bool layouts_allow_writes(const ambi_pullback *back, const ambi_tensor *total) {
    const ambi_sharding *head = ambi_sharding_of(back->heads[0]);
    if (!ambi_sharding_of(back->in[0]))
        return !head;
    return back->primitive->view && !ambi_mesh_axes_with(head, AMBI_PARTIAL_SUM) &&
           (!total || ambi_sharding_of(total) == ambi_sharding_like(model_for_total(back)));
}

/* Eagerly a recorded pass would pay for the write with a copy. */
static bool adds_in_place(const opened *o) {
    const ambi_pullback *back = &o->back;
    bool sparse = back->primitive->add_gradient && back->needed[0] &&
                  (!ambi_is_recording() || (ambi_is_tracing() && o->flow.inputs->total->value)) &&
                  layouts_allow_writes(back, o->flow.inputs->total->value);
    for (int i = 1; i < back->in_count; i++)
        sparse = sparse && !back->needed[i];
    return sparse;
}

/* The head is masked now, so that the whole total need not be later. */
static void add_sparse_gradient(opened *o) {
    ambi_gradient *total = o->flow.inputs->total;
    ambi_gradient head = ambi_masked((ambi_gradient){o->heads[0], o->flow.present, o->unmasked});
    if (total->value)
        align(total, &head);
    o->heads[0] = head.value;
    ambi_gradient sum = total->value ? *total : head;
    ambi_tensor *x = o->back.in[0], *model = model_for_total(&o->back);
    sum.value = total->value ? ambi_own(total->value)
                : model == x ? ambi_zeros_like(x, AMBI_DEFAULT_DTYPE)
                             : ambi_zeros_for(model, ambi_shape(x), ambi_dtype_of(x));
    o->back.primitive->add_gradient(&o->back, sum.value);
    keep(total, sum);
}

static bool waits(const pass *p, const opened *o) {
    const ambi_gradient *total = o->flow.inputs->total;
    return p->waiting && total && total->value &&
           ambi_slices_defer(&p->waiting[total - p->totals], &o->back);
}

static void add_waiting(const pass *p, int index) {
    if (!p->waiting || !p->waiting[index].count)
        return;
    ambi_gradient *total = &p->totals[index];
    keep(total, (ambi_gradient){ambi_slices_add(&p->waiting[index], total->value)});
    ambi_slices_clear(&p->waiting[index]);
}

/* Whether the rule could make anything but zeros of heads that are zeros. */
static bool reads_floats(const ambi_pullback *back) {
    for (int i = 0; i < back->in_count + back->out_count; i++) {
        const ambi_tensor *x = i < back->in_count ? back->in[i] : back->out[i - back->in_count];
        if (x->value && ambi_is_kind(ambi_dtype_of(x), AMBI_INEXACT))
            return true;
    }
    return false;
}

static void pass_on(const opened *o) {
    const ambi_pullback *back = &o->back;
    ambi_tensor *present = o->flow.present;
    bool unmasked = present && (o->unmasked || reads_floats(back));
    for (int i = 0; i < back->in_count && ambi_ok(); i++) {
        const ambi_outlet *outlet = &o->flow.inputs[i];
        ambi_gradient gradient = o->gradients[i]
                                     ? (ambi_gradient){o->gradients[i], present, unmasked}
                                     : outlet->gradient;
        if (!outlet->total || !gradient.value)
            continue;
        gradient.value = ambi_fit_gradient(back->primitive->name, gradient.value, back->in[i]);
        /* A split leaf's turn comes last, and until then its gradient should not be whole. */
        if (!o->flow.node->edges[i].node->primitive)
            gradient.value = ambi_gradient_in(gradient.value, ambi_sharding_of(back->in[i]));
        accumulate(outlet->total, gradient);
    }
}

/* Control flow gives a history that only some paths have. On the others, a pass gets nowhere. */
static void note_arrival(pass *p, ambi_tensor *present) {
    p->arrived |= !present;
    if (p->delivers && !p->arrived) {
        present = p->arrived_if ? ambi_either_present(p->arrived_if, present) : present;
        AMBI_REPLACE(p->arrived_if, present);
    }
}

/* A history also ends at a frozen leaf, or at a rule that chooses to give no gradient. */
static bool ends_history(const opened *o) {
    const ambi_pullback *back = &o->back;
    bool gives = o->flow.dead_end;
    for (int i = 0; i < back->in_count; i++) {
        if (o->flow.node->edges[i].node && !back->needed[i])
            return true;
        gives |= back->needed[i] && (o->gradients[i] || o->flow.inputs[i].gradient.value);
    }
    return !gives || (ambi_is_tracing() && ambi_is_opaque(back->primitive, back->attributes));
}

static void run_rule(pass *p, const entry *e) {
    const ambi_primitive *primitive = e->node->primitive;
    opened o;
    if (!open_node(p, e, false, &o))
        return;
    if (adds_in_place(&o)) {
        add_sparse_gradient(&o);
    } else if (!waits(p, &o)) {
        if (primitive->gradient)
            primitive->gradient(&o.back, o.gradients);
        else
            ambi_differentiate(decompose, &o.back, false, o.gradients);
        if (p->delivers && !p->arrived && ends_history(&o))
            note_arrival(p, o.flow.present);
        pass_on(&o);
    }
    if (!(p->flags & AMBI_RETAIN_GRAPH) && !o.keep_saved && ambi_ok())
        ambi_tape_free(e->node);
}

/* The gradients of the outputs that someone asks for, in handles of their own, which keep the rule
 * from reusing their memory. NULL if there are none. */
static ambi_gradient *take_answers(const pass *p, const entry *e) {
    const ambi_tape_node *node = e->node;
    const bool *asked = p->is_asked_for + e->first_total;
    bool any = false;
    for (int i = 0; i < node->out_count; i++)
        any |= asked[i];
    ambi_gradient *answers = any ? AMBI_TEMPORARY(ambi_gradient, node->out_count) : NULL;
    if (!answers)
        return NULL;
    bool completes = node->primitive && node->primitive->complete_heads && node->out_count > 1;
    ambi_tensor **whole = completes ? AMBI_TEMPORARY(ambi_tensor *, node->out_count) : NULL;
    opened o;
    if (whole && open_node(p, e, true, &o))
        node->primitive->complete_heads(&o.back, whole);
    for (int i = 0; i < node->out_count; i++) {
        ambi_gradient total = p->totals[e->first_total + i];
        if (whole && whole[i]) {
            answers[i].value = whole[i];
        } else if (asked[i] && total.value) {
            answers[i] = ambi_masked(total);
            answers[i].value = e->runs ? ambi_plain(answers[i].value) : answers[i].value;
        }
    }
    return answers;
}

static void lay_out_total(const ambi_tape_node *node, int output, ambi_gradient *total) {
    const ambi_tensor *value = node->saved[node->in_count + output].tensor;
    if (total->value && value && ambi_sharding_of(value))
        keep(total, (ambi_gradient){ambi_gradient_in(total->value, ambi_sharding_of(value)),
                                    total->present, total->unmasked});
}

static void run_entry(pass *p, const entry *e) {
    ambi_gradient *totals = p->totals + e->first_total;
    bool reached = false;
    for (int i = 0; i < e->node->out_count; i++) {
        add_waiting(p, e->first_total + i);
        reached |= totals[i].value != NULL;
        lay_out_total(e->node, i, &totals[i]);
    }
    if (!reached)
        return;
    ambi_gradient *answers = take_answers(p, e);
    if (e->runs)
        run_rule(p, e);
    for (int i = 0; i < e->node->out_count && !e->runs; i++)
        if (totals[i].value)
            note_arrival(p, totals[i].present);
    for (int i = 0; i < e->node->out_count && ambi_ok(); i++) {
        bool answered = answers && p->is_asked_for[e->first_total + i] && answers[i].value;
        if (answered && p->delivers && e->node->slots[i])
            ambi_slot_deliver(e->node->slots[i], answers[i]);
        keep(&totals[i], answered && !p->delivers ? answers[i] : (ambi_gradient){0});
    }
}

static void seed(pass *p, ambi_tensor *output, ambi_gradient head) {
    int total = total_of(p, output->history);
    if (total >= 0 && head.value && ambi_ok())
        accumulate(&p->totals[total], head);
}

static void run_pass(pass *p, ambi_tensor *const *outputs, const ambi_gradient *heads, int count) {
    mark_wanted(p, outputs, count);
    ambi_scope scope = ambi_scope_open();
    for (int i = 0; i < count; i++)
        seed(p, outputs[i], heads[i]);
    for (int i = 0; i < p->entries.count && ambi_ok(); i++) {
        ambi_scope_close(scope);
        run_entry(p, &p->entries.at[i]);
        if (p->entries.at[i].runs && !ambi_is_tracing())
            ambi_poll();
    }
    ambi_scope_close(scope);
}

static void end_pass(pass *p) {
    for (int i = 0; p->totals && i < p->total_count; i++) {
        ambi_release(p->totals[i].value);
        ambi_release(p->totals[i].present);
        if (p->waiting)
            ambi_slices_clear(&p->waiting[i]);
    }
    for (int i = 0; i < p->entries.count; i++)
        ambi_release(p->entries.at[i].node);
    ambi_release(p->arrived_if);
    free(p->entries.at);
    ambi_map_free(&p->index);
}

ambi_gradient ambi_head_for(ambi_tensor *output, ambi_tensor *head) {
    ambi_dtype dtype = ambi_dtype_of(output);
    if (!head || head->weak)
        head = ambi_broadcast_to(ambi_astype(head ? head : ambi_integer(1), dtype),
                                 ambi_shape(output));
    else if (ambi_require_same_shape("backward: the gradient does not fit the output", &head->array,
                                     &output->array))
        head = ambi_astype(head, dtype);
    ambi_require_mixable("backward", head, output);
    if (!ambi_sharding_like(head) != !ambi_sharding_like(output))
        head = ambi_to_layout(head, ambi_sharding_like(output));
    return (ambi_gradient){head};
}

static void require_arrival(const pass *p) {
    static const char complaint[] =
        "backward: the tensor depends on nothing that requires gradients; set requires_grad or "
        "call attach_grad() first, and compute it outside no_grad()";
    if (!p->arrived && p->arrived_if)
        ambi_assert(p->arrived_if, AMBI_RUNTIME_ERROR, complaint, NULL, 0);
    else if (!p->arrived)
        ambi_fail(AMBI_RUNTIME_ERROR, "%s", complaint);
}

void ambi_backward(ambi_tensor *y, ambi_tensor *head, int flags) {
    ambi_scope scope = ambi_scope_open();
    y = ambi_prepare(y);
    pass p = {.delivers = true, .flags = flags};
    p.arrived = y->history.node && y->history.node->promised;
    bool recording = ambi_set_recording(flags & AMBI_CREATE_GRAPH);
    ambi_gradient first = ambi_head_for(y, head);
    if (ambi_ok())
        collect(&p, &y, 1);
    if (ambi_ok())
        run_pass(&p, &y, &first, 1);
    if (ambi_ok())
        require_arrival(&p);
    ambi_set_recording(recording);
    end_pass(&p);
    ambi_scope_close(scope);
}

static void find_oldest_target(pass *p) {
    bool ordered = true;
    p->oldest_target = INT64_MAX;
    for (int i = 0; i < p->target_count; i++) {
        const ambi_tensor *target = p->targets[i];
        const ambi_tape_node *node = target->history.node;
        if (node && node->sequence < p->oldest_target)
            p->oldest_target = node->sequence;
        p->outside_targets += node && target->slot && target->slot->port >= 0;
        ordered = ordered && !(node && ambi_begins_turn(node));
    }
    if (p->outside_targets || !ordered)
        p->oldest_target = 0; /* stand-ins are not as old as what they stand for */
}

void ambi_pull_back(ambi_tensor *const *outputs, const ambi_gradient *heads, int output_count,
                    ambi_tensor *const *inputs, ambi_gradient *totals, int input_count, int flags,
                    struct ambi_nesting *nesting) {
    pass p = {.targets = inputs, .target_count = input_count, .flags = flags, .nesting = nesting};
    bool recording = ambi_set_recording(flags & AMBI_CREATE_GRAPH);
    find_oldest_target(&p);
    collect(&p, outputs, output_count);
    for (int i = 0; i < input_count && ambi_ok(); i++) {
        if (total_of(&p, inputs[i]->history) >= 0)
            p.is_asked_for[total_of(&p, inputs[i]->history)] = true;
        if (inputs[i]->history.node && ambi_is_tracing())
            ambi_check_whole_gradient(inputs[i]->history, outputs, output_count);
        seed(&p, inputs[i], totals[i]);
    }
    if (ambi_ok())
        run_pass(&p, outputs, heads, output_count);
    for (int i = 0; i < input_count && ambi_ok(); i++) {
        int total = total_of(&p, inputs[i]->history);
        if (total >= 0 && p.totals[total].value)
            totals[i] = (ambi_gradient){ambi_plain(p.totals[total].value),
                                        ambi_scope_hold(p.totals[total].present)};
    }
    ambi_set_recording(recording);
    end_pass(&p);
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
