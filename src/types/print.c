/* Text output.  Each element is written as the type real writes it. */
#include "postgres.h"

#include "common/shortest_dec.h"
#include "utils/builtins.h"

#include "types/decimal.h"
#include "types/function.h"

/* The most that an element or an integer takes, with the punctuation after it. */
#define ELEMENT_WIDTH Max(FLOAT_SHORTEST_DECIMAL_LEN, DECIMAL_PRINT_BYTES)
#define INTEGER_WIDTH 12

static inline char *
print_element(char *at, float element)
{
    char *end = decimal_print(at, element);

    return likely(end != NULL) ? end : at + float_to_shortest_decimal_bufn(element, at);
}

static Datum
dense_out(ValueKind kind, FunctionCallInfo fcinfo)
{
    const Dense *vector = vector_from(kind, PG_GETARG_DATUM(0));
    char *text = palloc(vector->dimensions * ELEMENT_WIDTH + sizeof("[]"));
    char *at = text;

    for (int i = 0; i < vector->dimensions; i++)
    {
        *at++ = ',';
        at = print_element(at, vector_floats(vector)[i]);
    }
    text[0] = '[';
    strcpy(at, "]");
    PG_RETURN_CSTRING(text);
}

static Datum
sparse_out(FunctionCallInfo fcinfo)
{
    const Sparse *sparse = PG_GETARG_SPARSE(0);
    char *text =
        palloc(sparse->count * (INTEGER_WIDTH + ELEMENT_WIDTH) + sizeof("{}/") + INTEGER_WIDTH);
    char *at = text;

    *at++ = '{';
    for (int i = 0; i < sparse->count; i++)
    {
        if (i > 0)
            *at++ = ',';
        at += pg_ultoa_n(sparse->indices[i] + 1, at);
        *at++ = ':';
        at = print_element(at, sparse_values(sparse)[i]);
    }
    *at++ = '}';
    *at++ = '/';
    pg_ltoa(sparse->dimensions, at);
    PG_RETURN_CSTRING(text);
}

FOR_DENSE_TYPES(out, dense_out);
SQL_FUNCTION(sparsevec_out, sparse_out(fcinfo));
