#include "postgres.h"

#include "kernels/element.h"
#include "types/check.h"
#include "types/convert.h"

Dense *
dense_allocate(ValueKind kind, int dimensions)
{
    size_t size = offsetof(Dense, elements) + dimensions * dense_element_size(kind);
    Dense *dense = palloc(size);

    SET_VARSIZE(dense, size);
    dense->dimensions = dimensions;
    dense->unused = 0;
    return dense;
}

Sparse *
sparse_allocate(int dimensions, int count)
{
    size_t size = offsetof(Sparse, indices) + count * (sizeof(int32) + sizeof(float));
    Sparse *sparse = palloc(size);

    SET_VARSIZE(sparse, size);
    sparse->dimensions = dimensions;
    sparse->count = count;
    sparse->unused = 0;
    return sparse;
}

ArrayType *
flat_array_allocate(Oid element_type, size_t element_size, int count)
{
    size_t size = ARR_OVERHEAD_NONULLS(1) + count * element_size;
    ArrayType *array = palloc(size);

    SET_VARSIZE(array, size);
    array->ndim = 1;
    array->dataoffset = 0;
    array->elemtype = element_type;
    ARR_DIMS(array)[0] = count;
    ARR_LBOUND(array)[0] = 1;
    return array;
}

void
dense_to_floats(ValueKind kind, const Dense *dense, float *floats)
{
    if (kind == VALUE_HALFVEC)
        ELEMENTS->widen(floats, halfvec_halves(dense), dense->dimensions);
    else
        memcpy(floats, dense->elements, dense->dimensions * sizeof(float));
}

Dense *
dense_from_floats(ValueKind kind, const float *floats, int dimensions)
{
    Dense *dense = dense_allocate(kind, dimensions);

    if (kind == VALUE_VECTOR)
    {
        memcpy(dense->elements, floats, dimensions * sizeof(float));
        return dense;
    }

    float largest = ELEMENTS->largest(floats, dimensions);

    if (largest >= HALF_OVERFLOW)
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("an element of magnitude %g is out of range for type halfvec", largest),
                errdetail("The largest magnitude in a halfvec is 65504."));
    ELEMENTS->narrow(halfvec_halves(dense), floats, dimensions);
    return dense;
}

Sparse *
sparse_from_floats(int dimensions, const int32 *indices, const float *floats, int count)
{
    int nonzero = ELEMENTS->count_nonzero(floats, count);

    check_nonzero_count(nonzero);

    Sparse *sparse = sparse_allocate(dimensions, nonzero);

    ELEMENTS->gather_nonzero(sparse->indices, sparse_values(sparse), floats, count);
    if (indices != NULL)
        for (int i = 0; i < nonzero; i++)
            sparse->indices[i] = indices[sparse->indices[i]];
    return sparse;
}

static Dense *
vector_from_sparse(const Sparse *sparse)
{
    check_dimensions(VALUE_VECTOR, sparse->dimensions, -1);

    Dense *vector = dense_allocate(VALUE_VECTOR, sparse->dimensions);
    SparseElements elements = sparse_elements(sparse);

    memset(vector->elements, 0, sparse->dimensions * sizeof(float));
#pragma GCC unroll 4
    for (int i = 0; i < elements.count; i++)
        vector_floats(vector)[elements.indices[i]] = elements.values[i];
    return vector;
}

Dense *
vector_from(ValueKind kind, Datum datum)
{
    void *value = value_detoast(datum);

    if (kind == VALUE_VECTOR)
        return value;
    if (kind == VALUE_SPARSEVEC)
        return vector_from_sparse(value);

    Dense *vector = dense_allocate(VALUE_VECTOR, value_dimensions(kind, value));

    dense_to_floats(kind, value, vector_floats(vector));
    return vector;
}

Datum
vector_to(ValueKind kind, const Dense *vector)
{
    const float *floats = vector_floats(vector);
    int dimensions = vector->dimensions;

    if (kind == VALUE_VECTOR)
        return PointerGetDatum(vector);
    if (kind == VALUE_SPARSEVEC)
        return PointerGetDatum(sparse_from_floats(dimensions, NULL, floats, dimensions));
    return PointerGetDatum(dense_from_floats(kind, floats, dimensions));
}
