/* IDX, the format of MNIST: two zeros, a dtype, a rank, the sizes and the elements, big-endian. */
#pragma once

#include <ambi/tensor.h>

/* The file may be gzipped. No more of it is unpacked than its header calls for. */
ambi_tensor *ambi_load_idx(const char *path);
