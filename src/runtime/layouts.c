/* A program is planned for dense inputs, and a small strided one is copied at each call. For large
 * ones it is planned again, with their strides as symbols. The kernels are the same. */
#include <string.h>

#include "base/error.h"
#include "runtime/planner.h"
#include "tensor/tensor.h"

enum { LARGE_BYTES = 1 << 24, MOST_VARIANTS = 8 };

static ambi_layout layout_of(const ambi_executable *executable, int port, const ambi_tensor *x) {
    if (!executable->buffers.at[port].used || executable->program->ports.at[port].update >= 0 ||
        x->recipe || !x->storage ||
        ambi_array_count(&x->array) < LARGE_BYTES / ambi_dtypes[x->array.dtype].size ||
        ambi_array_is_dense(&x->array))
        return AMBI_DENSE_LAYOUT;
    ambi_layout layout = AMBI_STRIDED_LAYOUT;
    for (int axis = 0; axis < x->array.ndim; axis++)
        if (x->array.strides[axis] == 0 || x->array.shape[axis] == 1)
            layout |= 1U << axis;
    return layout;
}

/* There a kernel that needs dense memory would copy the input in each turn. */
static bool has_loop(const ambi_executable *executable) {
    for (int n = 0; n < executable->instructions.count; n++)
        if (executable->instructions.at[n].opcode == AMBI_TURN)
            return true;
    return false;
}

/* NULL if the plan for dense inputs will do. */
static const ambi_layout *find_layouts(const ambi_executable *executable,
                                       ambi_tensor *const *inputs) {
    int ports = executable->program->ports.count, first = 0;
    while (first < ports && layout_of(executable, first, inputs[first]) == AMBI_DENSE_LAYOUT)
        first++;
    ambi_layout *layouts =
        first < ports && !has_loop(executable) ? AMBI_TEMPORARY(ambi_layout, ports) : NULL;
    for (int port = first; layouts && port < ports; port++)
        layouts[port] = layout_of(executable, port, inputs[port]);
    return layouts;
}

const ambi_executable *ambi_plan_for(const ambi_executable *executable,
                                     ambi_tensor *const *inputs) {
    const ambi_layout *layouts = find_layouts(executable, inputs);
    size_t bytes = (size_t)executable->program->ports.count * sizeof *layouts;
    ambi_executable *last = (ambi_executable *)executable, *made = NULL;
    for (int i = 0; layouts && i < MOST_VARIANTS; i++) {
        ambi_executable *next = last->variant;
        if (!next) {
            made = made ? made : ambi_plan(executable->program, executable->tested, layouts);
            if (!made)
                break;
            if (atomic_compare_exchange_strong(&last->variant, &next, made))
                return ambi_retain(made);
        }
        if (memcmp(next->layouts, layouts, bytes) == 0)
            return next;
        last = next;
    }
    return executable;
}
