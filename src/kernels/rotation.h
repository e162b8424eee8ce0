/*
 * A seeded orthogonal transform that spreads a vector evenly over its coordinates.
 *
 * It is part of the index format: every SIMD path gives the same bits, now and in later versions.
 */
#ifndef HNSW_KERNELS_ROTATION_H
#define HNSW_KERNELS_ROTATION_H

#include <stdint.h>

#include "kernels/simd.h"

/* Widths are multiples of this. */
#define ROTATION_BLOCK 64

/* Bounds the rounding error's length, as a share of the vector's: 4 rounds of 18 roundings. */
#define ROTATION_ERROR 4.5e-6F

typedef struct RotationKernels
{
    void (*rotate)(float *coordinates, int width, uint64_t seed);
} RotationKernels;

SIMD_DECLARE(RotationKernels, rotation_kernels);

static inline void
rotate(float *coordinates, int width, uint64_t seed)
{
    SIMD_CURRENT(rotation_kernels)->rotate(coordinates, width, seed);
}

/* The finaliser of SplitMix64: a bijection whose output bits each depend on every input bit. */
static inline uint64_t
scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

#endif
