/* An acyclic graph whose vertices merge into groups, and stay in a topological order.
 *
 * A merge is refused if a path leaves the groups and comes back. The search for one goes forward
 * and backward in step, only between the groups' places in the order, and ends when either side has
 * run out; that side is then moved out of the way. So it costs as much as the smaller side. Long
 * searches draw on an allowance that grows with the graph, and are refused once that is spent,
 * which keeps the total near linear. */
#pragma once

#include <stdbool.h>

typedef struct ambi_dag ambi_dag;

/* It belongs to the scope. NULL after an error. */
ambi_dag *ambi_dag_new(int vertices);

/* All edges come before the first merge, and lead from a lower vertex to a higher one. */
void ambi_dag_connect(ambi_dag *g, int from, int to);

/* Merges the groups of these vertices, all or none. Returns whether they are now one. */
bool ambi_dag_merge(ambi_dag *g, const int *vertices, int count);

/* A group is named by one of its vertices. */
int ambi_dag_group(ambi_dag *g, int index);

/* Whether the first vertex's group comes before the second's. */
bool ambi_dag_precedes(ambi_dag *g, int first, int second);

/* The group after this one, or after -1 the first; -1 after the last. */
int ambi_dag_next(const ambi_dag *g, int group);
