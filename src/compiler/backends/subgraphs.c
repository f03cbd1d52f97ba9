#include "compiler/backends/subgraphs.h"

#include <stdlib.h>

#include "base/error.h"
#include "compiler/backends/dag.h"

struct ambi_selection {
    const ambi_target *target;
    const ambi_survey *block;
    ambi_dag *graph;
    bool *taken; /* by position */
};

/* Dependences */

static void connect(const ambi_selection *s, int from, int to) {
    if (from >= 0)
        ambi_dag_connect(s->graph, from, to);
}

/* Besides reading values, nodes depend on each other in three ways. Effects, branches and loops
 * keep their order. A node that may fail on its data stays between the same two of those. And a
 * node with symbolic sizes stays after those that define or check sizes. */
static void connect_nodes(const ambi_selection *s) {
    ambi_node *const *nodes = s->block->program->block.nodes.at;
    int fence = -1, sizes = -1;
    for (int n = 0; n < s->block->program->block.nodes.count; n++) {
        int flags = nodes[n]->primitive->flags;
        for (int i = 0; i < nodes[n]->in_count; i++)
            connect(s, ambi_facts_of(s->block, nodes[n]->in[i])->producer, n);
        if (flags & (AMBI_EFFECT | AMBI_DEFINES_SIZES | AMBI_CHECKS_DATA))
            connect(s, fence, n);
        if (ambi_node_uses_symbols(nodes[n]))
            connect(s, sizes, n);
        if (!(flags & (AMBI_EFFECT | AMBI_DEFINES_SIZES)))
            continue;
        for (int earlier = fence + 1; earlier < n; earlier++)
            if (nodes[earlier]->primitive->flags & AMBI_CHECKS_DATA)
                connect(s, earlier, n);
        fence = n;
        sizes = flags & (AMBI_CHECKS_SIZES | AMBI_DEFINES_SIZES) ? n : sizes;
    }
}

/* Growing */

void ambi_take_nodes(ambi_selection *s, const int *positions, int count) {
    const ambi_node_list *nodes = &s->block->program->block.nodes;
    bool offered = true;
    for (int i = 0; i < count && ambi_ok(); i++) {
        if (positions[i] < 0 || positions[i] >= nodes->count)
            ambi_fail(AMBI_RUNTIME_ERROR, "the backend '%s' took node %d of a block of %d",
                      s->target->name, positions[i], nodes->count);
        else
            offered &= ambi_is_offered(nodes->at[positions[i]]);
    }
    if (offered && ambi_dag_merge(s->graph, positions, count))
        for (int i = 0; i < count; i++)
            s->taken[positions[i]] = true;
}

static uint64_t pair_key(int group, int producer) {
    return (((uint64_t)group + 1) << 32) + (uint64_t)producer;
}

/* The last taken group that the nodes read from, of those that they have not been refused; or -1.
 */
static int latest_producer(const ambi_selection *s, const int *positions, int count,
                           const ambi_map *refused) {
    int own = ambi_dag_group(s->graph, *positions), latest = -1;
    for (const int *position = positions; position < positions + count; position++) {
        const ambi_node *node = s->block->program->block.nodes.at[*position];
        for (int i = 0; i < node->in_count; i++) {
            int producer = ambi_facts_of(s->block, node->in[i])->producer;
            if (producer < 0 || !s->taken[producer])
                continue;
            producer = ambi_dag_group(s->graph, producer);
            if (producer != own && ambi_map_get(refused, pair_key(own, producer)) < 0 &&
                (latest < 0 || ambi_dag_precedes(s->graph, latest, producer)))
                latest = producer;
        }
    }
    return latest;
}

/* The latest goes first: while it is apart, a path through it keeps earlier ones apart. */
static void join_producers(const ambi_selection *s, const int *pattern, int count,
                           ambi_map *refused) {
    for (int latest; ambi_ok() && (latest = latest_producer(s, pattern, count, refused)) >= 0;)
        if (!ambi_dag_merge(s->graph, (int[]){latest, *pattern}, 2))
            ambi_map_set(refused, pair_key(ambi_dag_group(s->graph, *pattern), latest), 0);
}

static void list_in_order(const ambi_selection *s, ambi_subgraphs *found) {
    int count = found->count;
    int *first = AMBI_TEMPORARY(int, count), *next = AMBI_TEMPORARY(int, count); /* plus 1 */
    if (!ambi_ok())
        return;
    for (int n = count - 1; n >= 0; n--) {
        int group = ambi_dag_group(s->graph, n);
        found->subgraph_of[n] = s->taken[n] ? group : -1;
        next[n] = first[group];
        first[group] = n + 1;
    }
    int *listed = found->order;
    for (int group = -1; (group = ambi_dag_next(s->graph, group)) >= 0;)
        for (int member = first[group]; member; member = next[member - 1])
            *listed++ = member - 1;
}

int ambi_subgraph_end(const ambi_subgraphs *found, int first) {
    int number = found->subgraph_of[found->order[first]], end = first + 1;
    while (number >= 0 && end < found->count && found->subgraph_of[found->order[end]] == number)
        end++;
    return end;
}

ambi_subgraphs ambi_find_subgraphs(ambi_survey *block, ambi_target *target) {
    int count = block->program->block.nodes.count;
    ambi_subgraphs found = {count, AMBI_TEMPORARY(int, count), AMBI_TEMPORARY(int, count)};
    ambi_scope scope = ambi_scope_open();
    ambi_selection s = {target, block, ambi_dag_new(count), AMBI_TEMPORARY(bool, count)};
    ambi_map refused = {0};
    if (ambi_ok())
        connect_nodes(&s);
    if (ambi_ok() && target->select)
        target->select(target, block, &s);
    list_in_order(&s, &found);
    for (int first = 0, end; first < count && ambi_ok(); first = end) {
        end = ambi_subgraph_end(&found, first);
        if (s.taken[found.order[first]])
            join_producers(&s, found.order + first, end - first, &refused);
    }
    list_in_order(&s, &found);
    ambi_map_free(&refused);
    ambi_scope_close(scope);
    return found;
}
