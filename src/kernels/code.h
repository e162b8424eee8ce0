/*
 * Arithmetic between a vector of floats and a code: a vector stored at some precision, whose
 * coordinates are its elements times a scale.
 */
#ifndef HNSW_KERNELS_CODE_H
#define HNSW_KERNELS_CODE_H

#include "kernels/simd.h"

/* Counts are multiples of this. */
#define CODE_BLOCK 16

/* The numbers are stored in index metapages.  An element takes 1 << precision bytes. */
typedef enum Precision
{
    PRECISION_INT8 = 0,
    PRECISION_INT16 = 1,
    PRECISION_FLOAT = 2,
} Precision;

typedef float (*CodeSum)(const float *vector, const void *code, float scale, int count);

typedef struct PrecisionKernels
{
    /* Returns the scale. */
    float (*encode)(const float *vector, int count, void *code);

    /* Writes scale * code. */
    void (*decode)(const void *code, float scale, int count, float *vector);

    /* Writes weight * vector + scale * code. */
    void (*combine)(const float *vector, float weight, const void *code, float scale, int count,
                    float *out);

    CodeSum squared_l2;
    CodeSum product;
    CodeSum l1;
} PrecisionKernels;

typedef struct CodeKernels
{
    PrecisionKernels precisions[PRECISION_FLOAT + 1];

    /* Neither overflows nor underflows, and gives the same bits on every path. */
    double (*squared_norm)(const float *vector, int count);
} CodeKernels;

SIMD_DECLARE(CodeKernels, code_kernels);

/* Bounds the rounding error of a CodeSum, and of an operator's sum, relative to its terms. */
static inline double
sum_error(int count)
{
    return (count / 16.0 + 16) * 0x1p-24;
}

#endif
