/* The functions of one precision, which math.h describes. Each file builds on those before it. */

#include "kernels/scalar/arithmetic.inc"

#include "kernels/scalar/exponential.inc"

#include "kernels/scalar/power.inc"

#include "kernels/scalar/trigonometric.inc"

#undef REAL_T
#undef REAL_BITS
#undef REAL_NAME
#undef REAL_BUILTIN
#undef REAL_OF_BITS
#undef REAL_MANTISSA
#undef REAL_BIAS
