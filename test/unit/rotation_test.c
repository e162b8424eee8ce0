/* The rotation: near a double-precision one, orthogonal, even, and the same bits for ever. */
#include "kernels/rotation.h"

#include "nodes.h"

#define SEED UINT64_C(0x686E737720763031)

/* Indexes on disk depend on these.  A change is a new format version. */
static const struct
{
    int width;
    uint64_t digest;
} golden[] = {
    {64, UINT64_C(0x146708DF8762CFB3)},    {192, UINT64_C(0xF50AF16F7509A97E)},
    {384, UINT64_C(0xEBC780393D02D0AF)},   {768, UINT64_C(0x98481BC7FB0085DD)},
    {1024, UINT64_C(0xF4F2D9EBE8F4B2E4)},  {1984, UINT64_C(0x48468250BE9FEA3A)},
    {16000, UINT64_C(0xCF094B4C7C8DC9B3)},
};

static float a[MOST_DIMENSIONS];
static float b[MOST_DIMENSIONS];
static double exact[MOST_DIMENSIONS];

static void
mix_pairs(double *vector, int count, int stride)
{
    for (int i = 0; i < count; i++)
    {
        if (i / stride % 2 == 1)
            continue;

        double low = vector[i];

        vector[i] = (low + vector[i + stride]) * M_SQRT1_2;
        vector[i + stride] = (low - vector[i + stride]) * M_SQRT1_2;
    }
}

static void
rotate_exactly(double *vector, int width)
{
    uint64_t state = SEED;
    int span = 1 << ilogb(width);

    for (int round = 0; round < 4; round++)
    {
        for (int i = 0; i < width; i++)
        {
            state += i % 64 == 0 ? UINT64_C(0x9E3779B97F4A7C15) : 0;
            vector[i] *= scramble(state) >> i % 64 & 1 ? -1 : 1;
        }
        for (int stride = 1; stride < span; stride *= 2)
            mix_pairs(vector + round % 2 * (width - span), span, stride);
        if (round % 2 == 1)
            mix_pairs(vector, width, width / 2);
    }
}

static double
product(const float *x, const float *y, int width)
{
    double sum = 0;

    for (int i = 0; i < width; i++)
        sum += (double) x[i] * y[i];
    return sum;
}

static void
check_random(int width, uint64_t digest)
{
    double error = 0;

    for (int i = 0; i < width; i++)
    {
        exact[i] = a[i] = draw_float();
        b[i] = draw_float() + a[i];
    }

    double norm = sqrt(product(a, a, width));
    double before = product(a, b, width);

    rotate(a, width, SEED);
    rotate(b, width, SEED);
    rotate_exactly(exact, width);
    for (int i = 0; i < width; i++)
        error += (a[i] - exact[i]) * (a[i] - exact[i]);
    REQUIRE(sqrt(error) <= ROTATION_ERROR * norm, "width %d", width);
    REQUIRE(fabs(product(a, b, width) - before) <= 4 * ROTATION_ERROR * before, "width %d", width);

    uint64_t found = digest_bytes(0, a, width * sizeof(float));

    REQUIRE(found == digest, "width %d gives 0x%016llX", width, (unsigned long long) found);
}

static void
rotate_axis(float *vector, int width, int axis)
{
    memset(vector, 0, width * sizeof(float));
    vector[axis] = 1;
    rotate(vector, width, SEED);
}

/* Sketches and 8-bit codes count on no coordinate, and neither half, standing out. */
static void
check_axes(int width)
{
    rotate_axis(b, width, width - 1);
    for (int axis = 0; axis < width - 1; axis += 1 + width / 40)
    {
        rotate_axis(a, width, axis);
        REQUIRE(fabs(product(a, a, width) - 1) <= 2 * ROTATION_ERROR, "%d of %d", axis, width);
        REQUIRE(fabs(product(a, b, width)) <= 2 * ROTATION_ERROR, "%d of %d", axis, width);
        REQUIRE(fabs(product(a, a, width / 2) - 0.5) < 0.35, "%d of %d", axis, width);
        for (int i = 0; i < width; i++)
            REQUIRE(fabsf(a[i]) * sqrt(width) < 6, "%d of %d", axis, width);
    }
}

static void
check_all(void)
{
    for (int i = 0; i < COUNT(golden); i++)
    {
        check_random(golden[i].width, golden[i].digest);
        check_axes(golden[i].width);
    }
}

int
main(void)
{
    return on_every_path(check_all);
}
