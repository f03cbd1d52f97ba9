/* Sorting. Equal elements keep their order in either direction, and NaN is above every number. */
#ifndef AMBI_SORT_H
#define AMBI_SORT_H

#include <ambi/tensor.h>

AMBI_BEGIN_API

ambi_tensor *ambi_sort(ambi_tensor *x, int64_t axis, bool descending);
ambi_tensor *ambi_argsort(ambi_tensor *x, int64_t axis, bool descending);

/* Stores the `k` largest or smallest elements along `axis`, the most extreme first, and their
 * positions. Either place may be NULL. */
void ambi_topk(ambi_tensor *x, ambi_dim k, int64_t axis, bool largest, ambi_tensor **values,
               ambi_tensor **indices);

AMBI_END_API
#endif
