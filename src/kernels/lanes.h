/*
 * One SIMD register of floats, for *.isa.c files.  GCC spills a vector type that is wider than the
 * hardware's, so kernels use arrays of these instead.
 */
#ifndef HNSW_KERNELS_LANES_H
#define HNSW_KERNELS_LANES_H

#include "kernels/half.h"

#if defined(ISA_avx512)
#include <immintrin.h>
#define LANE_COUNT 16
#elif defined(ISA_avx2)
#include <immintrin.h>
#define LANE_COUNT 8
#elif defined(ISA_neon)
#include <arm_neon.h>
#define LANE_COUNT 4
#else
#define LANE_COUNT 4
#endif

#define LANES_INLINE static inline __attribute__((always_inline))

typedef float Lanes __attribute__((vector_size(LANE_COUNT * sizeof(float))));
typedef int32_t IntLanes __attribute__((vector_size(LANE_COUNT * sizeof(int32_t))));
typedef Half HalfLanes __attribute__((vector_size(LANE_COUNT * sizeof(Half))));

/* Lanes past the count are zero, and their memory is not touched. */
LANES_INLINE Lanes
lanes_load(const UnalignedFloat *floats, int count)
{
    Lanes lanes = {0};

    if (count >= LANE_COUNT)
    {
        memcpy(&lanes, floats, sizeof(lanes));
        return lanes;
    }
#if defined(ISA_avx512)
    return _mm512_maskz_loadu_ps((1u << count) - 1, floats);
#elif defined(ISA_avx2)
    return _mm256_maskload_ps((const void *) floats,
                              (__m256i) ((IntLanes){0, 1, 2, 3, 4, 5, 6, 7} < count));
#else
    return (Lanes){floats[0], count > 1 ? floats[1] : 0, count > 2 ? floats[2] : 0, 0};
#endif
}

LANES_INLINE Lanes
lanes_load_halves(const UnalignedHalf *halves, int count)
{
    HalfLanes narrow = {0};

    if (count >= LANE_COUNT)
        memcpy(&narrow, halves, sizeof(narrow));
    else
#if defined(ISA_avx512)
        narrow = (HalfLanes) _mm256_maskz_loadu_epi16((1u << count) - 1, halves);
#else
        for (int i = 0; i < LANE_COUNT - 1; i++)
            narrow[i] = i < count ? halves[i] : 0;
#endif

#if defined(ISA_avx512)
    return _mm512_cvtph_ps((__m256i) narrow);
#elif defined(ISA_avx2)
    return _mm256_cvtph_ps((__m128i) narrow);
#elif defined(ISA_neon)
        return vcvt_f32_f16((float16x4_t) narrow);
#else
        return (Lanes){half_to_float(narrow[0]), half_to_float(narrow[1]), half_to_float(narrow[2]),
                       half_to_float(narrow[3])};
#endif
}

LANES_INLINE HalfLanes
lanes_to_halves(Lanes lanes)
{
#if defined(ISA_avx512)
    return (HalfLanes) _mm512_cvtps_ph(lanes, _MM_FROUND_TO_NEAREST_INT);
#elif defined(ISA_avx2)
    return (HalfLanes) _mm256_cvtps_ph(lanes, _MM_FROUND_TO_NEAREST_INT);
#elif defined(ISA_neon)
    return (HalfLanes) vcvt_f16_f32(lanes);
#else
    return (HalfLanes){half_from_float(lanes[0]), half_from_float(lanes[1]),
                       half_from_float(lanes[2]), half_from_float(lanes[3])};
#endif
}

LANES_INLINE Lanes
lanes_abs(Lanes lanes)
{
    return (Lanes) ((IntLanes) lanes & INT32_MAX);
}

/* Bit i is set if lane i equals the number. */
LANES_INLINE uint32_t
lanes_equal(IntLanes lanes, int32_t number)
{
#if defined(ISA_avx512)
    return _mm512_cmpeq_epi32_mask((__m512i) lanes, _mm512_set1_epi32(number));
#elif defined(ISA_avx2)
    return _mm256_movemask_ps((__m256) (lanes == number));
#elif defined(ISA_neon)
    return vaddvq_s32((lanes == number) & (IntLanes){1, 2, 4, 8});
#else
    IntLanes bits = (lanes == number) & (IntLanes){1, 2, 4, 8};

    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

/* Bit i is set if lane i is not zero. */
LANES_INLINE uint64_t
lanes_nonzero(Lanes lanes)
{
    return lanes_equal((IntLanes) lanes_abs(lanes), 0) ^ ((1u << LANE_COUNT) - 1);
}

/* Zeroes lane i if bit i is set. */
LANES_INLINE Lanes
lanes_clear(Lanes lanes, int32_t bits)
{
    static const int32_t each_bit[] = {1,   2,   4,    8,    16,   32,   64,    128,
                                       256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    IntLanes own_bit;

    memcpy(&own_bit, each_bit, sizeof(own_bit));
    return (Lanes) ((IntLanes) lanes & ((own_bit & bits) == 0));
}

/* Adds the upper half of the lanes to the lower half until one is left. */
LANES_INLINE float
lanes_total(Lanes lanes)
{
#if defined(ISA_avx512)
    __m256 eight = _mm512_castps512_ps256(lanes) + _mm512_extractf32x8_ps(lanes, 1);
#elif defined(ISA_avx2)
    __m256 eight = lanes;
#endif
#if LANE_COUNT > 4
    __m128 four = _mm256_castps256_ps128(eight) + _mm256_extractf128_ps(eight, 1);
#else
    Lanes four = lanes;
#endif

    return (four[0] + four[2]) + (four[1] + four[3]);
}

#endif
