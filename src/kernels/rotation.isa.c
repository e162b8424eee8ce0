#include "kernels/rotation.h"

#include <math.h>

#include "kernels/registers.h"

#define ROUNDS 4
#define SEED_STEP UINT64_C(0x9E3779B97F4A7C15)
#define BLOCK_REGISTERS (ROTATION_BLOCK / REGISTER_FLOATS)

KERNEL_INLINE RegFloat
negate_where(RegFloat lanes, RegInt32 condition)
{
    return (RegFloat) ((RegInt32) lanes ^ (condition & INT32_MIN));
}

static void
flip_signs(float *coordinates, int width, uint64_t *state)
{
    const RegInt32 lane_bits = ((RegInt32){0} + 1) << register_iota();

    for (int start = 0; start < width; start += ROTATION_BLOCK)
    {
        RegFloat *block = (RegFloat *) (coordinates + start);
        uint64_t signs = scramble(*state += SEED_STEP);

        for (int i = 0; i < BLOCK_REGISTERS; i++, signs >>= REGISTER_FLOATS)
            block[i] = negate_where(block[i], (lane_bits & (int32_t) (signs & 0xFFFF)) != 0);
    }
}

/* Replaces each pair by its scaled sum and difference. */
KERNEL_INLINE void
butterflies(RegFloat *low, RegFloat *high, int count, float scale)
{
    for (int i = 0; i < count; i++)
    {
        RegFloat a = low[i];
        RegFloat b = high[i];

        low[i] = (a + b) * scale;
        high[i] = (a - b) * scale;
    }
}

/* Strides ascend, so that the additions are the same whatever the register's width. */
static void
hadamard(float *coordinates, int span)
{
    RegFloat *registers = (RegFloat *) coordinates;
    int count = span / REGISTER_FLOATS;
    float scale = 1 / sqrtf((float) span);

    for (int i = 0; i < count; i++)
    {
        RegFloat lanes = registers[i] * scale;

#pragma GCC unroll 4
        for (int stride = 1; stride < REGISTER_FLOATS; stride *= 2)
            lanes = register_exchange(lanes, stride) +
                    negate_where(lanes, (register_iota() & stride) != 0);
        registers[i] = lanes;
    }
    for (int stride = 1; stride < count; stride *= 2)
        for (int start = 0; start < count; start += 2 * stride)
            butterflies(registers + start, registers + start + stride, stride, 1);
}

static void
rotate_rounds(float *coordinates, int width, uint64_t seed)
{
    int span = 1 << (31 - __builtin_clz((unsigned) width));
    int half = width / 2;

    for (int round = 0; round < ROUNDS; round++)
    {
        flip_signs(coordinates, width, &seed);
        hadamard(coordinates + (round % 2 == 0 ? 0 : width - span), span);

        /* Mixing after every round would undo the last stride of a span that fills the width. */
        if (round % 2 == 1)
            butterflies((RegFloat *) coordinates, (RegFloat *) (coordinates + half),
                        half / REGISTER_FLOATS, 0x1.6A09E6p-1F);
    }
}

const RotationKernels ISA_SYMBOL(rotation_kernels) = {rotate_rounds};
