/* Text output.  Each element is written as the type real writes it. */
#include "postgres.h"

#include "common/shortest_dec.h"
#include "utils/builtins.h"

#include "kernels/digits.h"
#include "types/function.h"

/* The most that an element or an integer takes, with the punctuation after it. */
#define ELEMENT_WIDTH Max(FLOAT_SHORTEST_DECIMAL_LEN, DIGITS_WRITE_BYTES)
#define INTEGER_WIDTH 12

/* Writes elements with commas between them, each after its index if there are indices. */
static char *
print_elements(char *at, const int32 *indices, const float *values, int count)
{
    Digits digits;

    for (int start = 0; start < count; start += DIGITS_BATCH)
    {
        int size = Min(DIGITS_BATCH, count - start);

        digits_find(&digits, values + start, size);
        for (int i = 0; i < size; i++)
        {
            if (indices != NULL)
            {
                at += pg_ultoa_n(indices[start + i] + 1, at);
                *at++ = ':';
            }
            if (likely(digits.length[i] > 0))
                at = digits_write(at, &digits, i);
            else
                at += float_to_shortest_decimal_bufn(values[start + i], at);
            *at++ = ',';
        }
    }
    return count > 0 ? at - 1 : at;
}

static Datum
dense_out(ValueKind kind, FunctionCallInfo fcinfo)
{
    const Dense *vector = vector_from(kind, PG_GETARG_DATUM(0));
    char *text = palloc(vector->dimensions * ELEMENT_WIDTH + sizeof("[]"));

    text[0] = '[';
    strcpy(print_elements(text + 1, NULL, vector_floats(vector), vector->dimensions), "]");
    PG_RETURN_CSTRING(text);
}

static Datum
sparse_out(FunctionCallInfo fcinfo)
{
    const Sparse *sparse = PG_GETARG_SPARSE(0);
    char *text =
        palloc(sparse->count * (INTEGER_WIDTH + ELEMENT_WIDTH) + sizeof("{}/") + INTEGER_WIDTH);
    char *at = print_elements(text + 1, sparse->indices, sparse_values(sparse), sparse->count);

    text[0] = '{';
    *at++ = '}';
    *at++ = '/';
    pg_ltoa(sparse->dimensions, at);
    PG_RETURN_CSTRING(text);
}

FOR_DENSE_TYPES(out, dense_out);
SQL_FUNCTION(sparsevec_out, sparse_out(fcinfo));
