/* Choosing layouts. It looks only at what every rank knows, so all choose alike. */
#pragma once

#include "ir/program.h"

/* Stores the layout to bring each input into, and then that of each output. An input for which it
 * is NULL is needed whole, on every rank of the job. */
void ambi_choose_layouts(const ambi_launch *call, const ambi_type *types,
                         const ambi_layout_facts *given, ambi_layout_facts *chosen);

/* The choices for a whole block. Its arrays belong to the scope. */
typedef struct {
    ambi_layout_facts *values; /* by id */
    ambi_layout_facts **nodes; /* by position; NULL where nothing is global */
} ambi_forecast;

/* False after an error. */
bool ambi_forecast_block(ambi_forecast *forecast, const ambi_program *program,
                         const ambi_layout_facts *inputs);

/* The `choose` of the primitives with blocks. A branch's results and what a loop carries get one
 * layout, and predicates are made whole. */
void ambi_choose_for_cond(const ambi_launch *call, const ambi_layout_facts *given,
                          ambi_layout_facts *chosen);
void ambi_choose_for_while(const ambi_launch *call, const ambi_layout_facts *given,
                           ambi_layout_facts *chosen);
void ambi_choose_for_body(const ambi_launch *call, const ambi_layout_facts *given,
                          ambi_layout_facts *chosen);

/* Fails unless they are one placement. */
bool ambi_require_one_placement(const char *name, const ambi_placement *a, const ambi_placement *b);
