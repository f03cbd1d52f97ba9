/* All of Ambi. Read base.h first: it explains errors and ownership.
 *
 * Names. A function that has no comment means what the Python function of its name does. ambi_f has
 * the arguments that most callers need, and ambi_f_with has the others too. A variant for another
 * kind of argument is named after that, as ambi_repeat_each is. ambi_f_of is a property of a
 * tensor, and ambi_f_new makes an object.
 *
 * Growth. No declaration here changes, nor any value or the layout of any struct. Enumerations get
 * new values at their ends. Initialise a struct by name, as in {.lr = rate}, which leaves the rest
 * zero. Later fields take the place of words in `reserved`, and zero keeps today's meaning; a
 * library that finds such a word set is too old for its caller, and fails. The structs of backend.h
 * have a version instead. Each of the others only groups some arguments, and a new argument comes
 * with a new function. */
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
