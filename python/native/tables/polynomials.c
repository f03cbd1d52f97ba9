/* Sliding products and polynomials. */
#include "native/table.h"

#define OVERLAP(i) ((ambi_overlap)CHOICE(i, "full", "same", "valid"))

FUNCTION(ARRAY, convolve, "a, v, mode='full'",
         "The convolution of two vectors: at every shift at which they meet ('full'), at as many "
         "as the longer has elements ('same'), or where one covers the other ('valid').",
         ambi_convolve(TENSOR(0), TENSOR(1), OVERLAP(2)))
FUNCTION(ARRAY, correlate, "a, v, mode='valid'",
         "For each shift k, the sum of a[k + j] * conj(v[j]). The modes are those of `convolve`.",
         ambi_correlate(TENSOR(0), TENSOR(1), OVERLAP(2)))

FUNCTION(ARRAY, polyval, "p, x",
         "The values at `x` of the polynomial with coefficients `p`, from the highest power down.",
         ambi_polyval(TENSOR(0), TENSOR(1)))
FUNCTION(ARRAY, polyadd, "a1, a2", "The coefficients of the sum of two polynomials.",
         ambi_polyadd(TENSOR(0), TENSOR(1)))
FUNCTION(ARRAY, polysub, "a1, a2", "The coefficients of the difference of two polynomials.",
         ambi_polysub(TENSOR(0), TENSOR(1)))
FUNCTION(ARRAY, polymul, "a1, a2",
         "The coefficients of the product of two polynomials, without their leading zeros.",
         ambi_polymul(TENSOR(0), TENSOR(1)))
FUNCTION(ARRAY, polyder, "p, m=1", "The coefficients of a polynomial's derivative of order `m`.",
         ambi_polyder(TENSOR(0), INTEGER(1)))
FUNCTION(ARRAY, polyint, "p, m=1, k=None",
         "The coefficients of a polynomial integrated `m` times. `k` has the constant of each "
         "integration, or one for all.",
         ambi_polyint(TENSOR(0), INTEGER(1), OPTIONAL_TENSOR(2)))
