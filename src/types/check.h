/* The rules that every value obeys.  Each check raises an error. */
#ifndef HNSW_TYPES_CHECK_H
#define HNSW_TYPES_CHECK_H

#include "types/value.h"

extern const char *kind_name(ValueKind kind);

static inline int
kind_max_dimensions(ValueKind kind)
{
    return kind == VALUE_SPARSEVEC ? SPARSE_MAX_DIMENSIONS : DENSE_MAX_DIMENSIONS;
}

/* A typmod of -1 allows any number of dimensions that the type does. */
extern void check_dimensions(ValueKind kind, int64 dimensions, int32 typmod);
extern void check_nonzero_count(int count);
extern void check_sparse_indices(const Sparse *sparse);
extern void check_finite(ValueKind kind, const float *floats, int count);

extern void report_different_dimensions(ValueKind kind, int a, int b);

static inline void
check_same_dimensions(ValueKind kind, int a, int b)
{
    if (unlikely(a != b))
        report_different_dimensions(kind, a, b);
}

#endif
