/* Growing and shrinking a tensor along its first axis. The executor does both in place where it
 * can, and each is the other's gradient, so n of them cost n rows at any order. */
#pragma once

#include "ir/primitive.h"

extern const ambi_primitive ambi_append_primitive, ambi_split_last_primitive;

/* The rows of `x`, then `rows`, which has the same dtype and the same other sizes. */
ambi_tensor *ambi_append_rows(ambi_tensor *x, ambi_tensor *rows);

/* Gives `x` without its last `count` rows, and stores those. Neither is a view. */
ambi_tensor *ambi_split_last(ambi_tensor *x, ambi_dim count, ambi_tensor **rows);
