/* The functions that rows too long for one expression call. */
#pragma once
#include "dense.h"
#include "native/tables/arrays.h"
#include "native/tables/random.h"
