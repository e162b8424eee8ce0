/* The distance kernels.  Element i of a dense vector always goes to lane i % DISTANCE_LANES. */
#include "kernels/distance.h"

#include "kernels/lanes.h"

#define REGISTERS (DISTANCE_LANES / REGISTER_FLOATS)

/* Works on floats and on lanes, given the absolute value for either. */
#define TERM(metric, a, b, magnitude)                                                              \
    ((metric) == METRIC_L2   ? ((a) - (b)) * ((a) - (b))                                           \
     : (metric) == METRIC_L1 ? magnitude((a) - (b))                                                \
                             : (a) * (b))

typedef struct Accumulators
{
    RegFloat terms[REGISTERS];
    RegFloat a_squares[REGISTERS];
    RegFloat b_squares[REGISTERS];
} Accumulators;

KERNEL_INLINE RegFloat
load(bool halves, const void *elements, int start, int count)
{
    return halves ? lanes_load_halves((const UnalignedHalf *) elements + start, count)
                  : lanes_load((const UnalignedFloat *) elements + start, count);
}

KERNEL_INLINE void
accumulate(Metric metric, Accumulators *sums, int slot, RegFloat a, RegFloat b)
{
    sums->terms[slot] += TERM(metric, a, b, register_abs);
    if (metric == METRIC_COSINE)
    {
        sums->a_squares[slot] += a * a;
        sums->b_squares[slot] += b * b;
    }

#if defined(ISA_neon)
    /* Otherwise GCC hoists every load of the unrolled loop, and spills the sums to make room. */
    __asm__ volatile("");
#endif
}

/* Halves the registers as register_sum halves the lanes, so their width does not matter. */
KERNEL_INLINE float
total(RegFloat *registers, int count)
{
#pragma GCC unroll 8
    for (int step = count - 1; step > 0; step--)
    {
        int half = step >= 4 ? 4 : step >= 2 ? 2 : 1;

        registers[step - half] += registers[step];
    }
    return register_sum(registers[0]);
}

KERNEL_INLINE DistanceSums
dense_sums(Metric metric, bool halves, const void *a, const void *b, int dimensions)
{
    Accumulators sums;
    int at = 0;

#pragma GCC unroll 8
    for (int slot = 0; slot < REGISTERS; slot++)
        sums.terms[slot] = sums.a_squares[slot] = sums.b_squares[slot] = (RegFloat){0};

    while (at + DISTANCE_LANES <= dimensions)
    {
#pragma GCC unroll 8
        for (int slot = 0; slot < REGISTERS; slot++, at += REGISTER_FLOATS)
            accumulate(metric, &sums, slot, load(halves, a, at, REGISTER_FLOATS),
                       load(halves, b, at, REGISTER_FLOATS));
    }

#pragma GCC unroll 8
    for (int slot = 0; slot < REGISTERS; slot++, at += REGISTER_FLOATS)
        if (at < dimensions)
            accumulate(metric, &sums, slot, load(halves, a, at, dimensions - at),
                       load(halves, b, at, dimensions - at));

    return (DistanceSums){total(sums.terms, REGISTERS), total(sums.a_squares, REGISTERS),
                          total(sums.b_squares, REGISTERS)};
}

#define DEFINE_SUMS(name, metric)                                                                  \
    static DistanceSums float_##name(const void *a, const void *b, int dimensions)                 \
    {                                                                                              \
        return dense_sums(metric, false, a, b, dimensions);                                        \
    }                                                                                              \
    static DistanceSums half_##name(const void *a, const void *b, int dimensions)                  \
    {                                                                                              \
        return dense_sums(metric, true, a, b, dimensions);                                         \
    }

DEFINE_SUMS(l2, METRIC_L2)
DEFINE_SUMS(ip, METRIC_IP)
DEFINE_SUMS(cosine, METRIC_COSINE)
DEFINE_SUMS(l1, METRIC_L1)

/* The longer sparse vector is taken this many elements at a time. */
#define BLOCK 16
#define BLOCK_REGISTERS (BLOCK / REGISTER_FLOATS)

/* The lanes of one register of a block that has this many elements. */
KERNEL_INLINE RegFloat
load_block(const void *block, int count, int slot)
{
    int start = slot * REGISTER_FLOATS;

    return start < count ? load(false, block, start, count - start) : (RegFloat){0};
}

/*
 * Adds the terms of a's elements, from *next up to the block's last index.  Each is looked up by
 * comparing it with the whole block, since a merge would mispredict a branch for most elements.
 * Returns a bit for each of the block's elements that was matched.
 */
KERNEL_INLINE uint32_t
sum_through_block(Metric metric, SparseElements a, int *next, SparseElements block, float *sum)
{
    RegInt32 indices[BLOCK_REGISTERS];
    uint32_t matched = 0;

#pragma GCC unroll 4
    for (int slot = 0; slot < BLOCK_REGISTERS; slot++)
        indices[slot] = (RegInt32) load_block(block.indices, block.count, slot);

    for (; *next < a.count && a.indices[*next] <= block.indices[block.count - 1]; ++*next)
    {
        uint32_t found = 0;

#pragma GCC unroll 4
        for (int slot = 0; slot < BLOCK_REGISTERS; slot++)
            found |= lanes_equal(indices[slot], a.indices[*next]) << slot * REGISTER_FLOATS;
        found &= (1u << block.count) - 1;
        matched |= found;

        float candidate = block.values[__builtin_ctz(found | 1u << (block.count - 1))];
        float other = float_from_bits(float_to_bits(candidate) & -(uint32_t) (found != 0));

        *sum += TERM(metric, a.values[*next], other, fabsf);
    }
    return matched;
}

KERNEL_INLINE float
sparse_terms(Metric metric, SparseElements a, SparseElements b)
{
    RegFloat unmatched[BLOCK_REGISTERS] = {0};
    float sum = 0;
    int next = 0;

    for (int start = 0; start < b.count; start += BLOCK)
    {
        int count = b.count - start < BLOCK ? b.count - start : BLOCK;
        SparseElements block = {count, b.indices + start, b.values + start};
        uint32_t matched = sum_through_block(metric, a, &next, block, &sum);

#pragma GCC unroll 4
        for (int slot = 0; slot < BLOCK_REGISTERS && metric != METRIC_IP; slot++)
        {
            RegFloat alone = lanes_clear(load_block(block.values, count, slot),
                                         matched >> slot * REGISTER_FLOATS);

            unmatched[slot] += TERM(metric, alone, 0, register_abs);
        }
    }
    for (; next < a.count && metric != METRIC_IP; next++)
        sum += TERM(metric, a.values[next], 0, fabsf);
    return sum + total(unmatched, BLOCK_REGISTERS);
}

static DistanceSums
sparse(Metric metric, const SparseElements *a, const SparseElements *b)
{
    /* The choice must not depend on the operands' order, or the rounding would. */
    bool swap = a->count != b->count
                    ? a->count > b->count
                    : memcmp(a->indices, b->indices, a->count * sizeof(int32_t)) > 0;
    SparseElements shorter = swap ? *b : *a;
    SparseElements longer = swap ? *a : *b;
    DistanceSums sums = {0};

    if (metric == METRIC_L2)
        sums.terms = sparse_terms(METRIC_L2, shorter, longer);
    else if (metric == METRIC_L1)
        sums.terms = sparse_terms(METRIC_L1, shorter, longer);
    else
        sums.terms = sparse_terms(METRIC_IP, shorter, longer);

    if (metric == METRIC_COSINE)
    {
        sums.a_squares = float_ip(a->values, a->values, a->count).terms;
        sums.b_squares = float_ip(b->values, b->values, b->count).terms;
    }
    return sums;
}

typedef struct BitCounts
{
    uint64_t differing;
    uint64_t shared;
} BitCounts;

KERNEL_INLINE void
count_word(BitCounts *counts, const uint8_t *a, const uint8_t *b, size_t bytes)
{
    uint64_t a_word = 0;
    uint64_t b_word = 0;

    memcpy(&a_word, a, bytes);
    memcpy(&b_word, b, bytes);
    counts->differing += __builtin_popcountll(a_word ^ b_word);
    counts->shared += __builtin_popcountll(a_word & b_word);
}

KERNEL_INLINE BitCounts
count_bits(const uint8_t *a, const uint8_t *b, size_t bytes)
{
    BitCounts counts = {0};
    size_t at = 0;

#pragma GCC unroll 4
    for (; at + sizeof(uint64_t) <= bytes; at += sizeof(uint64_t))
        count_word(&counts, a + at, b + at, sizeof(uint64_t));
    for (; at < bytes; at++)
        count_word(&counts, a + at, b + at, 1);
    return counts;
}

static double
hamming(const uint8_t *a, const uint8_t *b, size_t bytes)
{
    return (double) count_bits(a, b, bytes).differing;
}

static double
jaccard(const uint8_t *a, const uint8_t *b, size_t bytes)
{
    BitCounts counts = count_bits(a, b, bytes);

    if (counts.shared == 0)
        return 1;
    return 1 - (double) counts.shared / (double) (counts.shared + counts.differing);
}

const DistanceKernels ISA_SYMBOL(distance_kernels) = {
    .float_sums = {float_l2, float_ip, float_cosine, float_l1},
    .half_sums = {half_l2, half_ip, half_cosine, half_l1},
    .sparse_sums = sparse,
    .hamming = hamming,
    .jaccard = jaccard,
};
