/* The functions that rows too long for one expression call. */
#pragma once
#include "native/tables/arrays.h"
#include "native/tables/blocks.h"
#include "native/tables/core.h"
#include "native/tables/dense.h"
#include "native/tables/effects.h"
#include "native/tables/gradients.h"
#include "native/tables/guard.h"
#include "native/tables/lists.h"
#include "native/tables/nn.h"
#include "native/tables/numbers.h"
#include "native/tables/optim.h"
#include "native/tables/random.h"
