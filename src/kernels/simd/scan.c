#include "kernels/scan.h"

#include <string.h>

#define T i64
#include "kernels/simd/scan.inc"
#define T f64
#include "kernels/simd/scan.inc"
#define T c128
#include "kernels/simd/scan.inc"

const ambi_scan_kernels AMBI_ISA_NAME(ambi_scanners) = {{
    [AMBI_INT64] = scan_i64,
    [AMBI_UINT64] = scan_i64,
    [AMBI_FLOAT64] = scan_f64,
    [AMBI_COMPLEX128] = scan_c128,
}};
