/* Partial loads, float16 conversions and lane masks, for the kernels on SQL values. */
#ifndef HNSW_KERNELS_LANES_H
#define HNSW_KERNELS_LANES_H

#include "kernels/half.h"
#include "kernels/registers.h"

typedef Half RegHalf UNALIGNED_VECTOR(REGISTER_FLOATS * sizeof(Half));

/* Lanes past the count are zero, and their memory is not touched. */
KERNEL_INLINE RegFloat
lanes_load(const UnalignedFloat *floats, int count)
{
    /* With some compilers, memcpy goes through the stack in halves and stalls. */
    if (count >= REGISTER_FLOATS)
        return *(const RegFloat *) floats;
#if defined(ISA_avx512)
    return _mm512_maskz_loadu_ps((1u << count) - 1, floats);
#elif defined(ISA_avx2)
    return _mm256_maskload_ps((const void *) floats,
                              (__m256i) ((RegInt32){0, 1, 2, 3, 4, 5, 6, 7} < count));
#else
    return (RegFloat){floats[0], count > 1 ? floats[1] : 0, count > 2 ? floats[2] : 0, 0};
#endif
}

KERNEL_INLINE RegFloat
lanes_load_halves(const UnalignedHalf *halves, int count)
{
    RegHalf narrow = {0};

    if (count >= REGISTER_FLOATS)
        narrow = *(const RegHalf *) halves;
    else
#if defined(ISA_avx512)
        narrow = (RegHalf) _mm256_maskz_loadu_epi16((1u << count) - 1, halves);
#else
        for (int i = 0; i < REGISTER_FLOATS - 1; i++)
            narrow[i] = i < count ? halves[i] : 0;
#endif

#if defined(ISA_avx512)
    return _mm512_cvtph_ps((__m256i) narrow);
#elif defined(ISA_avx2)
    return _mm256_cvtph_ps((__m128i) narrow);
#elif defined(ISA_neon)
        return vcvt_f32_f16((float16x4_t) narrow);
#else
        return (RegFloat){half_to_float(narrow[0]), half_to_float(narrow[1]),
                          half_to_float(narrow[2]), half_to_float(narrow[3])};
#endif
}

KERNEL_INLINE RegHalf
lanes_to_halves(RegFloat lanes)
{
#if defined(ISA_avx512)
    return (RegHalf) _mm512_cvtps_ph(lanes, _MM_FROUND_TO_NEAREST_INT);
#elif defined(ISA_avx2)
    return (RegHalf) _mm256_cvtps_ph(lanes, _MM_FROUND_TO_NEAREST_INT);
#elif defined(ISA_neon)
    return (RegHalf) vcvt_f16_f32(lanes);
#else
    return (RegHalf){half_from_float(lanes[0]), half_from_float(lanes[1]),
                     half_from_float(lanes[2]), half_from_float(lanes[3])};
#endif
}

/* Bit i is set if lane i equals the number. */
KERNEL_INLINE uint32_t
lanes_equal(RegInt32 lanes, int32_t number)
{
#if defined(ISA_avx512)
    return _mm512_cmpeq_epi32_mask((__m512i) lanes, _mm512_set1_epi32(number));
#elif defined(ISA_avx2)
    return _mm256_movemask_ps((__m256) (lanes == number));
#elif defined(ISA_neon)
    return vaddvq_s32((lanes == number) & (RegInt32){1, 2, 4, 8});
#else
    RegInt32 bits = (lanes == number) & (RegInt32){1, 2, 4, 8};

    return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

/* Bit i is set if lane i is not zero. */
KERNEL_INLINE uint64_t
lanes_nonzero(RegFloat lanes)
{
    return lanes_equal((RegInt32) register_abs(lanes), 0) ^ ((1u << REGISTER_FLOATS) - 1);
}

/* Zeroes lane i if bit i is set. */
KERNEL_INLINE RegFloat
lanes_clear(RegFloat lanes, int32_t bits)
{
    static const int32_t each_bit[] = {1,   2,   4,    8,    16,   32,   64,    128,
                                       256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    RegInt32 own_bit;

    memcpy(&own_bit, each_bit, sizeof(own_bit));
    return (RegFloat) ((RegInt32) lanes & ((own_bit & bits) == 0));
}

#endif
