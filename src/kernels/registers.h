/*
 * One SIMD register of the instruction set being compiled, for use in *.isa.c files.  GCC spills a
 * vector type that is wider than the hardware's, so kernels use arrays of these instead.
 */
#ifndef HNSW_KERNELS_REGISTERS_H
#define HNSW_KERNELS_REGISTERS_H

#include <stdint.h>

#if defined(ISA_avx512)
#include <immintrin.h>
#define REGISTER_BYTES 64
#elif defined(ISA_avx2)
#include <immintrin.h>
#define REGISTER_BYTES 32
#elif defined(ISA_neon)
#include <arm_neon.h>
#define REGISTER_BYTES 16
#else
#define REGISTER_BYTES 16
#endif

#define REGISTER_FLOATS (REGISTER_BYTES / 4)

/* These may be loaded from any address. */
#define UNALIGNED_VECTOR(bytes) __attribute__((vector_size(bytes), aligned(1)))

typedef float RegFloat UNALIGNED_VECTOR(REGISTER_BYTES);
typedef int32_t RegInt32 UNALIGNED_VECTOR(REGISTER_BYTES);
typedef int8_t RegInt8 UNALIGNED_VECTOR(REGISTER_BYTES);
typedef uint64_t RegUint64 UNALIGNED_VECTOR(REGISTER_BYTES);

#define KERNEL_INLINE static inline __attribute__((always_inline))

KERNEL_INLINE RegInt32
register_iota(void)
{
    static const int32_t iota[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

    return *(const RegInt32 *) iota;
}

/* Exchanges each lane with the one whose number differs by this power of two. */
KERNEL_INLINE RegFloat
register_exchange(RegFloat lanes, int stride)
{
#ifdef __clang__
    RegFloat exchanged = lanes;

    for (int i = 0; i < REGISTER_FLOATS; i++)
        exchanged[i] = lanes[i ^ stride];
    return exchanged;
#else
    return __builtin_shuffle(lanes, register_iota() ^ stride);
#endif
}

/* Adds the upper half of the lanes to the lower half until one is left. */
KERNEL_INLINE float
register_sum(RegFloat lanes)
{
#pragma GCC unroll 4
    for (int stride = REGISTER_FLOATS / 2; stride > 0; stride /= 2)
        lanes += register_exchange(lanes, stride);
    return lanes[0];
}

/* a * b + c, rounded once or twice: for sums whose bits may differ between paths. */
KERNEL_INLINE RegFloat
register_multiply_add(RegFloat a, RegFloat b, RegFloat c)
{
#if defined(ISA_avx512)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(ISA_avx2)
    return _mm256_fmadd_ps(a, b, c);
#elif defined(ISA_neon)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

KERNEL_INLINE RegFloat
register_abs(RegFloat lanes)
{
    return (RegFloat) ((RegInt32) lanes & INT32_MAX);
}

/* Rounds to the nearest integer, for magnitudes below 2^22. */
KERNEL_INLINE int32_t
round_small(float value)
{
    const float shift = 0x1.8p23F;

    return (int32_t) ((value + shift) - shift);
}

#endif
