#include "base/cpu.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/instruction_sets.h"
#include "base/memory.h"

ambi_cpu_facts ambi_cpu;

const ambi_isa_description ambi_instruction_sets[AMBI_ISA_COUNT] = {
    {"baseline", AMBI_FLAGS_baseline},
#if defined(__x86_64__)
    {"avx2", AMBI_FLAGS_avx2},
    {"avx512", AMBI_FLAGS_avx512},
#else
    {"neon", AMBI_FLAGS_neon},
#endif
};

const char *ambi_instruction_set(void) {
    return ambi_instruction_sets[ambi_cpu.isa].name;
}

const char *ambi_isa_flags(void) {
    return ambi_instruction_sets[ambi_cpu.isa].flags;
}

static ambi_isa best_isa(void) {
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return AMBI_ISA_BASELINE;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return avx512 ? AMBI_ISA_AVX512 : AMBI_ISA_AVX2;
#else
    return AMBI_ISA_NEON;
#endif
}

static void choose_isa(void) {
    ambi_cpu.isa = best_isa();
    const char *cap = getenv("AMBI_ISA");
    if (!cap || !*cap)
        return;
    for (int isa = 0; isa < AMBI_ISA_COUNT; isa++) {
        if (strcmp(cap, ambi_instruction_sets[isa].name) == 0) {
            ambi_cpu.isa = (ambi_isa)ambi_min64(isa, ambi_cpu.isa);
            return;
        }
    }
    ambi_cpu.isa_misnamed = true;
}

/* Reads up to two integers from a file. What is missing, or is a word such as "max", stays 0. */
static void read_integers(const char *path, int64_t *first, int64_t *second) {
    char line[64] = "", *rest;
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fgets(line, sizeof line, file)) {
        *first = strtoll(line, &rest, 10);
        if (second)
            *second = strtoll(rest, NULL, 10);
    }
    fclose(file);
}

static int usable_cores(void) {
    cpu_set_t allowed;
    int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : sysconf(_SC_NPROCESSORS_ONLN);
    int64_t quota = 0, period = 0;
    read_integers("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", &quota, NULL);
    read_integers("/sys/fs/cgroup/cpu/cpu.cfs_period_us", &period, NULL);
    read_integers("/sys/fs/cgroup/cpu.max", &quota, &period);
    if (quota > 0 && period > 0)
        cores = ambi_min64(cores, ambi_ceil_div(quota, period));
    return (int)ambi_max64(cores, 1);
}

static int64_t cache_size(int name, int64_t fallback) {
    long bytes = sysconf(name);
    return bytes > 0 ? bytes : fallback;
}

__attribute__((constructor(101))) static void read_cpu(void) {
    choose_isa();
#if defined(AMBI_ONLY_ISA)
    ambi_cpu.isa = AMBI_ONLY_ISA;
#endif
    ambi_cpu.cores = usable_cores();
    ambi_cpu.l1_bytes = cache_size(_SC_LEVEL1_DCACHE_SIZE, 32 << 10);
    ambi_cpu.l2_bytes = cache_size(_SC_LEVEL2_CACHE_SIZE, 512 << 10);
}
