/* The stored form of each type, and what the index needs to know of it. */
#ifndef HNSW_TYPES_VALUE_H
#define HNSW_TYPES_VALUE_H

#include "fmgr.h"
#include "utils/varbit.h"

#include "kernels/metric.h"

#define DENSE_MAX_DIMENSIONS 16000
#define SPARSE_MAX_DIMENSIONS 1000000000
#define SPARSE_MAX_NONZERO 16000

/* The numbers are stored in index metapages. */
typedef enum ValueKind
{
    VALUE_VECTOR = 0,
    VALUE_HALFVEC = 1,
    VALUE_SPARSEVEC = 2,
    VALUE_BIT = 3,
} ValueKind;

/* vector holds float4 elements and halfvec IEEE float16 ones, all finite. */
typedef struct Dense
{
    int32 vl_len_;
    int16 dimensions;
    int16 unused;
    char elements[FLEXIBLE_ARRAY_MEMBER];
} Dense;

/* The ascending indices, counted from 0, are followed by as many float4 values. */
typedef struct Sparse
{
    int32 vl_len_;
    int32 dimensions;
    int32 count;
    int32 unused;
    int32 indices[FLEXIBLE_ARRAY_MEMBER];
} Sparse;

static inline float *
sparse_values(const Sparse *sparse)
{
    return (float *) (sparse->indices + sparse->count);
}

/* The value must be detoasted. */
static inline int
value_dimensions(ValueKind kind, const void *value)
{
    if (kind == VALUE_BIT)
        return VARBITLEN(value);
    if (kind == VALUE_SPARSEVEC)
        return ((const Sparse *) value)->dimensions;
    return ((const Dense *) value)->dimensions;
}

/* Writes the elements of a vector or halfvec as floats. */
extern void dense_to_floats(ValueKind kind, const Dense *dense, float *floats);

/* Whether this is the C function behind one of our distance operators, and if so which. */
extern bool distance_identify(PGFunction function, ValueKind *kind, Metric *metric);

#endif
