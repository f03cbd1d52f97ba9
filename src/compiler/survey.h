/* What a pass or a backend is told about a block besides its nodes, and running a pass on every
 * block of a program. Everything belongs to the scope. */
#pragma once

#include "ir/attributes.h"
#include "ir/program.h"

typedef struct {
    int producer; /* its position, or -1 */
    int uses;     /* by nodes, and as an output */
    bool is_output;
    bool is_weight; /* it is cheaply computed from constants and variables that are only read */
    ambi_tensor *constant;
} ambi_facts;

typedef struct {
    const ambi_program *program;
    ambi_facts *values; /* by id */
    void *view; /* an object that a rewriting backend may keep here, and the pass releases */
} ambi_survey;

/* `inputs` has what is known of each input, or is NULL for a whole program. False after an error.
 */
bool ambi_survey_block(ambi_survey *survey, const ambi_program *program, const ambi_facts *inputs);

static inline const ambi_facts *ambi_facts_of(const ambi_survey *survey, const ambi_value *value) {
    return &survey->values[value->id];
}

/* Whether a backend may take or replace the node: it only computes, and no other backend has it. */
bool ambi_is_offered(const ambi_node *node);

/* Makes a new block of a surveyed one, or gives NULL after an error. */
typedef ambi_program *(*ambi_block_pass)(void *context, ambi_survey *block);

/* Surveys a whole program, and hands it to the pass. Given NULL, it returns NULL. */
ambi_program *ambi_run_pass(const ambi_program *program, ambi_block_pass pass, void *context);

/* The attributes of a node of `outer`, with the pass run on its blocks if it is a branch or a loop.
 */
const void *ambi_pass_over_blocks(const ambi_survey *outer, const ambi_node *node,
                                  const void *attributes, ambi_block_pass pass, void *context,
                                  ambi_attribute_buffer *buffer);
