#include "ops/control/gradients.h"

void ambi_cond_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    (void)gradients;
    ambi_fail(AMBI_CONVERSION_ERROR, "%s has no gradient", back->primitive->name);
}

void ambi_while_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_cond_gradient(back, gradients);
}
