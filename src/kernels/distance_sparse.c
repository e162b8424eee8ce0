/* The sparse distances: one merge of the two lists of indices. */
#include "kernels/distance.h"

/* The value if it is wanted and otherwise zero.  A branch here would be mispredicted. */
static inline float
value_if(bool wanted, float value)
{
    return float_from_bits(float_to_bits(value) & -(uint32_t) wanted);
}

static inline float
term(Metric metric, float a, float b)
{
    return metric == METRIC_L2 ? (a - b) * (a - b) : metric == METRIC_L1 ? fabsf(a - b) : a * b;
}

static inline __attribute__((always_inline)) float
merged_sum(Metric metric, SparseElements a, SparseElements b)
{
    float sum = 0;
    ptrdiff_t i = 0;
    ptrdiff_t j = 0;

    while (i < a.count && j < b.count)
    {
        bool in_a = a.indices[i] <= b.indices[j];
        bool in_b = b.indices[j] <= a.indices[i];

        sum += term(metric, value_if(in_a, a.values[i]), value_if(in_b, b.values[j]));
        i += in_a;
        j += in_b;
    }
    if (metric == METRIC_IP)
        return sum;

    for (; i < a.count; i++)
        sum += term(metric, a.values[i], 0);
    for (; j < b.count; j++)
        sum += term(metric, 0, b.values[j]);
    return sum;
}

static float
squares(SparseElements elements)
{
    return float_sums(METRIC_IP, elements.values, elements.values, elements.count).terms;
}

DistanceSums
sparse_sums(Metric metric, SparseElements a, SparseElements b)
{
    if (metric == METRIC_L2)
        return (DistanceSums){.terms = merged_sum(METRIC_L2, a, b)};
    if (metric == METRIC_L1)
        return (DistanceSums){.terms = merged_sum(METRIC_L1, a, b)};

    DistanceSums sums = {.terms = merged_sum(METRIC_IP, a, b)};

    if (metric == METRIC_COSINE)
    {
        sums.a_squares = squares(a);
        sums.b_squares = squares(b);
    }
    return sums;
}
