/* Plain loops, written so that the compiler vectorises them. */
#include "kernels/element.h"

#include <math.h>

#include "kernels/lanes.h"

#define NORM_LANES 16
#define IS_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)

static void
widen(float *out, const Half *halves, int count)
{
    int i = 0;

    for (; i + REGISTER_FLOATS <= count; i += REGISTER_FLOATS)
        *(RegFloat *) (out + i) = lanes_load_halves(halves + i, REGISTER_FLOATS);
    for (; i < count; i++)
        out[i] = half_to_float(halves[i]);
}

static void
narrow(Half *out, const float *floats, int count)
{
    int i = 0;

    for (; i + REGISTER_FLOATS <= count; i += REGISTER_FLOATS)
        *(RegHalf *) (out + i) = lanes_to_halves(lanes_load(floats + i, REGISTER_FLOATS));
    for (; i < count; i++)
        out[i] = half_from_float(floats[i]);
}

static void
round_doubles(float *out, const double *doubles, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = (float) doubles[i];
}

static void
round_integers(float *out, const int32_t *integers, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = (float) integers[i];
}

#define DEFINE_SWAP(width)                                                                         \
    static void swap_##width(void *restrict out, const void *restrict in, int count)               \
    {                                                                                              \
        uint##width##_t word;                                                                      \
                                                                                                   \
        for (size_t i = 0; i < (size_t) count; i++)                                                \
        {                                                                                          \
            memcpy(&word, (const char *) in + i * sizeof(word), sizeof(word));                     \
            word = IS_LITTLE_ENDIAN ? __builtin_bswap##width(word) : word;                         \
            memcpy((char *) out + i * sizeof(word), &word, sizeof(word));                          \
        }                                                                                          \
    }

DEFINE_SWAP(16)
DEFINE_SWAP(32)

/* As integers, magnitudes keep their order and NaN comes after infinity. */
static float
largest(const float *floats, int count)
{
    int32_t most = 0;

    for (int i = 0; i < count; i++)
    {
        int32_t magnitude = (int32_t) (float_to_bits(floats[i]) & INT32_MAX);

        most = magnitude > most ? magnitude : most;
    }
    return float_from_bits(most);
}

static Half
largest_half(const Half *halves, int count)
{
    int16_t most = 0;

    for (int i = 0; i < count; i++)
    {
        int16_t magnitude = (int16_t) (halves[i] & INT16_MAX);

        most = magnitude > most ? magnitude : most;
    }
    return most;
}

static int
count_nonzero(const float *floats, int count)
{
    int nonzero = 0;

    for (int i = 0; i < count; i++)
        nonzero += floats[i] != 0;
    return nonzero;
}

static void
gather_nonzero(int32_t *positions, float *values, const float *floats, int count)
{
    for (int start = 0; start < count; start += 64)
    {
        uint64_t found = 0;

        for (int at = 0; at < 64 && start + at < count; at += REGISTER_FLOATS)
            found |= lanes_nonzero(lanes_load(floats + start + at, count - start - at)) << at;
        for (; found != 0; found &= found - 1)
        {
            int position = start + __builtin_ctzll(found);

            *positions++ = position;
            *values++ = floats[position];
        }
    }
}

static double
norm(const UnalignedFloat *floats, int count)
{
    double sums[NORM_LANES] = {0};
    double rest = 0;

    for (; count >= NORM_LANES; count -= NORM_LANES, floats += NORM_LANES)
#pragma GCC unroll 2
        for (int lane = 0; lane < NORM_LANES; lane++)
            sums[lane] += (double) floats[lane] * floats[lane];
    for (int i = 0; i < count; i++)
        rest += (double) floats[i] * floats[i];
    for (int lane = 0; lane < 4; lane++)
        rest += (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]);
    return sqrt(rest);
}

#define DEFINE_ARITHMETIC(name, sign)                                                              \
    static void name(float *out, const float *a, const float *b, int count)                        \
    {                                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            out[i] = a[i] sign b[i];                                                               \
    }

DEFINE_ARITHMETIC(add, +)
DEFINE_ARITHMETIC(subtract, -)
DEFINE_ARITHMETIC(multiply, *)

static void
divide(float *out, const float *floats, double divisor, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = (float) (floats[i] / divisor);
}

static bool
product_vanishes(const float *a, const float *b, float limit, int count)
{
    int vanishes = 0;

    for (int i = 0; i < count; i++)
        vanishes |= (fabsf(a[i] * b[i]) <= limit) & (a[i] != 0) & (b[i] != 0);
    return vanishes;
}

static bool
accumulate(double *sums, const float *floats, int count)
{
    int64_t infinite = 0;

    for (int i = 0; i < count; i++)
    {
        sums[i] += floats[i];
        infinite |= fabs(sums[i]) == INFINITY;
    }
    return !infinite;
}

/* RegFloat from the count on give zero bits. */
KERNEL_INLINE uint8_t
positive_byte(const float *floats, int count)
{
#if REGISTER_FLOATS >= 8
    if (count >= 8)
    {
        __m256 reversed = _mm256_permutevar8x32_ps(_mm256_loadu_ps(floats),
                                                   _mm256_set_epi32(0, 1, 2, 3, 4, 5, 6, 7));

        return _mm256_movemask_ps(_mm256_cmp_ps(reversed, _mm256_setzero_ps(), _CMP_GT_OQ));
    }
#endif
    int byte = 0;

    for (int i = 0; i < count; i++)
        byte |= (floats[i] > 0) << (7 - i);
    return byte;
}

static void
positive_bits(uint8_t *out, const float *floats, int count)
{
    for (; count >= 8; count -= 8, floats += 8)
        *out++ = positive_byte(floats, 8);
    if (count > 0)
        *out = positive_byte(floats, count);
}

const ElementKernels ISA_SYMBOL(element_kernels) = {
    .widen = widen,
    .narrow = narrow,
    .round_doubles = round_doubles,
    .round_integers = round_integers,
    .swap_16 = swap_16,
    .swap_32 = swap_32,
    .largest = largest,
    .largest_half = largest_half,
    .count_nonzero = count_nonzero,
    .gather_nonzero = gather_nonzero,
    .norm = norm,
    .add = add,
    .subtract = subtract,
    .multiply = multiply,
    .divide = divide,
    .product_vanishes = product_vanishes,
    .accumulate = accumulate,
    .positive_bits = positive_bits,
};
