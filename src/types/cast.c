/* Type modifiers and casts.  Every cast function takes the target's typmod second. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"

#include "kernels/decimal.h"
#include "kernels/element.h"
#include "types/check.h"
#include "types/function.h"

static Datum
typmod_in(ValueKind kind, FunctionCallInfo fcinfo)
{
    int count;
    int32 *modifiers = ArrayGetIntegerTypmods(PG_GETARG_ARRAYTYPE_P(0), &count);

    if (count != 1 || modifiers[0] < 1 || modifiers[0] > kind_max_dimensions(kind))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("type %s takes one modifier, a number of dimensions from 1 to %d",
                       kind_name(kind), kind_max_dimensions(kind)));
    PG_RETURN_INT32(modifiers[0]);
}

static Datum
cast_value(ValueKind target, FunctionCallInfo fcinfo, ValueKind source)
{
    SmallValue room;
    void *value = source == VALUE_SPARSEVEC && target != source
                      ? value_detoast_into(PG_GETARG_DATUM(0), &room)
                      : value_detoast(PG_GETARG_DATUM(0));

    check_dimensions(target, value_dimensions(source, value), PG_GETARG_INT32(1));
    if (source == target)
        PG_RETURN_POINTER(value);
    return vector_to(target, vector_from(source, PointerGetDatum(value)));
}

/* The same as the cast to real, which also goes through text, but faster. */
static float
round_numeric(Datum numeric)
{
    char *text = DatumGetCString(DirectFunctionCall1(numeric_out, numeric));
    float result;

    if (decimal_parse(text, text + strlen(text), &result) == NULL)
        result = DatumGetFloat4(DirectFunctionCall1(numeric_float4, numeric));
    pfree(text);
    return result;
}

static void
round_numerics(float *floats, ArrayType *array, int count)
{
    Datum *numerics;

    deconstruct_array(array, NUMERICOID, -1, false, TYPALIGN_INT, &numerics, NULL, &count);
    for (int i = 0; i < count; i++)
        floats[i] = round_numeric(numerics[i]);
    pfree(numerics);
}

static const float *
array_floats(ArrayType *array, int count)
{
    const void *data = ARR_DATA_PTR(array);

    if (ARR_ELEMTYPE(array) == FLOAT4OID)
        return data;

    float *floats = palloc(count * sizeof(float));

    if (ARR_ELEMTYPE(array) == FLOAT8OID)
        ELEMENTS->round_doubles(floats, data, count);
    else if (ARR_ELEMTYPE(array) == INT4OID)
        ELEMENTS->round_integers(floats, data, count);
    else if (ARR_ELEMTYPE(array) == NUMERICOID)
        round_numerics(floats, array, count);
    else
        elog(ERROR, "unexpected array element type %u", ARR_ELEMTYPE(array));
    return floats;
}

static Datum
cast_from_array(ValueKind kind, FunctionCallInfo fcinfo)
{
    ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);

    if (ARR_NDIM(array) > 1)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("cannot cast a multidimensional array to %s", kind_name(kind)));
    if (array_contains_nulls(array))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("cannot cast an array with null elements to %s", kind_name(kind)));

    int count = ARR_NDIM(array) == 1 ? ARR_DIMS(array)[0] : 0;

    check_dimensions(kind, count, PG_GETARG_INT32(1));

    const float *floats = array_floats(array, count);

    check_finite(kind, floats, count);
    if (kind == VALUE_SPARSEVEC)
        PG_RETURN_POINTER(sparse_from_floats(count, NULL, floats, count));
    PG_RETURN_POINTER(dense_from_floats(kind, floats, count));
}

static Datum
cast_to_array(ValueKind kind, FunctionCallInfo fcinfo)
{
    Dense *dense = PG_GETARG_DENSE(0);
    ArrayType *array = flat_array_allocate(FLOAT4OID, sizeof(float), dense->dimensions);

    dense_to_floats(kind, dense, (float *) ARR_DATA_PTR(array));
    PG_RETURN_ARRAYTYPE_P(array);
}

FOR_ALL_TYPES(typmod_in, typmod_in);
FOR_ALL_TYPES(from_vector, cast_value, VALUE_VECTOR);
FOR_ALL_TYPES(from_halfvec, cast_value, VALUE_HALFVEC);
FOR_ALL_TYPES(from_sparsevec, cast_value, VALUE_SPARSEVEC);
FOR_ALL_TYPES(from_array, cast_from_array);
FOR_DENSE_TYPES(to_array, cast_to_array);
