/* The functions that rows too long for one expression call. */
#pragma once
#include "dense.h"
#include "native/tables/arrays.h"
#include "native/tables/core.h"
#include "native/tables/nn.h"
#include "native/tables/optim.h"
#include "native/tables/random.h"
