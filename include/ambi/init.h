/* Undetermined tensors: a shape, a dtype and an initializer, with no memory until data is needed.
 *
 * A random initializer takes its place in the random stream when it is given to a tensor, so values
 * do not depend on the order in which tensors are determined. */
#ifndef AMBI_INIT_H
#define AMBI_INIT_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

/* A size that ambi_resolve_shape supplies later. */
#define AMBI_UNKNOWN_SIZE (-1)

typedef struct ambi_initializer ambi_initializer; /* an object; see base.h */

ambi_initializer *ambi_init_constant(ambi_tensor *value); /* copied now, broadcast later */

/* Random values. `low` and `high` bound the values themselves. */
ambi_initializer *ambi_init_uniform(double low, double high);
ambi_initializer *ambi_init_normal(double mean, double std);
ambi_initializer *ambi_init_truncated_normal(double mean, double std, double low, double high);

/* Zero mean, and variance gain^2 / fan. For a shape [out, in, kernel...], fan-in is in * kernel and
 * fan-out is out * kernel. */
typedef enum { AMBI_FAN_IN, AMBI_FAN_OUT, AMBI_FAN_AVERAGE } ambi_fan;
ambi_initializer *ambi_init_scaled(double gain, ambi_fan fan, bool normal);

/* Uniform within 1 / sqrt(fan-in of `weight`), whose shape may still be unknown. */
ambi_initializer *ambi_init_bias(ambi_tensor *weight);

/* A NULL initializer gives zeros. */
ambi_tensor *ambi_undetermined(ambi_dims shape, ambi_dtype dtype, ambi_initializer *initializer);

/* Follows the shape of `x`, even if that is resolved later. */
ambi_tensor *ambi_undetermined_like(ambi_tensor *x, ambi_dtype dtype,
                                    ambi_initializer *initializer);

/* Whether `x` has its data, and a call that gives it that and returns it. */
bool ambi_is_determined(const ambi_tensor *x);
ambi_tensor *ambi_determine(ambi_tensor *x);

/* It is an error if `x` is determined. */
void ambi_set_initializer(ambi_tensor *x, ambi_initializer *initializer);

/* Fills in the unknown sizes of `x`. The known ones must match. */
void ambi_resolve_shape(ambi_tensor *x, ambi_dims shape);

AMBI_END_API
#endif
