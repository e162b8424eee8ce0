/*
 * Entry points for SQL.  A function is written once, taking (kind, fcinfo), and these macros export
 * it for each type as hnsw_<type>_<name>.  The prefix keeps the symbols apart from pgvector's.
 */
#ifndef HNSW_TYPES_FUNCTION_H
#define HNSW_TYPES_FUNCTION_H

#include "types/convert.h"

#define SQL_FUNCTION(name, result)                                                                 \
    PG_FUNCTION_INFO_V1(hnsw_##name);                                                              \
    Datum hnsw_##name(PG_FUNCTION_ARGS)                                                            \
    {                                                                                              \
        return result;                                                                             \
    }                                                                                              \
    extern int no_such_variable

/* Further arguments are passed on after fcinfo. */
#define FOR_DENSE_TYPES(name, function, ...)                                                       \
    SQL_FUNCTION(vector_##name, function(VALUE_VECTOR, fcinfo, ##__VA_ARGS__));                    \
    SQL_FUNCTION(halfvec_##name, function(VALUE_HALFVEC, fcinfo, ##__VA_ARGS__))

#define FOR_ALL_TYPES(name, function, ...)                                                         \
    FOR_DENSE_TYPES(name, function, ##__VA_ARGS__);                                                \
    SQL_FUNCTION(sparsevec_##name, function(VALUE_SPARSEVEC, fcinfo, ##__VA_ARGS__))

#define PG_GETARG_DENSE(n) ((Dense *) value_detoast(PG_GETARG_DATUM(n)))
#define PG_GETARG_DENSE_VIEW(n) dense_view_of(PG_GETARG_DATUM(n))
#define PG_GETARG_SPARSE(n)                                                                        \
    ((const Sparse *) value_detoast_into(PG_GETARG_DATUM(n), &(SmallValue){0}))

#endif
