#include "native/binding.h"
