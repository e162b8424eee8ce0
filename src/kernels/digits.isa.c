/* The shortest digits of floats.  There are no branches, so that the compiler vectorises it all. */
#include "kernels/digits.h"

/* Far more than the error of a scaled float, which is below 2^28 and good to 52 bits. */
#define DOUBT 1e-6f

static inline int32_t
biased_exponent(float value)
{
    return (int32_t) (float_to_bits(value) >> 23 & 0xFF);
}

/* The power of ten that puts neighbouring floats from 1 to under 10 apart.  1233/4096 is log10 2.
 */
static inline int32_t
scaling_power(float value)
{
    return -((biased_exponent(value) - 150) * 1233 >> 12);
}

/*
 * The scaled float as the integer with the most trailing zeros that still reads back, or 0 to
 * decline.  The nearest integer always reads back, and at most one multiple of ten does.
 */
static inline int32_t
shortest_integer(float value, double scale)
{
    double scaled = fabsf(value) * scale;
    double reach = float_from_bits((uint32_t) (biased_exponent(value) - 24) << 23) * scale;
    int32_t unit = (int32_t) (scaled + 0.5);
    int32_t ten = (int32_t) (scaled * 0.1 + 0.5) * 10;
    float excess = (float) (fabs(ten - scaled) - reach);
    float tie = (float) (0.5 - fabs(unit - scaled));
    int32_t sure = fabsf(excess) > DOUBT;

    sure &= tie > DOUBT;
    sure &= biased_exponent(value) > 24;    /* or reach would be subnormal */
    sure &= float_to_bits(value) << 9 != 0; /* a power of two has unevenly spaced neighbours */
    return (unit + ((ten - unit) & -(excess < 0))) & -sure;
}

/* The four digit values of a number below 10,000. */
static inline uint32_t
split_four(uint32_t number)
{
    uint32_t hundreds = number * 10486 >> 20;
    uint32_t pairs = hundreds | (number - hundreds * 100) << 16;
    uint32_t tens = (pairs * 103 >> 10) & 0x000F000F;

    return tens | (pairs - tens * 10) << 8;
}

/* How many of four digit values are left without the trailing zeros. */
static inline int32_t
count_significant(uint32_t four)
{
    return (four > 0) + (four > 0xFF) + (four > 0xFFFF) + (four > 0xFFFFFF);
}

static void
shortest(Digits *restrict digits, const float *restrict floats, int count)
{
    double scales[DIGITS_BATCH];
    uint32_t numbers[DIGITS_BATCH];

    for (int i = 0; i < count; i++)
        scales[i] = power_of_ten(scaling_power(floats[i]));
    for (int i = 0; i < count; i++)
        numbers[i] = shortest_integer(floats[i], scales[i]);
    for (int i = 0; i < count; i++)
    {
        uint32_t bits = float_to_bits(floats[i]);
        int32_t under_nine = numbers[i] < 100000000;
        int32_t under_eight = numbers[i] < 10000000;
        uint32_t nine = numbers[i] * (1 + (9 & -under_nine) + (90 & -under_eight));
        uint32_t upper = split_four(nine / 10000 % 10000);
        uint32_t lower = split_four(nine % 10000);
        int32_t known = (nine != 0) | (bits << 1 == 0);

        digits->length[i] = known + count_significant(lower) +
                            count_significant(upper | (uint32_t) (lower != 0) << 24);
        digits->power[i] = (8 - under_nine - under_eight - scaling_power(floats[i])) & -(nine != 0);
        digits->negative[i] = bits >> 31;
        digits->first[i] = '0' + nine / 100000000;
        digits->upper[i] = upper;
        digits->lower[i] = lower;
    }
}

const DigitsKernels ISA_SYMBOL(digits_kernels) = {.shortest = shortest};
