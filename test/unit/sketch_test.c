/* The kernels for sketches, against plain loops. */
#include "kernels/sketch.h"

#include "nodes.h"

#define MOST_BYTES 1280
#define MOST_SKETCHES 37
#define GAP 10

static float vector[8 * MOST_BYTES];
static int8_t weights[8 * MOST_BYTES + SKETCH_OVERREAD];
static uint8_t sketches[MOST_SKETCHES * (MOST_BYTES + GAP) + SKETCH_OVERREAD];

static bool
has_sign(const uint8_t *sketch, int bytes, int coordinate)
{
    return sketch[coordinate % bytes] >> (coordinate / bytes) & 1;
}

static void
check_make_and_weigh(const SketchKernels *kernels, int bytes)
{
    double magnitudes = 0;

    for (int i = 0; i < 8 * bytes; i++)
    {
        vector[i] = i % 9 == 0 ? 0 : draw_normal();
        magnitudes += fabsf(vector[i]);
    }
    sketches[bytes] = 0x5A;
    REQUIRE(fabs(kernels->make(vector, bytes, sketches) - magnitudes) < 1e-5 * magnitudes, "%d",
            bytes);
    REQUIRE(sketches[bytes] == 0x5A, "%d", bytes);
    kernels->weigh(vector, 8, 8 * bytes, weights);
    for (int i = 0; i < 8 * bytes; i++)
    {
        double clipped = fmin(fmax(8.0 * vector[i], -SKETCH_MAX_WEIGHT), SKETCH_MAX_WEIGHT);

        REQUIRE(has_sign(sketches, bytes, i) == (vector[i] > 0), "%d of %d", i, bytes);
        REQUIRE(fabs(weights[i] - clipped) <= 0.5, "%d of %d", i, bytes);
    }
}

/* With `extreme`, the first sketch's sum is as far from zero as it can be. */
static void
check_sums(const SketchKernels *kernels, int bytes, int count, int extreme)
{
    int stride = bytes + GAP;
    int32_t sums[MAX_DEGREE];

    for (int i = 0; i < 8 * bytes + SKETCH_OVERREAD; i++)
        weights[i] = (int8_t) (extreme ? extreme : (int) (draw_bits() % 31) - SKETCH_MAX_WEIGHT);
    for (int i = 0; i < count * stride + SKETCH_OVERREAD; i++)
        sketches[i] = extreme && i < bytes ? 0xFF : (uint8_t) draw_bits();
    kernels->sums(weights, sketches, bytes, stride, count, sums);
    for (int sketch = 0; sketch < count; sketch++)
    {
        int expected = 0;

        for (int i = 0; i < 8 * bytes; i++)
            expected += has_sign(sketches + sketch * stride, bytes, i) ? weights[i] : -weights[i];
        REQUIRE(sums[sketch] == expected, "sketch %d of %d bytes", sketch, bytes);
    }
}

static void
check_smallest(const SketchKernels *kernels, int count)
{
    int32_t keys[MAX_DEGREE + KEY_BLOCK];

    for (int place = 0; place < count; place++)
    {
        for (int i = 0; i < count; i++)
            keys[i] = (int32_t) draw_bits() / 2;
        keys[place] = INT32_MIN + place;
        REQUIRE(kernels->smallest(keys, count) == keys[place], "%d of %d", place, count);
    }
}

static void
check_all(void)
{
    const SketchKernels *kernels = SIMD_CURRENT(sketch_kernels);

    for (int bytes = SKETCH_MIN_BYTES; bytes <= MOST_BYTES; bytes += bytes < 128 ? 2 : 96)
    {
        check_make_and_weigh(kernels, bytes);
        check_sums(kernels, bytes, 1 + (int) (draw_bits() % MOST_SKETCHES), 0);
        check_sums(kernels, bytes, 5, SKETCH_MAX_WEIGHT);
        check_sums(kernels, bytes, 5, -SKETCH_MAX_WEIGHT);
    }
    for (int count = KEY_BLOCK; count < MAX_DEGREE + KEY_BLOCK; count += KEY_BLOCK)
        check_smallest(kernels, count);
}

int
main(void)
{
    return on_every_path(check_all);
}
