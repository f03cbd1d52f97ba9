/* Running nodes earlier than they stand.
 *
 * That must not show: a node that might fail passes no effect, and none passes a check of sizes
 * that it might rely on. One that might need much memory moves only if it would have run. */
#include "compiler/simplify/motion.h"

#include <string.h>

#include "base/memory.h"
#include "compiler/simplify/reblock.h"
#include "dispatch/markers.h"
#include "ir/attributes.h"
#include "ops/autograd/head.h"
#include "ops/primitives/views.h"
#include "tensor/tensor.h"

/* Given that its sizes have been checked. A loop might also never end. */
static bool might_fail(const ambi_node *node) {
    return node->primitive->flags & (AMBI_EFFECT | AMBI_CHECKS_DATA) || ambi_has_blocks(node);
}

static bool is_check(const ambi_node *node) {
    return node->primitive->flags & AMBI_CHECKS_SIZES;
}

static bool is_visible(const ambi_node *node) {
    return ambi_node_has_effects(node) && !is_check(node);
}

static bool costs_anything(const ambi_node *node) {
    return !node->primitive->view && node->in_count > 0;
}

/* A set of a program's values and free symbols. */
typedef struct {
    const ambi_program *program;
    bool *values, *symbols, *scratch;
} subset;

static subset new_subset(const ambi_program *program) {
    int symbols = program->symbols->list.count;
    bool *values = AMBI_TEMPORARY(bool, program->value_count + 2 * symbols);
    if (!values)
        return (subset){program};
    return (subset){program, values, values + program->value_count,
                    values + program->value_count + symbols};
}

static bool reads_any(const subset *set, const ambi_node *node) {
    for (int i = 0; i < node->in_count; i++)
        if (set->values[node->in[i]->id])
            return true;
    if (!ambi_attributes_have_symbols(node->primitive, node->attributes))
        return false;
    const ambi_symbols *symbols = set->program->symbols;
    memset(set->scratch, 0, (size_t)symbols->list.count);
    ambi_attributes_mark(node->primitive, node->attributes, symbols, set->scratch);
    for (int i = 0; i < symbols->list.count; i++)
        if (set->scratch[i] && set->symbols[i])
            return true;
    return false;
}

/* Returns whether any of the node's values and of the sizes that it defines was in the set. With
 * `adds`, all are then. */
static bool visit_outputs(const subset *set, const ambi_node *node, bool adds) {
    bool found = false;
    for (int i = 0; i < node->out_count; i++) {
        const ambi_value *value = node->out[i];
        found |= set->values[value->id];
        set->values[value->id] |= adds;
        for (int axis = 0; axis < value->type.ndim; axis++) {
            if (ambi_node_defines(set->program, node, value->type.shape[axis])) {
                found |= set->symbols[ambi_symbol_index(value->type.shape[axis])];
                set->symbols[ambi_symbol_index(value->type.shape[axis])] |= adds;
            }
        }
    }
    return found;
}

/* Loop invariants */

static double product_of_constants(const ambi_array *type) {
    double product = 1;
    for (int axis = 0; axis < type->ndim; axis++)
        product *= ambi_dim_is_symbol(type->shape[axis]) ? 1 : (double)type->shape[axis];
    return product;
}

static int count_axes(const ambi_array *type, ambi_dim size) {
    int count = 0;
    for (int axis = 0; axis < type->ndim; axis++)
        count += type->shape[axis] == size;
    return count;
}

static bool has_symbols_of(const ambi_array *type, const ambi_array *other) {
    for (const ambi_dim *size = other->shape; size < other->shape + other->ndim; size++)
        if (ambi_dim_is_symbol(*size) && count_axes(type, *size) < count_axes(other, *size))
            return false;
    return true;
}

/* Whether a result might be large, and many times the size of the inputs. */
static bool might_swell(const ambi_node *node) {
    enum { FEW_ELEMENTS = 1 << 16, FEW_TIMES = 8 };
    if (node->primitive->view && node->primitive != &ambi_broadcast_primitive)
        return false;
    for (int i = 0; i < node->out_count; i++) {
        const ambi_array *result = &node->out[i]->type;
        double room = has_symbols_of(&(ambi_array){0}, result) ? FEW_ELEMENTS : 0;
        for (int j = 0; j < node->in_count; j++)
            if (has_symbols_of(&node->in[j]->type, result))
                room += FEW_TIMES * product_of_constants(&node->in[j]->type);
        if (product_of_constants(result) > room)
            return true;
    }
    return false;
}

static bool surely_turns(const ambi_node *node) {
    const ambi_tensor *go = ambi_constant_of(node->in[0]);
    ambi_dim limit = ((const ambi_while_attributes *)node->attributes)->limit;
    return go && *(const bool *)go->array.data && !ambi_dim_is_symbol(limit) && limit > 0;
}

/* The values that must be computed in each turn. `reached` says that the first node will be. */
static subset find_staying(const ambi_while_attributes *loop, bool reached) {
    const ambi_block *block = &loop->body->block;
    subset staying = new_subset(loop->body);
    for (int i = 0; staying.values && i <= loop->carried; i++) {
        const ambi_value *input = block->inputs.at[i];
        staying.values[input->id] = true;
        for (int axis = 0; axis < input->type.ndim; axis++)
            if (i == 0 ? axis == 0 : ambi_size_varies(loop->body, i - 1, axis))
                staying.symbols[ambi_symbol_index(input->type.shape[axis])] = true;
    }
    bool checked = false;
    for (int n = 0; staying.values && n < block->nodes.count; n++) {
        const ambi_node *node = block->nodes.at[n];
        bool changes = reads_any(&staying, node);
        checked |= is_check(node) && !changes;
        if (changes || might_fail(node) || (checked && ambi_node_uses_symbols(node)) ||
            (!reached && might_swell(node)))
            visit_outputs(&staying, node, true);
        reached &= !is_visible(node);
    }
    return staying;
}

ambi_replacement *ambi_hoist(const ambi_node *node) {
    if (!ambi_is_loop(node))
        return NULL;
    const ambi_while_attributes *loop = node->attributes;
    const ambi_block *block = &loop->body->block;
    subset staying = find_staying(loop, surely_turns(node));
    bool *read = AMBI_TEMPORARY(bool, loop->body->value_count); /* by the body that is left */
    ambi_value **inputs = AMBI_TEMPORARY(ambi_value *, loop->body->value_count);
    if (!staying.values || !read || !inputs)
        return NULL;
    int count = block->inputs.count;
    memcpy(inputs, block->inputs.at, (size_t)count * sizeof(ambi_value *));
    for (int i = 0; i < block->outputs.count; i++)
        read[block->outputs.at[i]->id] = true;
    for (int n = block->nodes.count - 1; n >= 0; n--) {
        const ambi_node *inner = block->nodes.at[n];
        bool stays = inner->out_count == 0 || staying.values[inner->out[0]->id] ||
                     (!costs_anything(inner) && read[inner->out[0]->id]);
        for (int i = 0; stays && i < inner->in_count; i++)
            read[inner->in[i]->id] = true;
        for (int i = 0; !stays && i < inner->out_count; i++)
            if (read[inner->out[i]->id])
                inputs[count++] = inner->out[i];
    }
    ambi_replacement *replacement = count > block->inputs.count ? ambi_unchanged(node) : NULL;
    if (!replacement)
        return NULL;
    ambi_replay_plan rest = ambi_whole_block(loop->body, NULL);
    rest.inputs = inputs;
    rest.input_count = count;
    replacement->loop.body = ambi_extract(&rest);
    replacement->prologue =
        ambi_extract(&(ambi_replay_plan){loop->body, inputs + 1, inputs + block->inputs.count,
                                         block->inputs.count - 1, count - block->inputs.count});
    return ambi_ok() ? replacement : NULL;
}

/* Twins: a gradient repeats its forward node, to keep what the way back needs. */

typedef struct {
    int costly, fallible;
} census;

static void count_nodes(const ambi_node *node, census *total) {
    const ambi_program *block;
    total->costly += costs_anything(node) && !ambi_has_blocks(node);
    total->fallible += might_fail(node);
    for (int i = 0; (block = ambi_attributes_program(node->primitive, node->attributes, i)); i++)
        for (int n = 0; n < block->block.nodes.count; n++)
            count_nodes(block->block.nodes.at[n], total);
}

/* Only nodes for which this is equal might be twins. */
typedef struct {
    const ambi_primitive *primitive;
    const ambi_value *test;
    ambi_dim limit;
} family;

static family family_of(const ambi_node *node) {
    const ambi_while_attributes *loop = node->attributes;
    return (family){node->primitive, node->in[0], ambi_is_loop(node) ? loop->limit : 0};
}

static bool is_of_family(const ambi_node *node, family f) {
    return node && node->primitive == f.primitive && node->in[0] == f.test &&
           family_of(node).limit == f.limit;
}

/* What it takes to bring the node at `to` back to `from`. */
typedef struct {
    bool *moves; /* by position: the node between them must come before both */
    bool passes_effects, moves_fallible;
} journey;

static bool plan_journey(journey *j, const ambi_program *program, const ambi_node_list *nodes,
                         int from, int to) {
    subset late = new_subset(program), needed = new_subset(program);
    *j = (journey){AMBI_TEMPORARY(bool, to + 1)};
    if (!late.values || !needed.values || !j->moves)
        return false;
    for (int n = from; n < to; n++) {
        const ambi_node *node = nodes->at[n];
        j->passes_effects |= is_visible(node);
        /* A gradient from outside comes only after the forward pass. */
        bool stays = is_visible(node) || node->primitive == &ambi_head_primitive;
        j->moves[n] = n > from && !stays && !reads_any(&late, node);
        if (!j->moves[n])
            visit_outputs(&late, node, true);
    }
    if (reads_any(&late, nodes->at[to]))
        return false;
    for (int n = to; n > from; n--) {
        const ambi_node *node = nodes->at[n];
        j->moves[n] = j->moves[n] && (is_check(node) || visit_outputs(&needed, node, false));
        j->moves_fallible |= j->moves[n] && might_fail(node);
        if (!j->moves[n] && n < to)
            continue;
        for (int i = 0; i < node->in_count; i++)
            needed.values[node->in[i]->id] = true;
        ambi_attributes_mark(node->primitive, node->attributes, program->symbols, needed.symbols);
    }
    return true;
}

static int count_distinct_results(const ambi_node *node) {
    if (ambi_is_loop(node))
        return (int)((const ambi_while_attributes *)node->attributes)->carried;
    const ambi_cond_attributes *sides = node->attributes;
    ambi_value *const *a = sides->on_true->block.outputs.at;
    ambi_value *const *b = sides->on_false->block.outputs.at;
    int count = 0;
    for (int i = 0; i < sides->on_true->block.outputs.count; i++) {
        int first = 0;
        while (a[first] != a[i] || b[first] != b[i])
            first++;
        count += first == i;
    }
    return count;
}

/* Results that turn out equal count too, as they may make later nodes equal. */
static bool is_worth_merging(const ambi_use *pair, const ambi_replacement *merged,
                             const journey *j) {
    census first = {count_distinct_results(pair[0].node)};
    census second = {count_distinct_results(pair[1].node)};
    census both = {count_distinct_results(&merged->node)};
    count_nodes(pair[0].node, &first);
    count_nodes(pair[1].node, &second);
    count_nodes(&merged->node, &both);
    return both.costly < first.costly + second.costly &&
           !(j->passes_effects && (j->moves_fallible || both.fallible > first.fallible));
}

/* Moves the node at `from`, and its use, back to `to`. */
static void move_back(ambi_node_list *nodes, ambi_use *uses, int from, int to) {
    ambi_node *node = nodes->at[from];
    ambi_use use = uses[from];
    memmove(&nodes->at[to + 1], &nodes->at[to], (size_t)(from - to) * sizeof(ambi_node *));
    memmove(&uses[to + 1], &uses[to], (size_t)(from - to) * sizeof use);
    nodes->at[to] = node;
    uses[to] = use;
}

/* Stands for the blocks of two nodes, and for which inputs they share. */
static uint64_t hash_pair(const ambi_node *a, const ambi_node *b) {
    const ambi_program *blocks[] = {ambi_attributes_program(a->primitive, a->attributes, 0),
                                    ambi_attributes_program(b->primitive, b->attributes, 0)};
    uint64_t hash = ambi_hash(0, blocks, sizeof blocks);
    for (int i = 0; i < a->in_count; i++)
        for (int j = 0; j < b->in_count; j++)
            hash = a->in[i] == b->in[j] ? ambi_hash(hash, (int[]){i, j}, 2 * sizeof(int)) : hash;
    return hash;
}

static bool try_merge(ambi_simplifier *simplifier, const ambi_program *program,
                      ambi_node_list *nodes, ambi_use *uses, int first, int second) {
    journey j;
    ambi_use pair[2] = {uses[first], uses[second]};
    uint64_t hash = hash_pair(pair[0].node, pair[1].node);
    if (simplifier->budget <= 0 || ambi_map_get(&simplifier->strangers, hash) >= 0 ||
        !plan_journey(&j, program, nodes, first, second))
        return false;
    ambi_replacement *merged = ambi_reblock_pair(simplifier, pair);
    if (!merged || !is_worth_merging(pair, merged, &j)) {
        ambi_map_set(&simplifier->strangers, hash, 0);
        return false;
    }
    nodes->at[first] = &merged->node;
    uses[first] = (ambi_use){.replacement = merged};
    for (int n = first + 1; n < second; n++)
        if (j.moves[n])
            move_back(nodes, uses, n, first++);
    nodes->count--;
    memmove(&nodes->at[second], &nodes->at[second + 1],
            (size_t)(nodes->count - second) * sizeof(ambi_node *));
    memmove(&uses[second], &uses[second + 1], (size_t)(nodes->count - second) * sizeof *uses);
    return true;
}

/* Tries the nearest of the `relatives` that come before the node at `second`. */
static bool find_twin(ambi_simplifier *simplifier, const ambi_program *program,
                      ambi_node_list *nodes, ambi_use *uses, int second, int relatives) {
    enum { MOST_TRIES = 4 }; /* which keeps many loops of one length from taking long */
    family wanted = family_of(uses[second].node);
    int tries = relatives < MOST_TRIES ? relatives : MOST_TRIES;
    for (int first = second - 1; first >= 0 && tries > 0; first--) {
        if (!is_of_family(uses[first].node, wanted))
            continue;
        ambi_scope scope = ambi_scope_open();
        if (try_merge(simplifier, program, nodes, uses, first, second))
            return true; /* the replacement lives on in the caller's scope */
        ambi_scope_close(scope);
        tries--;
    }
    return false;
}

bool ambi_merge_twins(ambi_simplifier *simplifier, const ambi_program *program,
                      ambi_node_list *nodes, ambi_use *uses) {
    ambi_map members = {0}; /* by a family's hash: how many so far have no twin */
    int count = nodes->count;
    for (int n = 0; n < nodes->count && ambi_ok(); n++) {
        if (!uses[n].node)
            continue;
        family own = family_of(uses[n].node);
        uint64_t hash = ambi_hash(0, &own, sizeof own);
        int relatives = (int)ambi_max64(ambi_map_get(&members, hash), 0);
        bool merged =
            !is_visible(uses[n].node) && find_twin(simplifier, program, nodes, uses, n, relatives);
        ambi_map_set(&members, hash, merged ? relatives - 1 : relatives + 1);
        n -= merged;
    }
    ambi_map_free(&members);
    return nodes->count < count;
}
