/* The dense and bit distances.  Element i always goes to lane i % DISTANCE_LANES. */
#include "kernels/distance.h"

#include "kernels/lanes.h"

#define REGISTERS (DISTANCE_LANES / LANE_COUNT)

typedef struct Accumulators
{
    Lanes terms[REGISTERS];
    Lanes a_squares[REGISTERS];
    Lanes b_squares[REGISTERS];
} Accumulators;

LANES_INLINE Lanes
load(bool halves, const void *elements, int start, int count)
{
    return halves ? lanes_load_halves((const Half *) elements + start, count)
                  : lanes_load((const float *) elements + start, count);
}

LANES_INLINE void
accumulate(Metric metric, Accumulators *sums, int slot, Lanes a, Lanes b)
{
    if (metric == METRIC_L2)
        sums->terms[slot] += (a - b) * (a - b);
    else if (metric == METRIC_L1)
        sums->terms[slot] += lanes_abs(a - b);
    else
        sums->terms[slot] += a * b;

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

/* Halves the registers as lanes_total halves the lanes, so their width does not matter. */
LANES_INLINE float
total(Lanes *registers)
{
#pragma GCC unroll 8
    for (int step = REGISTERS - 1; step > 0; step--)
    {
        int half = step >= 4 ? 4 : step >= 2 ? 2 : 1;

        registers[step - half] += registers[step];
    }
    return lanes_total(registers[0]);
}

LANES_INLINE DistanceSums
dense_sums(Metric metric, bool halves, const void *a, const void *b, int dimensions)
{
    Accumulators sums;
    int at = 0;

#pragma GCC unroll 8
    for (int slot = 0; slot < REGISTERS; slot++)
        sums.terms[slot] = sums.a_squares[slot] = sums.b_squares[slot] = (Lanes){0};

    while (at + DISTANCE_LANES <= dimensions)
    {
#pragma GCC unroll 8
        for (int slot = 0; slot < REGISTERS; slot++, at += LANE_COUNT)
            accumulate(metric, &sums, slot, load(halves, a, at, LANE_COUNT),
                       load(halves, b, at, LANE_COUNT));
    }

#pragma GCC unroll 8
    for (int slot = 0; slot < REGISTERS; slot++, at += LANE_COUNT)
        if (at < dimensions)
            accumulate(metric, &sums, slot, load(halves, a, at, dimensions - at),
                       load(halves, b, at, dimensions - at));

    return (DistanceSums){total(sums.terms), total(sums.a_squares), total(sums.b_squares)};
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

typedef struct BitCounts
{
    uint64_t differing;
    uint64_t shared;
} BitCounts;

LANES_INLINE void
count_word(BitCounts *counts, const uint8_t *a, const uint8_t *b, size_t bytes)
{
    uint64_t a_word = 0;
    uint64_t b_word = 0;

    memcpy(&a_word, a, bytes);
    memcpy(&b_word, b, bytes);
    counts->differing += __builtin_popcountll(a_word ^ b_word);
    counts->shared += __builtin_popcountll(a_word & b_word);
}

LANES_INLINE BitCounts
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
    .hamming = hamming,
    .jaccard = jaccard,
};
