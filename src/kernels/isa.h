/* One source, built once per instruction set.
 *
 * Each file in kernels/simd/ is compiled for every instruction set, and exports a table of its
 * kernels. For a table `ambi_foo` of type `ambi_foo_kernels`:
 *
 *     AMBI_ISA_DECLARE(ambi_foo_kernels, ambi_foo);            in the module's header
 *     const ambi_foo_kernels AMBI_ISA_NAME(ambi_foo) = {...};  in kernels/simd/foo.c
 *     AMBI_ISA_PICK(ambi_foo)->kernel(...);                    anywhere
 */
#pragma once

#include "base/cpu.h"

#if defined(AMBI_ONLY_ISA)
#define AMBI_ISA_DECLARE(type, name) extern const type AMBI_JOIN(name, AMBI_ONLY_SUFFIX)
#define AMBI_ISA_PICK(name) (&AMBI_JOIN(name, AMBI_ONLY_SUFFIX))
#elif defined(__x86_64__)
#define AMBI_ISA_DECLARE(type, name) extern const type name##_baseline, name##_avx2, name##_avx512
#define AMBI_ISA_PICK(name)                                                                        \
    (ambi_cpu.isa == AMBI_ISA_AVX512 ? &name##_avx512                                              \
     : ambi_cpu.isa == AMBI_ISA_AVX2 ? &name##_avx2                                                \
                                     : &name##_baseline)
#else
#define AMBI_ISA_DECLARE(type, name) extern const type name##_baseline, name##_neon
#define AMBI_ISA_PICK(name) (ambi_cpu.isa == AMBI_ISA_NEON ? &name##_neon : &name##_baseline)
#endif

#define AMBI_JOIN_(a, b) a##_##b
#define AMBI_JOIN(a, b) AMBI_JOIN_(a, b)
#define AMBI_ISA_NAME(name) AMBI_JOIN(name, AMBI_ISA_SUFFIX)

/* The vector registers of the instruction set being compiled. */
#if defined(__AVX512F__)
#define AMBI_VECTOR_BYTES 64
#define AMBI_VECTOR_REGISTERS 32
#elif defined(__AVX2__)
#define AMBI_VECTOR_BYTES 32
#define AMBI_VECTOR_REGISTERS 16
#elif defined(__aarch64__)
#define AMBI_VECTOR_BYTES 16
#define AMBI_VECTOR_REGISTERS 32
#else
#define AMBI_VECTOR_BYTES 16
#define AMBI_VECTOR_REGISTERS 16
#endif
