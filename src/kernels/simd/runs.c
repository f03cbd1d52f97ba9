#include "kernels/conv/common.h"

#define T f32
#define NAME(name) name##_f32
#include "runs.inc"

#define T f64
#define NAME(name) name##_f64
#include "runs.inc"

const ambi_run_table AMBI_ISA_NAME(ambi_runs) = {{add_products_f32, add_f32},
                                                 {add_products_f64, add_f64}};
