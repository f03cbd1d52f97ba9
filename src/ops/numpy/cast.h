/* Casts for composites that settle a dtype once, and then pass the values on. */
#pragma once

#include <ambi/tensor.h>

/* ambi_astype, whose result is never weak. A weak float that is cast to float64 is still itself,
 * and would become float32 beside another such. */
ambi_tensor *ambi_settle_as(ambi_tensor *x, ambi_dtype dtype);
