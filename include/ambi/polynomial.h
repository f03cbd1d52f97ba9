/* Sliding products of vectors, and polynomials, with NumPy's meaning.
 *
 * A polynomial is the vector of its coefficients, from the highest power down. Except in
 * ambi_polyval, a 0-d tensor counts as a vector of one element. */
#ifndef AMBI_POLYNOMIAL_H
#define AMBI_POLYNOMIAL_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* Which shifts of one vector against another to keep. */
typedef enum {
    AMBI_OVERLAP_FULL,  /* all in which they meet */
    AMBI_OVERLAP_SAME,  /* the middle ones, as many as the longer vector has elements */
    AMBI_OVERLAP_VALID, /* those in which one covers the other */
} ambi_overlap;

/* For each shift k, the sum of a[k - j] v[j], or of a[k + j] conj(v[j]). Neither may be empty. */
ambi_tensor *ambi_convolve(ambi_tensor *a, ambi_tensor *v, ambi_overlap mode);
ambi_tensor *ambi_correlate(ambi_tensor *a, ambi_tensor *v, ambi_overlap mode);

/* The values at `x`, by Horner's rule. Further axes of `p` broadcast with `x`. */
ambi_tensor *ambi_polyval(ambi_tensor *p, ambi_tensor *x);

ambi_tensor *ambi_polyadd(ambi_tensor *p, ambi_tensor *q);
ambi_tensor *ambi_polysub(ambi_tensor *p, ambi_tensor *q);

/* Leading zeros of each are dropped first, so in a trace the result's size is a symbol. */
ambi_tensor *ambi_polymul(ambi_tensor *p, ambi_tensor *q);

ambi_tensor *ambi_polyder(ambi_tensor *p, int64_t order);

/* `constants` has one element for each integration, or one for all. NULL stands for zeros. */
ambi_tensor *ambi_polyint(ambi_tensor *p, int64_t order, ambi_tensor *constants);

AMBI_END_API
#endif
