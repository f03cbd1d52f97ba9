#include "kernels/rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/scalar/math.h"

/* Whether a row counts. Fails on a label that is no class. */
static bool is_counted(const ambi_entropy_settings *settings, int64_t label, int64_t classes) {
    if (label == settings->ignored)
        return false;
    if (label >= 0 && label < classes)
        return true;
    ambi_fail(AMBI_INDEX_ERROR,
              "%s: label %" PRId64 " is out of range for %" PRId64
              " classes; use ignore_index for a label that should be skipped",
              settings->normalized ? "nll_loss" : "cross_entropy", label, classes);
    return false;
}

#define T f32
#define NAME(name) name##_f32
#include "kernels/simd/rows.inc"

#define T f64
#define NAME(name) name##_f64
#include "kernels/simd/rows.inc"

const ambi_row_kernel_sets AMBI_ISA_NAME(ambi_rows) = {&kernels_f32, &kernels_f64};
