/* IEEE 754 binary16, one number at a time.  element.h converts whole arrays. */
#ifndef HNSW_KERNELS_HALF_H
#define HNSW_KERNELS_HALF_H

#include <stdint.h>
#include <string.h>

typedef uint16_t Half;

/* For reading a short value in place, since it is not aligned in its tuple. */
typedef float UnalignedFloat __attribute__((aligned(1)));
typedef Half UnalignedHalf __attribute__((aligned(1)));

#define HALF_SIGN 0x8000
#define HALF_INFINITY 0x7C00

/* The least magnitude that rounds to infinity. */
#define HALF_OVERFLOW 65520.0f

static inline uint32_t
float_to_bits(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static inline float
float_from_bits(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

/* The half must be finite. */
static inline float
half_to_float(Half half)
{
    /* Multiplying corrects the exponent's bias, for subnormal halves too. */
    float magnitude = float_from_bits((uint32_t) (half & ~HALF_SIGN) << 13) * 0x1p112f;

    return float_from_bits(float_to_bits(magnitude) | (uint32_t) (half & HALF_SIGN) << 16);
}

/* Rounds to nearest, ties to even.  The magnitude must be below HALF_OVERFLOW. */
static inline Half
half_from_float(float value)
{
    uint32_t sign = float_to_bits(value) >> 16 & HALF_SIGN;
    uint32_t bits = float_to_bits(value) & 0x7FFFFFFF;

    /* Floats near 0.5 are spaced as subnormal halves are, so the addition does the rounding. */
    uint32_t subnormal = float_to_bits(float_from_bits(bits) + 0.5f) - float_to_bits(0.5f);
    uint32_t normal = (bits - (112u << 23) + 0xFFF + (bits >> 13 & 1)) >> 13;

    return (Half) (sign | (bits < float_to_bits(0x1p-14f) ? subnormal : normal));
}

#endif
