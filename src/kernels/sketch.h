/*
 * Sketches: the signs of a vector's first coordinates.
 *
 * In a sketch of n bytes, bit j of byte i is set when coordinate j * n + i is positive.  One bit
 * of every byte then lines up with a run of weights, so no instruction set has to spread bits.
 */
#ifndef HNSW_KERNELS_SKETCH_H
#define HNSW_KERNELS_SKETCH_H

#include <stdint.h>

#include "kernels/simd.h"

/* Eight weights of this size add up within a byte. */
#define SKETCH_MAX_WEIGHT 15

/* The kernels read, and ignore, up to this many bytes past a sketch or its weights. */
#define SKETCH_OVERREAD 56

#define SKETCH_MIN_BYTES 8

/* Runs of keys are multiples of this. */
#define KEY_BLOCK 16

typedef struct SketchKernels
{
    /* Returns the sum of the magnitudes of the 8 * bytes coordinates.  bytes is even. */
    float (*make)(const float *vector, int bytes, uint8_t *sketch);

    /* Rounds gain * vector, clipped to SKETCH_MAX_WEIGHT. */
    void (*weigh)(const float *vector, float gain, int count, int8_t *weights);

    /* For each sketch, the sum of the weights with the sketch's signs. */
    void (*sums)(const int8_t *weights, const uint8_t *sketches, int bytes, int stride, int count,
                 int32_t *sums);

    /* Picks the best of one node's estimates. */
    int32_t (*smallest)(const int32_t *keys, int count);
} SketchKernels;

SIMD_DECLARE(SketchKernels, sketch_kernels);

#endif
