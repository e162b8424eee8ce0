/*
 * The candidates of a search, nearest first.
 *
 * Most candidates are never taken, so they are not sorted.  Each expanded node adds one run of
 * them, and a heap holds only the best of each run.
 */
#ifndef HNSW_GRAPH_POOL_H
#define HNSW_GRAPH_POOL_H

#include "graph/containers.h"

typedef struct Pool
{
    Heap heads;    /* a run's least key in the high half, and the run's number in the low */
    int32_t *runs; /* each is `stride` keys, then as many ids */
    int stride;
    int run_count;
    int run_capacity;
    size_t memory_limit; /* rather than grow past this, the pool forgets its farthest candidates */
} Pool;

/* A key is the ordered_bits of a distance, with the position in its run as the last 8 bits. */
#define POOL_POSITION_MASK 0xFF

extern void pool_init(Pool *pool, int max_degree, int expected_runs, Allocator *allocator);
extern void pool_clear(Pool *pool);
extern void pool_add(Pool *pool, Allocator *allocator, const SlotId *ids, const float *distances,
                     int count);

/* Drops candidates until the best is not in `skipped`, and returns it, or NO_SLOT. */
extern SlotId pool_best(Pool *pool, const Visits *skipped);

/* That candidate's ordered_bits, rounded down. */
static inline int32_t
pool_best_key(const Pool *pool)
{
    return (int32_t) (pool->heads.items[0] >> 32) & ~POOL_POSITION_MASK;
}

#endif
