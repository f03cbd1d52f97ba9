/* Regions: the blocks of a trace that are open, as the sides of a branch or the body of a loop.
 *
 * A region collects nodes, in the arena of the trace's program. Regions are numbered as they are
 * made, from 0 for the trace's own, and each tensor, value, slot and tape node has the number of
 * the one it was made in. So what is *older* than an open region has a smaller number.
 *
 * An older value that a region reads is *imported*: it gets a placeholder, which will be an input
 * of the block. An older tensor or slot that a region changes is *touched*: its former state is
 * noted. Leaving the region exchanges the two states, and entering it again exchanges them back.
 * Views are not noted; one whose value is of a closed region is taken again, as after a write. */
#pragma once

#include "dispatch/aliases.h"
#include "ir/program.h"
#include "tensor/tensor.h"

typedef struct {
    ambi_value *outer, *inner;
    ambi_edge history; /* owned. One value with two histories is two inputs. */
} ambi_import;

/* Each holds the state that is not in force. Pointers to objects are owned. */
typedef struct {
    ambi_tensor *tensor;
    ambi_value *value;
    ambi_edge history;
    int64_t generation, current; /* the last is that of its aliases */
    bool write_recorded;
} ambi_touched_tensor;

typedef struct {
    ambi_grad_slot *slot;
    ambi_tensor *gradient, *present;
    bool assigned;
} ambi_touched_slot;

typedef struct {
    ambi_tag *tag;
    int64_t written;
} ambi_touched_tag;

typedef struct ambi_region {
    ambi_object object;
    struct ambi_region *parent; /* owned */
    ambi_program *program;      /* owned */
    int number;
    int older_symbols;    /* how many there were when it was made */
    int older_doubts;     /* when it was last entered */
    bool freed_tape;      /* a backward pass in it has freed a node */
    ambi_node_list nodes; /* they are the program's while it is the current region */
    ambi_map stop_by_value, extent_by_value,
        require_by_hash; /* these give positions among the nodes */
    AMBI_LIST(ambi_import) imports;
    AMBI_LIST(ambi_touched_tensor) tensors;
    AMBI_LIST(ambi_touched_slot) slots;
    AMBI_LIST(ambi_touched_tag) tags;
    ambi_map import_by_hash, touched_by_address;
} ambi_region;

/* A region in the current one, or a trace's first. It belongs to the scope; NULL after an error. */
ambi_region *ambi_region_new(void);

/* Whether the region is one of the current trace, and directly in the current region. */
bool ambi_region_can_enter(const ambi_region *region);
void ambi_region_enter(ambi_region *region);

/* Leaves the region if it is open, and any that are open in it. This works after an error too. */
void ambi_region_leave(ambi_region *region);

/* The open region of this number, or NULL. */
ambi_region *ambi_open_region(int number);

/* Makes an open region the current one, with all states as they are, and returns the one before. */
ambi_region *ambi_region_visit(ambi_region *region);

static inline bool ambi_is_older(int region) {
    return region < ambi_context.region;
}

static inline bool ambi_value_is_visible(const ambi_value *value) {
    return value->region == 0 || ambi_open_region(value->region);
}

/* Whether the size depends on a symbol made since the current region was. */
bool ambi_dim_is_local(ambi_dim dim);

/* What stands for `value` in the current region. */
ambi_value *ambi_region_import(ambi_value *value, ambi_edge history);

/* Each is to be called before a change, and does nothing to what is not older. `x` is no view. */
void ambi_touch_tensor(ambi_tensor *x);
void ambi_touch_slot(ambi_grad_slot *slot);
void ambi_touch_tag(ambi_tag *tag);

/* Makes the writes of a closed region outdate tensors in the current one too. */
void ambi_region_outdate(const ambi_region *region);

/* Whether that would outdate `x`. */
bool ambi_region_outdates(const ambi_region *region, const ambi_tensor *x);

/* Where the tensor, slot or tag is among those that the region has touched, or -1. */
static inline int ambi_touched_index(const ambi_region *region, const void *object) {
    return ambi_map_get(&region->touched_by_address, (uintptr_t)object);
}
