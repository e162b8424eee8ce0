/*
 * Run-time choice of instruction set.
 *
 * Each *.isa.c file is compiled once per instruction set and defines one table of kernels, named
 * with ISA_SYMBOL.  Its header declares the tables with SIMD_DECLARE and reaches the one in use
 * with SIMD_CURRENT.
 */
#ifndef HNSW_KERNELS_SIMD_H
#define HNSW_KERNELS_SIMD_H

#include <stdbool.h>

/* On one architecture, a later path is faster. */
typedef enum SimdPath
{
    SIMD_PORTABLE,
    SIMD_NEON,
    SIMD_AVX2,
    SIMD_AVX512,
} SimdPath;

#define SIMD_PATH_COUNT (SIMD_AVX512 + 1)

extern SimdPath simd_path;

extern bool simd_supported(SimdPath path);

/* Uses the fastest path that this CPU has, up to the given one. */
extern void simd_select(SimdPath ceiling);

extern const char *simd_name(SimdPath path);

#define ISA_PASTE(name, isa) name##_##isa
#define ISA_EXPAND(name, isa) ISA_PASTE(name, isa)
#define ISA_SYMBOL(name) ISA_EXPAND(name, ISA)

#define SIMD_DECLARE(type, name)                                                                   \
    extern const type name##_portable, name##_neon, name##_avx2, name##_avx512

#if defined(__x86_64__)
#define SIMD_CURRENT(name)                                                                         \
    (simd_path == SIMD_AVX512 ? &name##_avx512                                                     \
     : simd_path == SIMD_AVX2 ? &name##_avx2                                                       \
                              : &name##_portable)
#elif defined(__aarch64__)
#define SIMD_CURRENT(name) (simd_path == SIMD_NEON ? &name##_neon : &name##_portable)
#else
#define SIMD_CURRENT(name) (&name##_portable)
#endif

#endif
