/* Making and converting the leaves that a language binding keeps as parameters. */
#include "dispatch/determine.h"
#include "ops/global/layouts.h"
#include "ops/ops.h"
#include "ops/state/state.h"

ambi_tensor *ambi_new_leaf(ambi_tensor *x) {
    ambi_settle_sharing(x);
    if (!x->recipe || (ambi_is_tracing() && !ambi_is_traced_recipe(x)))
        return x->weak ? ambi_full(AMBI_NO_DIMS, x, AMBI_DEFAULT_DTYPE) : ambi_detach(x);
    ambi_tensor *leaf = ambi_tensor_ghost(ambi_dtype_of(x), x->array.shape, ambi_ndim(x));
    ambi_set_recipe(leaf, x->recipe);
    if (ambi_ok())
        leaf->sharding = x->sharding;
    return ambi_ok() ? leaf : ambi_poison();
}

void ambi_set_dtype(ambi_tensor *x, ambi_dtype dtype) {
    ambi_settle_sharing(x);
    if (ambi_is_tracing())
        ambi_fail(AMBI_CONVERSION_ERROR, "a program cannot change the dtype of a tensor in place");
    else if (!ambi_is_leaf(x))
        ambi_fail(AMBI_RUNTIME_ERROR, "only a leaf can change its dtype in place; use astype");
    if (!ambi_require_kind("set_dtype", dtype, x->history.node ? AMBI_INEXACT : AMBI_ANY_KIND))
        return;
    ambi_scope scope = ambi_scope_open();
    if (x->recipe) {
        x->array.dtype = dtype;
    } else if (dtype != ambi_dtype_of(x)) {
        bool recording = ambi_set_recording(false);
        ambi_tensor *converted = ambi_own(ambi_to_layout(ambi_astype(x, dtype), x->sharding));
        ambi_set_recording(recording);
        if (ambi_ok())
            ambi_tensor_take_data(x, converted);
    }
    if (x->slot && x->slot->gradient)
        ambi_set_dtype(x->slot->gradient, dtype);
    ambi_scope_close(scope);
}
