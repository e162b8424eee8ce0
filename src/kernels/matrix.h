/*
 * Squared L2 distances between many vectors at once, from products of bytes.
 *
 * Callers first subtract a centre that lies among the vectors, so that the rounding is small beside
 * the distances that matter.  Distances come as keys: the bits of a non-negative float.
 */
#ifndef HNSW_KERNELS_MATRIX_H
#define HNSW_KERNELS_MATRIX_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/simd.h"

/* With one side made unsigned, two products of this size still add up within 16 bits. */
#define MATRIX_MAX_ELEMENT 63

/* Rows are measured this many at a time. */
#define MATRIX_ROWS 4

/* The room for a row's elements, and for a matrix's columns, is a multiple of this. */
#define MATRIX_BLOCK 64

/* A vector that is about unit * elements.  Past its width the elements must be zero. */
typedef struct Rounded
{
    int8_t *elements;
    float unit;
    float squared_length; /* before rounding */
    int32_t sum;          /* of the elements */
} Rounded;

/* Rounded vectors as columns, interleaved so that one register holds a part of several. */
typedef struct Matrix
{
    int width; /* a multiple of 16 */
    int8_t *elements;
    float *units;
    float *squared_lengths;
} Matrix;

typedef struct MatrixKernels
{
    void (*round)(const float *vector, int width, Rounded *rounded);
    void (*set_column)(Matrix *matrix, int column, const Rounded *rounded);

    /* From MATRIX_ROWS rows to the first columns.  Writes matrix_room(columns) keys for each. */
    void (*to_columns)(const Matrix *matrix, int columns, const Rounded *rows, int32_t *keys);

    void (*to_others)(const Rounded *from, const Rounded *const *others, int count, int width,
                      float *distances);
} MatrixKernels;

SIMD_DECLARE(MatrixKernels, matrix_kernels);

static inline size_t
matrix_room(int count)
{
    return ((size_t) count + MATRIX_BLOCK - 1) / MATRIX_BLOCK * MATRIX_BLOCK;
}

static inline float
distance_of_key(int32_t key)
{
    float distance;

    memcpy(&distance, &key, sizeof(distance));
    return distance;
}

#endif
