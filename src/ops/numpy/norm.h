/* Powers of magnitudes, for norms and spreads. */
#pragma once

#include <ambi/tensor.h>

/* x^exponent, with gradient 0 at 0, so that zero or constant data gives no NaN. */
ambi_tensor *ambi_guarded_power(ambi_tensor *x, double exponent);
