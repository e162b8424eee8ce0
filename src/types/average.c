/* The avg aggregate.  Its state is a float8[]: the number of rows, then a sum for each dimension.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/float.h"

#include "kernels/element.h"
#include "types/check.h"
#include "types/function.h"

typedef struct Average
{
    ArrayType *array;
    int dimensions;
    double *rows;
    double *sums;
} Average;

static Average
average_of(ArrayType *array)
{
    if (ARR_NDIM(array) != 1 || ARR_DIMS(array)[0] < 1 || ARR_HASNULL(array))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the state of an average must be a one-dimensional array without nulls"));

    double *numbers = (double *) ARR_DATA_PTR(array);

    return (Average){array, ARR_DIMS(array)[0] - 1, numbers, numbers + 1};
}

/* The first argument, which an aggregate lets us change in place. */
static Average
writable_average(FunctionCallInfo fcinfo)
{
    return average_of(AggCheckCallContext(fcinfo, NULL) ? PG_GETARG_ARRAYTYPE_P(0)
                                                        : PG_GETARG_ARRAYTYPE_P_COPY(0));
}

static Average
empty_average(double rows, int dimensions)
{
    Average average = average_of(flat_array_allocate(FLOAT8OID, sizeof(double), dimensions + 1));

    /* Adding to negative zero changes nothing, not even the sign of a zero. */
    for (int i = 0; i < dimensions; i++)
        average.sums[i] = -0.0;
    *average.rows = rows;
    return average;
}

static Datum
average_accumulate(ValueKind kind, FunctionCallInfo fcinfo)
{
    Average average = writable_average(fcinfo);
    const Dense *vector = vector_from(kind, PG_GETARG_DATUM(1));

    if (average.dimensions == 0)
        average = empty_average(*average.rows, vector->dimensions);
    check_same_dimensions(kind, average.dimensions, vector->dimensions);
    if (!ELEMENTS->accumulate(average.sums, vector_floats(vector), average.dimensions))
        float_overflow_error();
    *average.rows += 1;
    PG_RETURN_ARRAYTYPE_P(average.array);
}

static Datum
average_combine(ValueKind kind, FunctionCallInfo fcinfo)
{
    Average average = writable_average(fcinfo);
    Average other = average_of(PG_GETARG_ARRAYTYPE_P(1));

    if (*average.rows == 0)
        PG_RETURN_ARRAYTYPE_P(other.array);
    if (*other.rows == 0)
        PG_RETURN_ARRAYTYPE_P(average.array);

    check_same_dimensions(kind, average.dimensions, other.dimensions);
    for (int i = 0; i < average.dimensions; i++)
        average.sums[i] = float8_pl(average.sums[i], other.sums[i]);
    *average.rows += *other.rows;
    PG_RETURN_ARRAYTYPE_P(average.array);
}

static Datum
average_finish(ValueKind kind, FunctionCallInfo fcinfo)
{
    Average average = average_of(PG_GETARG_ARRAYTYPE_P(0));

    if (*average.rows == 0)
        PG_RETURN_NULL();
    check_dimensions(kind, average.dimensions, -1);

    Dense *mean = dense_allocate(VALUE_VECTOR, average.dimensions);

    for (int i = 0; i < average.dimensions; i++)
        vector_floats(mean)[i] = (float) (average.sums[i] / *average.rows);
    check_finite(kind, vector_floats(mean), average.dimensions);
    return vector_to(kind, mean);
}

FOR_DENSE_TYPES(accum, average_accumulate);
FOR_DENSE_TYPES(combine, average_combine);
FOR_DENSE_TYPES(avg, average_finish);
