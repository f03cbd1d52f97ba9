/* All of Ambi. Read base.h first: it explains errors and ownership. */
#ifndef AMBI_AMBI_H
#define AMBI_AMBI_H

#include <ambi/autograd.h>
#include <ambi/backend.h>
#include <ambi/base.h>
#include <ambi/calculus.h>
#include <ambi/cancel.h>
#include <ambi/control.h>
#include <ambi/conv.h>
#include <ambi/creation.h>
#include <ambi/diagonal.h>
#include <ambi/dims.h>
#include <ambi/dtype.h>
#include <ambi/elementwise.h>
#include <ambi/files.h>
#include <ambi/global.h>
#include <ambi/index.h>
#include <ambi/init.h>
#include <ambi/join.h>
#include <ambi/kernels.h>
#include <ambi/linalg.h>
#include <ambi/nn.h>
#include <ambi/optim.h>
#include <ambi/optimize.h>
#include <ambi/polynomial.h>
#include <ambi/program.h>
#include <ambi/random.h>
#include <ambi/recurrent.h>
#include <ambi/reduce.h>
#include <ambi/resample.h>
#include <ambi/shape.h>
#include <ambi/sort.h>
#include <ambi/statistics.h>
#include <ambi/tensor.h>
#include <ambi/tensor_array.h>

#endif
