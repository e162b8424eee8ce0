/* Measuring, cutting and joining dense values, without looking at their elements. */
#include "postgres.h"

#include "access/detoast.h"

#include "types/check.h"
#include "types/function.h"

/* A TOAST pointer records the size of its value, so nothing is fetched. */
static Datum
count_dimensions(ValueKind kind, FunctionCallInfo fcinfo)
{
    size_t bytes = toast_raw_datum_size(PG_GETARG_DATUM(0)) - offsetof(Dense, elements);

    PG_RETURN_INT32(bytes / dense_element_size(kind));
}

/* Like substring, takes the part of the range that exists. */
static Datum
subvector(ValueKind kind, FunctionCallInfo fcinfo)
{
    DenseView dense = PG_GETARG_DENSE_VIEW(0);
    int32 start = PG_GETARG_INT32(1);
    int32 count = PG_GETARG_INT32(2);
    int64 first = Max(start, 1);
    int64 last = Min((int64) start + count - 1, dense.dimensions);
    size_t size = dense_element_size(kind);

    if (last < first)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("subvector with start %d and count %d would be empty", start, count),
                errdetail("The %s has positions 1 to %d.", kind_name(kind), dense.dimensions));

    Dense *part = dense_allocate(kind, last - first + 1);

    memcpy(part->elements, dense.elements + (first - 1) * size, part->dimensions * size);
    PG_RETURN_POINTER(part);
}

static Datum
concatenate(ValueKind kind, FunctionCallInfo fcinfo)
{
    DenseView a = PG_GETARG_DENSE_VIEW(0);
    DenseView b = PG_GETARG_DENSE_VIEW(1);
    size_t size = dense_element_size(kind);

    check_dimensions(kind, a.dimensions + b.dimensions, -1);

    Dense *joined = dense_allocate(kind, a.dimensions + b.dimensions);

    memcpy(joined->elements, a.elements, a.dimensions * size);
    memcpy(joined->elements + a.dimensions * size, b.elements, b.dimensions * size);
    PG_RETURN_POINTER(joined);
}

FOR_DENSE_TYPES(dims, count_dimensions);
FOR_DENSE_TYPES(subvector, subvector);
FOR_DENSE_TYPES(concat, concatenate);
