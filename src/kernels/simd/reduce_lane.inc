/* The reducers of lane T: sums and products if ARITHMETIC is defined, and extremes if LOWEST and
 * HIGHEST are. COUNTER is an unsigned integer as wide as T. SETTLES says that those are the only
 * two values, so a search can stop at either. */

#ifdef ARITHMETIC
#define NAME(f) AMBI_JOIN(sum_##f, T)
#define COMBINE(a, b) ((a) + (b))
#define IDENTITY 0
#include "kernels/simd/reduce.inc"

#define NAME(f) AMBI_JOIN(prod_##f, T)
#define COMBINE(a, b) ((a) * (b))
#define IDENTITY 1
#include "kernels/simd/reduce.inc"
#endif

#ifdef LOWEST
#define NAME(f) AMBI_JOIN(max_##f, T)
#define BEATS(a, b) ((a) > (b))
#define MATCHES(a, b) ((a) >= (b))
#define COMBINE(a, b) KEEP_NAN(a, BEATS(a, b) ? (a) : (b))
#define IDENTITY LOWEST
#define UNBEATABLE HIGHEST
#include "kernels/simd/reduce.inc"

#define NAME(f) AMBI_JOIN(min_##f, T)
#define BEATS(a, b) ((a) < (b))
#define MATCHES(a, b) ((a) <= (b))
#define COMBINE(a, b) KEEP_NAN(a, BEATS(a, b) ? (a) : (b))
#define IDENTITY HIGHEST
#define UNBEATABLE LOWEST
#include "kernels/simd/reduce.inc"
#endif

#undef T
#undef COUNTER
#undef SETTLES
#undef ARITHMETIC
#undef LOWEST
#undef HIGHEST
