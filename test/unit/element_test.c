/* The element kernels against their definitions, at every length around the register widths. */
#include <math.h>

#include "kernels/element.h"

#include "every_path.h"

#define MOST 150

static void
check_every_half(void)
{
    for (int bits = 0; bits < HALF_INFINITY; bits++)
    {
        int exponent = bits >> 10;
        float exact =
            ldexpf((float) (bits % 1024 + (exponent ? 1024 : 0)), exponent ? exponent - 25 : -24);
        float tie = exact + ldexpf(1, exponent ? exponent - 26 : -25);
        Half next = bits + 1 < HALF_INFINITY ? bits + 1 : bits;

        /* Long enough for both the vector loop and its remainder. */
        float floats[20], back[20];
        Half expected[20], halves[20];

        for (int i = 0; i < 20; i += 4)
        {
            float above = next == bits ? exact : nextafterf(tie, INFINITY);

            memcpy(floats + i,
                   (float[]){-exact, nextafterf(tie, 0), next == bits ? exact : tie, above},
                   4 * sizeof(float));
            memcpy(expected + i, (Half[]){bits | HALF_SIGN, bits, bits % 2 ? next : bits, next},
                   4 * sizeof(Half));
        }
        ELEMENTS->narrow(halves, floats, 20);
        ELEMENTS->widen(back, halves, 20);
        REQUIRE(memcmp(halves, expected, sizeof(halves)) == 0, "half %x", bits);
        REQUIRE(back[0] == -exact && back[17] == exact, "half %x", bits);
        REQUIRE(ELEMENTS->largest_half(halves, 20) == next, "half %x", bits);
    }
}

static void
check_arithmetic(const float *a, const float *b, int count)
{
    float out[4][MOST];
    double sums[MOST];

    for (int i = 0; i < count; i++)
        sums[i] = b[i];
    ELEMENTS->add(out[0], a, b, count);
    ELEMENTS->subtract(out[1], a, b, count);
    ELEMENTS->multiply(out[2], a, b, count);
    ELEMENTS->divide(out[3], a, 0.3, count);
    REQUIRE(ELEMENTS->accumulate(sums, a, count), "%d", count);
    for (int i = 0; i < count; i++)
        REQUIRE(out[0][i] == a[i] + b[i] && out[1][i] == a[i] - b[i] && out[2][i] == a[i] * b[i] &&
                    out[3][i] == (float) (a[i] / 0.3) && sums[i] == (double) a[i] + b[i],
                "%d of %d", i, count);

    ELEMENTS->round_doubles(out[1], sums, count);
    REQUIRE(memcmp(out[0], out[1], count * sizeof(float)) == 0, "%d", count);
    sums[count - 1] = -INFINITY;
    REQUIRE(!ELEMENTS->accumulate(sums, a, count), "%d", count);
}

static void
check_summaries(const float *floats, int count)
{
    int32_t positions[MOST];
    float values[MOST];
    uint8_t bits[MOST];
    double squares = 0;
    float largest = 0;
    int nonzero = 0;

    ELEMENTS->gather_nonzero(positions, values, floats, count);
    ELEMENTS->positive_bits(bits, floats, count);
    for (int i = 0; i < count; i++)
    {
        squares += (double) floats[i] * floats[i];
        largest = fmaxf(largest, fabsf(floats[i]));
        if (floats[i] != 0)
            REQUIRE(positions[nonzero] == i && values[nonzero++] == floats[i], "%d", count);
    }
    for (int i = 0; i < (count + 7) / 8 * 8; i++)
        REQUIRE((bits[i / 8] >> (7 - i % 8) & 1) == (i < count && floats[i] > 0), "%d", count);
    REQUIRE(ELEMENTS->count_nonzero(floats, count) == nonzero, "%d", count);
    REQUIRE(ELEMENTS->largest(floats, count) == largest, "%d", count);
    REQUIRE(fabs(ELEMENTS->norm(floats, count) - sqrt(squares)) < 1e-13, "%d", count);
    REQUIRE(!ELEMENTS->product_vanishes(floats, floats, 0, count), "%d", count);
    REQUIRE(ELEMENTS->product_vanishes(floats, floats, 1, count) == (nonzero > 0), "%d", count);
}

static void
check_integers(int count)
{
    uint8_t bytes[4 * MOST + 1];
    const uint8_t *unaligned = bytes + 1;
    uint16_t shorts[MOST];
    int32_t words[MOST];
    float floats[MOST];

    for (size_t i = 0; i < sizeof(bytes); i++)
        bytes[i] = draw_bits();
    ELEMENTS->swap_16(shorts, unaligned, count);
    ELEMENTS->swap_32(words, unaligned, count);
    ELEMENTS->round_integers(floats, words, count);
    for (size_t i = 0; i < (size_t) count; i++)
    {
        uint32_t word = 0;

        for (int byte = 0; byte < 4; byte++)
            word = word << 8 | unaligned[4 * i + byte];
        REQUIRE(shorts[i] == (unaligned[2 * i] << 8 | unaligned[2 * i + 1]), "%d", count);
        REQUIRE(words[i] == (int32_t) word && floats[i] == (float) words[i], "%d", count);
    }
}

static void
checks(void)
{
    float a[MOST], b[MOST];

    check_every_half();
    for (int count = 1; count <= MOST; count++)
    {
        for (int i = 0; i < MOST; i++)
        {
            a[i] = draw_float() * (float) (draw_bits() % 3 != 0);
            b[i] = draw_float();
        }
        check_arithmetic(a, b, count);
        check_summaries(a, count);
        check_integers(count);
        a[draw_bits() % count] = NAN;
        REQUIRE(isnan(ELEMENTS->largest(a, count)), "%d", count);
    }
}

int
main(void)
{
    return on_every_path(checks);
}
