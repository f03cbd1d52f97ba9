/* A program's nodes and partitions, as the tuples that python/ambi/static/_graph.py reads. */
#pragma once

#include "compiler/survey.h"
#include "native/binding.h"

/* (values, nodes), or NULL after a sticky error. */
PyObject *ambi_py_describe_block(const ambi_survey *block);
