/* Binary input and output: the stored fields, big-endian. */
#include "postgres.h"

#include "libpq/pqformat.h"

#include "kernels/element.h"
#include "types/check.h"
#include "types/function.h"

static void
check_unused_field(ValueKind kind, int field)
{
    if (field != 0)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("reserved field of a binary %s is %d instead of 0", kind_name(kind), field));
}

static void
receive_words(StringInfo message, void *out, size_t size, int count)
{
    const char *words = pq_getmsgbytes(message, count * size);

    (size == sizeof(int16) ? ELEMENTS->swap_16 : ELEMENTS->swap_32)(out, words, count);
}

static void
check_finite_halves(const Dense *halfvec)
{
    Half largest = ELEMENTS->largest_half(halfvec_halves(halfvec), halfvec->dimensions);

    if (largest >= HALF_INFINITY)
        check_finite(VALUE_HALFVEC, &(float){largest == HALF_INFINITY ? INFINITY : NAN}, 1);
}

static Datum
dense_receive(ValueKind kind, FunctionCallInfo fcinfo)
{
    StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
    int16 dimensions = (int16) pq_getmsgint(message, sizeof(int16));
    int16 unused = (int16) pq_getmsgint(message, sizeof(int16));

    check_dimensions(kind, dimensions, PG_GETARG_INT32(2));
    check_unused_field(kind, unused);

    Dense *dense = dense_allocate(kind, dimensions);

    receive_words(message, dense->elements, dense_element_size(kind), dimensions);
    if (kind == VALUE_HALFVEC)
        check_finite_halves(dense);
    else
        check_finite(kind, vector_floats(dense), dimensions);
    PG_RETURN_POINTER(dense);
}

static Datum
sparse_receive(FunctionCallInfo fcinfo)
{
    StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
    int32 dimensions = (int32) pq_getmsgint(message, sizeof(int32));
    int32 count = (int32) pq_getmsgint(message, sizeof(int32));
    int32 unused = (int32) pq_getmsgint(message, sizeof(int32));

    check_dimensions(VALUE_SPARSEVEC, dimensions, -1);
    check_nonzero_count(count);
    if (count < 0 || count > dimensions)
        ereport(ERROR, errcode(count < 0 ? ERRCODE_DATA_EXCEPTION : ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a sparsevec of %d dimensions cannot have %d elements", dimensions, count));
    check_dimensions(VALUE_SPARSEVEC, dimensions, PG_GETARG_INT32(2));
    check_unused_field(VALUE_SPARSEVEC, unused);

    Sparse *sparse = sparse_allocate(dimensions, count);

    receive_words(message, sparse->indices, sizeof(int32), count);
    check_sparse_indices(sparse);
    receive_words(message, sparse_values(sparse), sizeof(float), count);
    check_finite(VALUE_SPARSEVEC, sparse_values(sparse), count);
    if (ELEMENTS->count_nonzero(sparse_values(sparse), count) != count)
        ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
                errmsg("a binary sparsevec must leave out its zero elements"));
    PG_RETURN_POINTER(sparse);
}

static Datum
value_send(ValueKind kind, FunctionCallInfo fcinfo)
{
    const void *value = value_detoast(PG_GETARG_DATUM(0));
    int bytes = VARSIZE(value) - VARHDRSZ;
    bytea *result = palloc(VARSIZE(value));

    /* 16-bit fields come first, and the rest are 32 bits wide. */
    int narrow = kind == VALUE_HALFVEC ? bytes : kind == VALUE_VECTOR ? 2 * sizeof(int16) : 0;

    SET_VARSIZE(result, VARSIZE(value));
    ELEMENTS->swap_16(VARDATA(result), VARDATA(value), narrow / 2);
    ELEMENTS->swap_32(VARDATA(result) + narrow, VARDATA(value) + narrow, (bytes - narrow) / 4);
    PG_RETURN_BYTEA_P(result);
}

FOR_DENSE_TYPES(recv, dense_receive);
SQL_FUNCTION(sparsevec_recv, sparse_receive(fcinfo));
FOR_ALL_TYPES(send, value_send);
