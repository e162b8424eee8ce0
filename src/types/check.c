#include "postgres.h"

#include <math.h>

#include "kernels/element.h"
#include "types/check.h"

const char *
kind_name(ValueKind kind)
{
    static const char *const names[] = {"vector", "halfvec", "sparsevec", "bit"};

    return names[kind];
}

void
check_dimensions(ValueKind kind, int64 dimensions, int32 typmod)
{
    if (dimensions < 1)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("a %s needs at least one dimension", kind_name(kind)));
    if (dimensions > kind_max_dimensions(kind))
        ereport(
            ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("a %s is limited to %d dimensions", kind_name(kind), kind_max_dimensions(kind)));
    if (typmod != -1 && dimensions != typmod)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg_plural("value has %d dimension, but type %s(%d) requires %d",
                              "value has %d dimensions, but type %s(%d) requires %d", dimensions,
                              (int) dimensions, kind_name(kind), typmod, typmod));
}

void
report_different_dimensions(ValueKind kind, int a, int b)
{
    ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
            errmsg("cannot combine %s values of %d and %d dimensions", kind_name(kind), a, b));
}

void
check_nonzero_count(int count)
{
    if (count > SPARSE_MAX_NONZERO)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a sparsevec is limited to %d non-zero elements", SPARSE_MAX_NONZERO));
}

void
check_sparse_indices(const Sparse *sparse)
{
    int32 previous = -1;

    for (int i = 0; i < sparse->count; previous = sparse->indices[i++])
    {
        int32 index = sparse->indices[i];

        if (index < 0 || index >= sparse->dimensions)
            ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                    errmsg("sparsevec index is outside the range 1 to %d", sparse->dimensions),
                    errhint("Indices count from 1 in text form, and from 0 in binary form."));
        if (index == previous)
            ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                    errmsg("sparsevec index %d appears more than once", index + 1));
        if (index < previous)
            ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                    errmsg("sparsevec index %d comes after index %d", index + 1, previous + 1));
    }
}

void
check_finite(ValueKind kind, const float *floats, int count)
{
    float largest = ELEMENTS->largest(floats, count);

    if (!isfinite(largest))
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("a %s cannot hold %s", kind_name(kind),
                       isnan(largest) ? "NaN" : "an infinite element"));
}
