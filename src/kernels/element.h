/* Element-by-element work on arrays.  Every SIMD path gives the same bits. */
#ifndef HNSW_KERNELS_ELEMENT_H
#define HNSW_KERNELS_ELEMENT_H

#include "kernels/half.h"
#include "kernels/simd.h"

typedef struct ElementKernels
{
    /* The halves must be finite, and the floats below HALF_OVERFLOW. */
    void (*widen)(float *out, const Half *halves, int count);
    void (*narrow)(Half *out, const float *floats, int count);
    void (*round_doubles)(float *out, const double *doubles, int count);
    void (*round_integers)(float *out, const int32_t *integers, int count);

    /* Between this machine's byte order and big-endian, either way.  Alignment does not matter. */
    void (*swap_16)(void *out, const void *in, int count);
    void (*swap_32)(void *out, const void *in, int count);

    /* The largest magnitude, or NaN if there is one. */
    float (*largest)(const float *floats, int count);
    Half (*largest_half)(const Half *halves, int count);
    int (*count_nonzero)(const float *floats, int count);
    void (*gather_nonzero)(int32_t *positions, float *values, const float *floats, int count);
    double (*norm)(const UnalignedFloat *floats, int count);

    void (*add)(float *out, const float *a, const float *b, int count);
    void (*subtract)(float *out, const float *a, const float *b, int count);
    void (*multiply)(float *out, const float *a, const float *b, int count);
    void (*divide)(float *out, const float *floats, double divisor, int count);

    /* Whether two non-zero factors have a product of this magnitude or less. */
    bool (*product_vanishes)(const float *a, const float *b, float limit, int count);

    /* Returns false if a sum is infinite. */
    bool (*accumulate)(double *sums, const float *floats, int count);

    /* One bit for each element above zero, from the top bit of the first byte on. */
    void (*positive_bits)(uint8_t *out, const float *floats, int count);
} ElementKernels;

SIMD_DECLARE(ElementKernels, element_kernels);

#define ELEMENTS SIMD_CURRENT(element_kernels)

#endif
