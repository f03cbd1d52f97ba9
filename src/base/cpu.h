/* What the processor offers. Everything is read once, when the library is loaded. */
#pragma once

#include <ambi/base.h>

#if defined(__x86_64__)
typedef enum { AMBI_ISA_BASELINE, AMBI_ISA_AVX2, AMBI_ISA_AVX512, AMBI_ISA_COUNT } ambi_isa;
#elif defined(__aarch64__)
typedef enum { AMBI_ISA_BASELINE, AMBI_ISA_NEON, AMBI_ISA_COUNT } ambi_isa;
#else
#error "Ambi runs on x86-64 and AArch64"
#endif

typedef struct {
    ambi_isa isa;               /* the best that the CPU has and AMBI_ISA allows */
    bool isa_misnamed;          /* AMBI_ISA is set to something unknown, and was ignored */
    int cores;                  /* that affinity and cgroup limits allow */
    int64_t l1_bytes, l2_bytes; /* data caches of one core */
} ambi_cpu_facts;

extern ambi_cpu_facts ambi_cpu;

/* The compiler flags, separated by spaces, that the chosen kernels were built with. */
const char *ambi_isa_flags(void);
