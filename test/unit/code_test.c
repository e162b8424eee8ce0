/* The kernels for codes, against double precision. */
#include "kernels/code.h"

#include "nodes.h"

#define MOST 2048

static float vector[MOST];
static float other[MOST];
static float code[MOST];

static double
element(Precision precision, int position)
{
    if (precision == PRECISION_FLOAT)
        return code[position];
    return precision == PRECISION_INT8 ? ((int8_t *) code)[position] : ((int16_t *) code)[position];
}

static void
check_coding(Precision precision, const PrecisionKernels *kernels, int count, float scale)
{
    const double steps[] = {INT8_MAX, INT16_MAX};
    float decoded[MOST];
    float combined[MOST];
    double largest = 0;

    kernels->decode(code, scale, count, decoded);
    kernels->combine(other, 3, code, -scale, count, combined);
    for (int i = 0; i < count; i++)
    {
        double value = element(precision, i) * scale;
        double allowed = precision == PRECISION_FLOAT ? 0 : 0.51 * scale;

        REQUIRE(fabs(value - vector[i]) <= allowed, "%d of %d", i, count);
        REQUIRE(decoded[i] == (float) value, "%d of %d", i, count);
        REQUIRE(fabs(combined[i] - (3.0 * other[i] - value)) <=
                    0x1p-22 * (3 * fabsf(other[i]) + fabs(value)),
                "%d of %d", i, count);
        largest = fmax(largest, fabs(element(precision, i)));
    }
    REQUIRE(precision == PRECISION_FLOAT || largest == steps[precision], "%g", largest);
}

static void
check_sums(Precision precision, const PrecisionKernels *kernels, int count, float scale)
{
    double squares = 0;
    double products = 0;
    double product_terms = 0;
    double magnitudes = 0;

    for (int i = 0; i < count; i++)
    {
        double value = element(precision, i) * scale;

        squares += (other[i] - value) * (other[i] - value);
        products += other[i] * value;
        product_terms += fabs(other[i] * value);
        magnitudes += fabs(other[i] - value);
    }

    double error = sum_error(count);

    REQUIRE(fabs(kernels->squared_l2(other, code, scale, count) - squares) <= error * squares, "%d",
            count);
    REQUIRE(fabs(kernels->product(other, code, scale, count) - products) <= error * product_terms,
            "%d", count);
    REQUIRE(fabs(kernels->l1(other, code, scale, count) - magnitudes) <= error * magnitudes, "%d",
            count);
}

static void
check_squared_norm(int count, int exponent)
{
    double expected = 0;

    for (int i = 0; i < count; i++)
    {
        vector[i] = ldexpf(draw_float(), exponent);
        expected += (double) vector[i] * vector[i];
    }

    double found = SIMD_CURRENT(code_kernels)->squared_norm(vector, count);

    REQUIRE(found > 0 && fabs(found - expected) <= 1e-13 * expected, "%d at 2^%d", count, exponent);
    REQUIRE(found == code_kernels_portable.squared_norm(vector, count), "%d", count);
}

static void
check_all(void)
{
    for (int count = CODE_BLOCK; count <= MOST; count += count < 256 ? CODE_BLOCK : 7 * CODE_BLOCK)
    {
        check_squared_norm(count, 127);
        check_squared_norm(count, -140);
        for (Precision precision = PRECISION_INT8; precision <= PRECISION_FLOAT; precision++)
        {
            const PrecisionKernels *kernels = &SIMD_CURRENT(code_kernels)->precisions[precision];
            int exponent = (int) (draw_bits() % 80) - 40;

            for (int i = 0; i < MOST; i++)
            {
                vector[i] = ldexpf(draw_float(), exponent);
                other[i] = ldexpf(draw_float(), exponent);
            }

            float scale = kernels->encode(vector, count, code);

            check_coding(precision, kernels, count, scale);
            check_sums(precision, kernels, count, scale);
        }
    }
}

int
main(void)
{
    return on_every_path(check_all);
}
