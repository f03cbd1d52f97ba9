/* Every instruction set of this architecture, whether the CPU has it or not. */
#pragma once

#include "base/cpu.h"

typedef struct {
    const char *name;
    const char *flags; /* the compiler's, separated by spaces */
} ambi_isa_description;

extern const ambi_isa_description ambi_instruction_sets[AMBI_ISA_COUNT];
