#include "graph/sparse.h"

#include <math.h>

#define NO_INDEX (-1)
#define MAX_NONZEROS 16000
#define LEAST_COSINE 0.005

/* At most an eighth full, so that most look-ups end at an empty place. */
size_t
sparse_table_size(int nonzeros)
{
    return (size_t) 16 << (31 - __builtin_clz((unsigned) nonzeros | 1));
}

static SparseEntry *
table_place(const Probe *probe, int32_t index)
{
    uint32_t mask = UINT32_MAX >> probe->table_shift;
    uint32_t place = ((uint32_t) index * 0x9E3779B1U) >> probe->table_shift;

    while (probe->table[place].index != NO_INDEX && probe->table[place].index != index)
        place = (place + 1) & mask;
    return &probe->table[place];
}

static double
weight(Metric metric, double value)
{
    return metric == METRIC_L1 ? fabs(value) : value * value;
}

void
sparse_index_entries(Probe *probe, int count)
{
    size_t size = sparse_table_size(count);

    probe->nonzeros = count;
    probe->table_shift = __builtin_clz((unsigned) size) + 1;
    probe->total = 0;
    for (size_t i = 0; i < size; i++)
        probe->table[i] = (SparseEntry){NO_INDEX, 0};
    for (int i = 0; i < count; i++)
    {
        *table_place(probe, probe->entries[i].index) = probe->entries[i];
        probe->total += weight(probe->layout->metric, probe->entries[i].value);
    }
}

static uint32_t
magnitude_bits(const SparseEntry *entry)
{
    uint32_t bits;

    memcpy(&bits, &entry->value, sizeof(bits));
    return bits & INT32_MAX;
}

static int
count_from(const Probe *probe, uint32_t magnitude)
{
    int count = 0;

    for (int i = 0; i < probe->nonzeros; i++)
        count += magnitude_bits(&probe->entries[i]) >= magnitude;
    return count;
}

/* The magnitude of the smallest entry that is kept, found a bit at a time. */
static uint32_t
cutoff_magnitude(const Probe *probe, int kept)
{
    uint32_t cutoff = 0;

    for (uint32_t bit = 1U << 30; bit > 0 && probe->nonzeros > kept; bit >>= 1)
        if (count_from(probe, cutoff | bit) >= kept)
            cutoff |= bit;
    return cutoff;
}

float
sparse_encode(const Probe *probe, GraphNode *node)
{
    const Layout *layout = probe->layout;
    SparseEntry *code = node_code(node);
    uint32_t cutoff = cutoff_magnitude(probe, layout->code_length);
    int room_for_ties = layout->code_length - count_from(probe, cutoff + 1);
    double dropped = 0;

    node->nonzeros = 0;
    for (int i = 0; i < probe->nonzeros; i++)
    {
        uint32_t magnitude = magnitude_bits(&probe->entries[i]);

        if (magnitude > cutoff || (magnitude == cutoff && room_for_ties-- > 0))
            code[node->nonzeros++] = probe->entries[i];
        else
            dropped += weight(layout->metric, probe->entries[i].value);
    }
    return (float) (layout->metric == METRIC_L1 ? dropped : sqrt(dropped)) * 1.001F;
}

static double
product(const Probe *probe, const GraphNode *node)
{
    const SparseEntry *code = node_code(node);
    double sum = 0;

    for (int i = 0; i < node->nonzeros; i++)
        sum += (double) table_place(probe, code[i].index)->value * code[i].value;
    return sum;
}

/*
 * Sparse vectors are so nearly at right angles that their lengths alone would decide an L2 distance
 * after inversion.  So an edge's length is 1 / the product of the original vectors, kept positive.
 */
static float
reciprocal_product(const Probe *probe, const GraphNode *node)
{
    double lengths = sqrt((double) probe->squared_norm * node->squared_norm);
    double cosine = product(probe, node) / lengths;

    return (float) (lengths / fmax(cosine, LEAST_COSINE * (2 + fmax(cosine, -1))));
}

float
sparse_distance(const Probe *probe, const GraphNode *node)
{
    const SparseEntry *code = node_code(node);
    Metric metric = probe->layout->metric;
    double sum = 0;
    double matched = 0;

    if (probe->by_product)
        return (float) (-product(probe, node) / node->squared_norm);
    if (metric == METRIC_IP)
        return reciprocal_product(probe, node);
    for (int i = 0; i < node->nonzeros; i++)
    {
        double value = table_place(probe, code[i].index)->value;

        sum += weight(metric, value - code[i].value);
        matched += weight(metric, value);
    }

    /* Both sums run in index order, so they cancel exactly when every entry was matched. */
    return (float) (sum + fmax(probe->total - matched, 0));
}

double
sparse_sum_error(const Probe *probe, const GraphNode *node)
{
    int stored = node->nonzeros < probe->layout->code_length ? node->nonzeros : MAX_NONZEROS;

    return (probe->nonzeros + stored + 16) * 0x1p-24;
}
