#include "compiler/backends/dag.h"

#include <stdlib.h>

#include "base/containers.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/object.h"

enum { FORWARD, BACKWARD };
enum { NONE = -1 };
enum { FREE_STEPS = 32, FIRST_ALLOWANCE = 1 << 22, STEPS_PER_EDGE = 16 };

typedef struct {
    int end[2];  /* the vertex that it leads to, in each direction */
    int next[2]; /* in the list of the group that it leaves, in each direction */
} edge;

typedef struct {
    int merged, size;
    int first[2], last[2]; /* of its edges, by direction */
    int before, after;     /* its neighbours in the order */
    int64_t label;         /* grows along the order */
    int member, seen[2];   /* the last search in which it was merging, or was reached */
} vertex;

typedef struct {
    int64_t label;
    int group;
} visit;

struct ambi_dag {
    ambi_object object;
    AMBI_LIST(edge) edges;
    int count, search;
    int64_t allowance, spacing;
    visit *visits[2];
    vertex vertices[]; /* then the head and the tail of the order */
};

/* The order. Labels compare two places at once, and are spread out again where they get dense. */

static void spread_labels(ambi_dag *g, int start, int64_t count, int64_t step) {
    vertex *v = &g->vertices[start];
    for (; count > 0; count--, v = &g->vertices[v->after])
        g->vertices[v->after].label = v->label + step;
}

static void insert_after(ambi_dag *g, int place, int group) {
    vertex *v = g->vertices;
    v[group].before = place;
    v[group].after = v[place].after;
    v[v[group].after].before = group;
    v[place].after = group;
    int64_t count = 1;
    int end = v[group].after, tail = g->count + 1;
    for (; end != tail && v[end].label - v[place].label <= count * count; end = v[end].after)
        count++;
    int64_t room = v[end].label - v[place].label;
    if (room > count * count) {
        spread_labels(g, place, count, ambi_min64(room / (count + 1), g->spacing));
        return;
    }
    for (int at = g->count; v[at].after != tail; at = v[at].after)
        spread_labels(g, at, 1, g->spacing);
}

static void remove_from_order(ambi_dag *g, int group) {
    vertex *v = g->vertices;
    v[v[group].before].after = v[group].after;
    v[v[group].after].before = v[group].before;
}

static void destroy(void *self) {
    free(((ambi_dag *)self)->edges.at);
}

ambi_dag *ambi_dag_new(int vertices) {
    ambi_dag *g = ambi_scope_adopt(
        ambi_object_new(sizeof *g + ((size_t)vertices + 2) * sizeof(vertex), destroy));
    visit *visits = AMBI_TEMPORARY(visit, 2 * (int64_t)vertices);
    if (!g || !visits)
        return NULL;
    g->count = vertices;
    g->allowance = FIRST_ALLOWANCE;
    g->spacing = INT64_MAX / 4 / (vertices + 1);
    g->visits[FORWARD] = visits;
    g->visits[BACKWARD] = visits + vertices;
    int head = vertices, tail = vertices + 1;
    g->vertices[head].after = tail;
    g->vertices[tail] = (vertex){.before = head, .label = INT64_MAX};
    for (int i = 0; i < vertices; i++) {
        g->vertices[i] = (vertex){i, 1, {NONE, NONE}, {NONE, NONE}};
        insert_after(g, g->vertices[tail].before, i);
    }
    return g;
}

/* Edges */

static void append_edges(ambi_dag *g, vertex *v, int direction, int first, int last) {
    if (first == NONE)
        return;
    if (v->first[direction] == NONE)
        v->first[direction] = first;
    else
        g->edges.at[v->last[direction]].next[direction] = first;
    v->last[direction] = last;
}

void ambi_dag_connect(ambi_dag *g, int from, int to) {
    if (!AMBI_PUSH(g->edges, (edge){{to, from}, {NONE, NONE}}))
        return;
    int added = g->edges.count - 1;
    append_edges(g, &g->vertices[from], FORWARD, added, added);
    append_edges(g, &g->vertices[to], BACKWARD, added, added);
    g->allowance += STEPS_PER_EDGE;
}

int ambi_dag_group(ambi_dag *g, int index) {
    vertex *v = g->vertices;
    while (v[index].merged != index)
        index = v[index].merged = v[v[index].merged].merged;
    return index;
}

/* Searching */

/* Breadth first, an edge at a time. The merging groups are its first visits. */
typedef struct {
    int direction;
    int bound; /* the merging group that lies farthest in this direction */
    visit *visits;
    int count, at;
    int previous; /* the last edge followed from the group at `at` */
} search;

typedef enum { GOES_ON, RAN_OUT, FOUND_CYCLE } progress;

static progress follow_edge(ambi_dag *g, search *s) {
    int direction = s->direction, from = s->visits[s->at].group;
    vertex *v = &g->vertices[from];
    int *link =
        s->previous == NONE ? &v->first[direction] : &g->edges.at[s->previous].next[direction];
    int followed = *link;
    if (followed == NONE || from == s->bound) { /* whose edges all lead beyond it */
        s->previous = NONE;
        return ++s->at == s->count ? RAN_OUT : GOES_ON;
    }
    int to = ambi_dag_group(g, g->edges.at[followed].end[direction]);
    if (to == from) { /* It is inside a group by now, and is never met again. */
        *link = g->edges.at[followed].next[direction];
        v->last[direction] = *link == NONE ? s->previous : v->last[direction];
        g->allowance++;
        return GOES_ON;
    }
    s->previous = followed;
    vertex *reached = &g->vertices[to];
    if (reached->member == g->search)
        return v->member == g->search ? GOES_ON : FOUND_CYCLE;
    if (reached->seen[!direction] == g->search)
        return FOUND_CYCLE;
    if (reached->seen[direction] != g->search &&
        (reached->label < g->vertices[s->bound].label) == (direction == FORWARD)) {
        reached->seen[direction] = g->search;
        s->visits[s->count++] = (visit){reached->label, to};
    }
    return GOES_ON;
}

/* The side that ran out, or NULL if the groups are to stay apart. */
static const search *search_both_ways(ambi_dag *g, search *sides) {
    int64_t floor = g->allowance - g->allowance / 4;
    for (int64_t step = 0; step < FREE_STEPS || g->allowance-- > floor; step++) {
        progress found = follow_edge(g, &sides[step % 2]);
        if (found != GOES_ON)
            return found == RAN_OUT ? &sides[step % 2] : NULL;
    }
    g->allowance = ambi_max64(g->allowance, 0);
    return NULL;
}

/* Merging */

static int by_label(const void *a, const void *b) {
    return ((const visit *)a)->label < ((const visit *)b)->label ? -1 : 1;
}

/* The groups become one at the side's bound, and what the side reached goes beyond that. */
static void merge(ambi_dag *g, const search *side, int members) {
    vertex *v = g->vertices;
    int root = side->bound;
    for (int i = 0; i < members; i++)
        root = v[side->visits[i].group].size > v[root].size ? side->visits[i].group : root;
    if (root != side->bound) {
        remove_from_order(g, root);
        insert_after(g, side->bound, root);
    }
    for (int i = 0; i < members; i++) {
        vertex *member = &v[side->visits[i].group];
        if (member == &v[root])
            continue;
        remove_from_order(g, side->visits[i].group);
        member->merged = root;
        v[root].size += member->size;
        for (int direction = 0; direction < 2; direction++)
            append_edges(g, &v[root], direction, member->first[direction], member->last[direction]);
    }
    qsort(side->visits + members, (size_t)(side->count - members), sizeof(visit), by_label);
    for (int i = members, last = root; i < side->count; i++) {
        int moved = side->visits[i].group;
        remove_from_order(g, moved);
        insert_after(g, side->direction == FORWARD ? last : v[root].before, moved);
        last = moved;
    }
}

bool ambi_dag_merge(ambi_dag *g, const int *vertices, int count) {
    if (count == 0 || !ambi_ok())
        return false;
    vertex *v = g->vertices;
    int any = ambi_dag_group(g, vertices[0]), members = 0;
    search sides[2] = {{FORWARD, any, g->visits[FORWARD], .previous = NONE},
                       {BACKWARD, any, g->visits[BACKWARD], .previous = NONE}};
    g->search++;
    for (int i = 0; i < count; i++) {
        int group = ambi_dag_group(g, vertices[i]);
        if (v[group].member == g->search)
            continue;
        v[group].member = g->search;
        members++;
        for (search *side = sides; side < sides + 2; side++) {
            side->visits[side->count++] = (visit){v[group].label, group};
            if ((v[group].label > v[side->bound].label) == (side->direction == FORWARD))
                side->bound = group;
        }
    }
    const search *ran_out = members > 1 ? search_both_ways(g, sides) : NULL;
    if (ran_out)
        merge(g, ran_out, members);
    return members == 1 || ran_out;
}

bool ambi_dag_precedes(ambi_dag *g, int first, int second) {
    return g->vertices[ambi_dag_group(g, first)].label <
           g->vertices[ambi_dag_group(g, second)].label;
}

int ambi_dag_next(const ambi_dag *g, int group) {
    int next = g->vertices[group == NONE ? g->count : group].after;
    return next == g->count + 1 ? NONE : next;
}
