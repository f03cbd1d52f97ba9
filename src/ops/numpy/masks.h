/* What composites ask of masks. */
#pragma once

#include <ambi/tensor.h>

/* ambi_nonzero, for a mask whose number of true elements follows from sizes alone. */
ambi_tensor *ambi_nonzero_counted(ambi_tensor *mask, ambi_dim count);

/* ambi_refuse_if, whose eager error also shows the first of the integer `values` that is at fault.
 * They have the shape of `faults`. */
void ambi_refuse_first(ambi_tensor *faults, ambi_tensor *values, ambi_status status,
                       const char *name, const char *text);

/* NumPy's place: as ambi_putmask, but the values are handed to the true elements in turn. */
ambi_tensor *ambi_deal(ambi_tensor *x, ambi_tensor *mask, ambi_tensor *values);
