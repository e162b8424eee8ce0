#include "postgres.h"

#include "lib/stringinfo.h"

#include "compat.h"
#include "harness.h"

#define DECLARE_FOR_ALL_TYPES(name)                                                                \
    extern Datum hnsw_vector_##name(PG_FUNCTION_ARGS), hnsw_halfvec_##name(PG_FUNCTION_ARGS),      \
        hnsw_sparsevec_##name(PG_FUNCTION_ARGS);                                                   \
    static const PGFunction name##_functions[] = {hnsw_vector_##name, hnsw_halfvec_##name,         \
                                                  hnsw_sparsevec_##name}

DECLARE_FOR_ALL_TYPES(in);
DECLARE_FOR_ALL_TYPES(out);
DECLARE_FOR_ALL_TYPES(recv);
DECLARE_FOR_ALL_TYPES(send);

static void *
call(PGFunction function, const void *argument)
{
    LOCAL_FCINFO(fcinfo, 3);
    static sigjmp_buf on_error;

    InitFunctionCallInfoData(*fcinfo, NULL, 3, InvalidOid, NULL, NULL);
    fcinfo->args[0].value = PointerGetDatum(argument);
    fcinfo->args[2].value = Int32GetDatum(-1);
    PG_exception_stack = &on_error;
    if (sigsetjmp(on_error, 0) != 0)
        return NULL;
    return DatumGetPointer(function(fcinfo));
}

void *
read_text(ValueKind kind, const char *text)
{
    return call(in_functions[kind], text);
}

void *
read_binary(ValueKind kind, const void *data, size_t size)
{
    StringInfoData message = {.data = (char *) data, .len = (int) size};

    return call(recv_functions[kind], &message);
}

static void
require_same(const void *value, const void *copy)
{
    if (copy == NULL || VARSIZE(copy) != VARSIZE(value) || memcmp(copy, value, VARSIZE(value)) != 0)
        abort();
}

void
require_round_trips(ValueKind kind, const void *value)
{
    if (value == NULL)
        return;

    bytea *binary = call(send_functions[kind], value);

    require_same(value, read_binary(kind, VARDATA(binary), VARSIZE(binary) - VARHDRSZ));
    require_same(value, read_text(kind, call(out_functions[kind], value)));
}
