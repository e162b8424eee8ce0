/* Arithmetic, norms and quantization. */
#include "postgres.h"

#include "utils/float.h"
#include "utils/varbit.h"

#include "kernels/element.h"
#include "types/check.h"
#include "types/function.h"

/* The largest magnitude that rounds to zero as a half. */
#define HALF_UNDERFLOW 0x1p-25f

typedef void (*Operation)(float *out, const float *a, const float *b, int count);

static Datum
elementwise(ValueKind kind, FunctionCallInfo fcinfo, Operation operation)
{
    Dense *a = vector_from(kind, PG_GETARG_DATUM(0));
    const Dense *b = vector_from(kind, PG_GETARG_DATUM(1));
    int dimensions = a->dimensions;

    check_same_dimensions(kind, dimensions, b->dimensions);
    if (operation == ELEMENTS->multiply &&
        ELEMENTS->product_vanishes(vector_floats(a), vector_floats(b),
                                   kind == VALUE_HALFVEC ? HALF_UNDERFLOW : 0, dimensions))
        float_underflow_error();

    /* A private copy can be overwritten, and so can the running total of sum(). */
    bool reusable = PointerGetDatum(a) != PG_GETARG_DATUM(0) || AggCheckCallContext(fcinfo, NULL);
    Dense *result = reusable ? a : dense_allocate(VALUE_VECTOR, dimensions);

    operation(vector_floats(result), vector_floats(a), vector_floats(b), dimensions);
    if (kind == VALUE_VECTOR && isinf(ELEMENTS->largest(vector_floats(result), dimensions)))
        float_overflow_error();
    return vector_to(kind, result);
}

static Datum
dense_norm(ValueKind kind, FunctionCallInfo fcinfo)
{
    void *value = kind == VALUE_VECTOR ? value_detoast_packed(PG_GETARG_DATUM(0))
                                       : vector_from(kind, PG_GETARG_DATUM(0));
    DenseView vector = dense_view(VARDATA_ANY(value));

    PG_RETURN_FLOAT8(ELEMENTS->norm((const UnalignedFloat *) vector.elements, vector.dimensions));
}

static Datum
sparse_norm(FunctionCallInfo fcinfo)
{
    const Sparse *sparse = PG_GETARG_SPARSE(0);

    PG_RETURN_FLOAT8(ELEMENTS->norm(sparse_values(sparse), sparse->count));
}

static void
normalize(float *out, const float *floats, int count)
{
    double norm = ELEMENTS->norm(floats, count);

    if (norm > 0)
        ELEMENTS->divide(out, floats, norm, count);
    else
        memset(out, 0, count * sizeof(float));
}

static Datum
dense_normalize(ValueKind kind, FunctionCallInfo fcinfo)
{
    const Dense *vector = vector_from(kind, PG_GETARG_DATUM(0));
    Dense *unit = dense_allocate(VALUE_VECTOR, vector->dimensions);

    normalize(vector_floats(unit), vector_floats(vector), vector->dimensions);
    return vector_to(kind, unit);
}

static Datum
sparse_normalize(FunctionCallInfo fcinfo)
{
    const Sparse *sparse = PG_GETARG_SPARSE(0);
    Sparse *unit = sparse_allocate(sparse->dimensions, sparse->count);
    float *values = sparse_values(unit);

    memcpy(unit->indices, sparse->indices, sparse->count * sizeof(int32));
    normalize(values, sparse_values(sparse), sparse->count);

    /* A tiny element can round to zero, which is never stored. */
    if (ELEMENTS->count_nonzero(values, unit->count) < unit->count)
        unit = sparse_from_floats(unit->dimensions, unit->indices, values, unit->count);
    PG_RETURN_POINTER(unit);
}

static Datum
binary_quantize(ValueKind kind, FunctionCallInfo fcinfo)
{
    const Dense *vector = vector_from(kind, PG_GETARG_DATUM(0));
    VarBit *bits = palloc(VARBITTOTALLEN(vector->dimensions));

    SET_VARSIZE(bits, VARBITTOTALLEN(vector->dimensions));
    VARBITLEN(bits) = vector->dimensions;
    ELEMENTS->positive_bits(VARBITS(bits), vector_floats(vector), vector->dimensions);
    PG_RETURN_VARBIT_P(bits);
}

FOR_DENSE_TYPES(add, elementwise, ELEMENTS->add);
FOR_DENSE_TYPES(sub, elementwise, ELEMENTS->subtract);
FOR_DENSE_TYPES(mul, elementwise, ELEMENTS->multiply);
FOR_DENSE_TYPES(norm, dense_norm);
SQL_FUNCTION(sparsevec_norm, sparse_norm(fcinfo));
FOR_DENSE_TYPES(normalize, dense_normalize);
SQL_FUNCTION(sparsevec_normalize, sparse_normalize(fcinfo));
FOR_DENSE_TYPES(binary_quantize, binary_quantize);
