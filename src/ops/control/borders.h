/* What crosses the border of a region, for the builders of branches and loops. */
#pragma once

#include "dispatch/extract.h"
#include "dispatch/region.h"

/* Fails unless a trace is open, with the region's parent as its current region. */
bool ambi_check_can_enter(const ambi_region *region);

/* A handle of its own on the value and history that lazy `x` has now. */
ambi_tensor *ambi_snapshot(const ambi_tensor *x);

/* The value that the current region hands out for prepared `x`, and whether it has a history. */
ambi_value *ambi_hand_out(const ambi_tensor *x, bool *has_history);

/* Zeros in place of a tensor of this type. Sizes that are local to `region` are 0. */
ambi_tensor *ambi_filler(const ambi_array *type, const ambi_region *region);

/* Whether they are one tensor, or literals of one value. Either may be NULL. */
bool ambi_same_tensor(const ambi_tensor *a, const ambi_tensor *b);

static inline bool ambi_same_edge(ambi_edge a, ambi_edge b) {
    return a.node == b.node && a.output == b.output;
}

/* Fails unless the two have one dtype and one rank. */
bool ambi_check_alike(const char *what, const ambi_array *a, const ambi_array *b);

/* The plan for a closed region's nodes, as yet without inputs. */
ambi_replay_plan ambi_region_plan(const ambi_region *region, ambi_value *const *outputs, int count);

/* Stores the region's imports that the plan reads through an input, and returns their number. */
int ambi_read_imports(const ambi_region *region, const ambi_replay_plan *plan,
                      ambi_import *imports);

/* Applies a control primitive to `leading`, what was imported and carriers of the missing sizes. */
void ambi_apply_block(const ambi_primitive *primitive, const void *attributes,
                      ambi_tensor *const *leading, int leading_count, const ambi_import *imports,
                      int import_count, ambi_size_list missing, ambi_tensor **outputs,
                      int output_count);

/* Gives `x`, which a block has written, the value of `merged`; with `recorded`, its history too. */
void ambi_take_merged(ambi_tensor *x, const ambi_tensor *merged, bool recorded, int64_t generation);
