#include "ops/primitives/catalog.h"

#include <string.h>

#include "base/containers.h"
#include "ops/primitives/attention.h"
#include "ops/primitives/conv.h"
#include "ops/primitives/elementwise.h"
#include "ops/primitives/gather.h"
#include "ops/primitives/matmul.h"
#include "ops/primitives/pool.h"
#include "ops/primitives/reduce.h"
#include "ops/primitives/rows.h"
#include "ops/primitives/scan.h"
#include "ops/primitives/sort.h"
#include "ops/primitives/views.h"

static const ambi_primitive *const named[] = {
    &ambi_where_elementwise.primitive,
    &ambi_cast_elementwise.primitive,
    &ambi_copy_elementwise.primitive,
    &ambi_reshape_primitive,
    &ambi_transpose_primitive,
    &ambi_broadcast_primitive,
    &ambi_slice_primitive,
    &ambi_slice_update_primitive,
    &ambi_concatenate_primitive,
    &ambi_gather_primitive,
    &ambi_scatter_primitive,
    &ambi_sum_primitive,
    &ambi_prod_primitive,
    &ambi_max_primitive,
    &ambi_min_primitive,
    &ambi_argmax_primitive,
    &ambi_argmin_primitive,
    &ambi_cumsum_primitive,
    &ambi_cumprod_primitive,
    &ambi_sort_primitive,
    &ambi_argsort_primitive,
    &ambi_matmul_primitive,
    &ambi_conv_primitive,
    &ambi_conv_input_grad_primitive,
    &ambi_conv_weight_grad_primitive,
    &ambi_max_pool_primitive,
    &ambi_avg_pool_primitive,
    &ambi_softmax_primitive,
    &ambi_log_softmax_primitive,
    &ambi_layer_norm_primitive,
    &ambi_attention_primitive,
};

const ambi_primitive *ambi_find_primitive(const char *name) {
    for (int i = 0; name && i < AMBI_COUNT(named) + AMBI_ROW_COUNT; i++) {
        const ambi_primitive *primitive =
            i < AMBI_ROW_COUNT ? &ambi_elementwise_rows[i].primitive : named[i - AMBI_ROW_COUNT];
        if (strcmp(primitive->name, name) == 0)
            return primitive;
    }
    ambi_fail(AMBI_VALUE_ERROR, "no primitive that can be asked for is named '%.100s'",
              name ? name : "");
    return NULL;
}
