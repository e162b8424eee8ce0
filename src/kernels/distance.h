/*
 * The exact distances: what the SQL operators return.
 *
 * Terms are summed as floats in DISTANCE_LANES lanes and a fixed order, without fused
 * multiply-add, so every SIMD path gives the same bits, as does swapping the operands.  Short of
 * overflow and underflow, a sum is off by at most (dimensions / 32 + 10) * 2^-24 times the sum of
 * its terms' magnitudes.  For sparse vectors the factor is (non-zeros of both + 10) * 2^-24.
 */
#ifndef HNSW_KERNELS_DISTANCE_H
#define HNSW_KERNELS_DISTANCE_H

#include <math.h>
#include <stddef.h>

#include "kernels/half.h"
#include "kernels/metric.h"
#include "kernels/simd.h"

#define DISTANCE_LANES 32

/* The metrics up to METRIC_L1 apply to numbers, and the rest to bits. */
#define NUMERIC_METRIC_COUNT (METRIC_L1 + 1)

typedef struct DistanceSums
{
    float terms;     /* of (a - b)^2 for L2, of |a - b| for L1, and otherwise of a * b */
    float a_squares; /* for cosine only */
    float b_squares;
} DistanceSums;

/* The non-zero elements of a sparse vector, by ascending index. */
typedef struct SparseElements
{
    int count;
    const int32_t *indices;
    const float *values;
} SparseElements;

typedef DistanceSums (*DenseSumKernel)(const void *a, const void *b, int dimensions);

typedef struct DistanceKernels
{
    DenseSumKernel float_sums[NUMERIC_METRIC_COUNT];
    DenseSumKernel half_sums[NUMERIC_METRIC_COUNT];
    DistanceSums (*sparse_sums)(Metric metric, const SparseElements *a, const SparseElements *b);
    double (*hamming)(const uint8_t *a, const uint8_t *b, size_t bytes);
    double (*jaccard)(const uint8_t *a, const uint8_t *b, size_t bytes);
} DistanceKernels;

SIMD_DECLARE(DistanceKernels, distance_kernels);

/* Keeps a cosine that rounding has pushed past 1 or -1 in range.  NaN stays NaN. */
static inline double
clamp_cosine(double cosine)
{
    return cosine > 1 ? 1 : cosine < -1 ? -1 : cosine;
}

static inline double
distance_from_sums(Metric metric, DistanceSums sums)
{
    switch (metric)
    {
        case METRIC_L2:
            return sqrt(sums.terms);
        case METRIC_IP:
            return -sums.terms;
        case METRIC_COSINE:
            return 1 - clamp_cosine(sums.terms / sqrt((double) sums.a_squares * sums.b_squares));
        default:
            return sums.terms;
    }
}

/* The elements need not be aligned. */
static inline DistanceSums
float_sums(Metric metric, const void *a, const void *b, int dimensions)
{
    return SIMD_CURRENT(distance_kernels)->float_sums[metric](a, b, dimensions);
}

static inline DistanceSums
half_sums(Metric metric, const void *a, const void *b, int dimensions)
{
    return SIMD_CURRENT(distance_kernels)->half_sums[metric](a, b, dimensions);
}

static inline DistanceSums
sparse_sums(Metric metric, SparseElements a, SparseElements b)
{
    return SIMD_CURRENT(distance_kernels)->sparse_sums(metric, &a, &b);
}

static inline double
distance_floats(Metric metric, const float *a, const float *b, int dimensions)
{
    return distance_from_sums(metric, float_sums(metric, a, b, dimensions));
}

static inline double
distance_halves(Metric metric, const Half *a, const Half *b, int dimensions)
{
    return distance_from_sums(metric, half_sums(metric, a, b, dimensions));
}

static inline double
distance_sparse(Metric metric, SparseElements a, SparseElements b)
{
    return distance_from_sums(metric, sparse_sums(metric, a, b));
}

/* METRIC_HAMMING or METRIC_JACCARD.  Unused bits of the last byte must be zero. */
static inline double
distance_bits(Metric metric, const uint8_t *a, const uint8_t *b, size_t bytes)
{
    const DistanceKernels *kernels = SIMD_CURRENT(distance_kernels);

    return (metric == METRIC_HAMMING ? kernels->hamming : kernels->jaccard)(a, b, bytes);
}

#endif
