/* The distance functions. */
#include "postgres.h"

#include "utils/varbit.h"

#include "types/check.h"
#include "types/function.h"
#include "types/operand.h"

static inline DistanceSums
dense_operand_sums(ValueKind kind, FunctionCallInfo fcinfo, Metric metric)
{
    DenseView a = dense_view(operand_data(fcinfo, 0));
    DenseView b = dense_view(operand_data(fcinfo, 1));

    check_same_dimensions(kind, a.dimensions, b.dimensions);
    return (kind == VALUE_HALFVEC ? half_sums : float_sums)(metric, a.elements, b.elements,
                                                            a.dimensions);
}

static inline DistanceSums
operand_sums(ValueKind kind, FunctionCallInfo fcinfo, Metric metric)
{
    if (kind != VALUE_SPARSEVEC)
        return dense_operand_sums(kind, fcinfo, metric);

    const Sparse *a = operand_detoast(fcinfo, 0);
    const Sparse *b = operand_detoast(fcinfo, 1);

    check_same_dimensions(kind, a->dimensions, b->dimensions);
    return sparse_sums(metric, sparse_elements(a), sparse_elements(b));
}

static inline Datum
distance(ValueKind kind, FunctionCallInfo fcinfo, Metric metric)
{
    PG_RETURN_FLOAT8(distance_from_sums(metric, operand_sums(kind, fcinfo, metric)));
}

static inline Datum
sum_of_terms(ValueKind kind, FunctionCallInfo fcinfo, Metric metric)
{
    PG_RETURN_FLOAT8(operand_sums(kind, fcinfo, metric).terms);
}

/* The angle between two unit vectors, as a fraction of half a turn. */
static inline Datum
spherical_distance(ValueKind kind, FunctionCallInfo fcinfo)
{
    PG_RETURN_FLOAT8(acos(clamp_cosine(operand_sums(kind, fcinfo, METRIC_IP).terms)) / M_PI);
}

static inline Datum
bit_distance(FunctionCallInfo fcinfo, Metric metric)
{
    const char *a = operand_data(fcinfo, 0);
    const char *b = operand_data(fcinfo, 1);
    int32 lengths[2];

    memcpy(&lengths[0], DATA_FIELD(a, VarBit, bit_len), sizeof(int32));
    memcpy(&lengths[1], DATA_FIELD(b, VarBit, bit_len), sizeof(int32));
    check_same_dimensions(VALUE_BIT, lengths[0], lengths[1]);
    PG_RETURN_FLOAT8(distance_bits(metric, (const uint8 *) DATA_FIELD(a, VarBit, bit_dat),
                                   (const uint8 *) DATA_FIELD(b, VarBit, bit_dat),
                                   ((size_t) lengths[0] + 7) / 8));
}

FOR_ALL_TYPES(l2_distance, distance, METRIC_L2);
FOR_ALL_TYPES(negative_inner_product, distance, METRIC_IP);
FOR_ALL_TYPES(cosine_distance, distance, METRIC_COSINE);
FOR_ALL_TYPES(l1_distance, distance, METRIC_L1);
FOR_ALL_TYPES(l2_squared_distance, sum_of_terms, METRIC_L2);
FOR_ALL_TYPES(inner_product, sum_of_terms, METRIC_IP);
FOR_DENSE_TYPES(spherical_distance, spherical_distance);
SQL_FUNCTION(hamming_distance, bit_distance(fcinfo, METRIC_HAMMING));
SQL_FUNCTION(jaccard_distance, bit_distance(fcinfo, METRIC_JACCARD));

#define NUMERIC_OPERATORS(type)                                                                    \
    {                                                                                              \
        [METRIC_L2] = hnsw_##type##_l2_distance,                                                   \
        [METRIC_IP] = hnsw_##type##_negative_inner_product,                                        \
        [METRIC_COSINE] = hnsw_##type##_cosine_distance, [METRIC_L1] = hnsw_##type##_l1_distance,  \
    }

bool
distance_identify(PGFunction function, ValueKind *kind, Metric *metric)
{
    static const PGFunction operators[VALUE_BIT + 1][METRIC_JACCARD + 1] = {
        [VALUE_VECTOR] = NUMERIC_OPERATORS(vector),
        [VALUE_HALFVEC] = NUMERIC_OPERATORS(halfvec),
        [VALUE_SPARSEVEC] = NUMERIC_OPERATORS(sparsevec),
        [VALUE_BIT] = {[METRIC_HAMMING] = hnsw_hamming_distance, hnsw_jaccard_distance},
    };

    for (ValueKind k = VALUE_VECTOR; k <= VALUE_BIT; k++)
        for (Metric m = METRIC_L2; m <= METRIC_JACCARD; m++)
            if (function != NULL && operators[k][m] == function)
            {
                *kind = k;
                *metric = m;
                return true;
            }
    return false;
}
