/* The gradient rules of `cond` and `while`. */
#pragma once

#include "ir/primitive.h"

void ambi_cond_gradient(const ambi_pullback *back, ambi_tensor **gradients);
void ambi_while_gradient(const ambi_pullback *back, ambi_tensor **gradients);
