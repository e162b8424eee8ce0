#include "graph/pool.h"

#include "kernels/sketch.h"

/* No position is 255, so no candidate has this key. */
#define TAKEN INT32_MAX

#define SAMPLED_RUNS 64

static size_t
run_bytes(const Pool *pool)
{
    return 2 * sizeof(int32_t) * pool->stride;
}

static int32_t *
run_keys(const Pool *pool, int64_t run)
{
    return pool->runs + run * 2 * pool->stride;
}

static int64_t
make_head(int32_t key, int64_t run)
{
    return key * (INT64_C(1) << 32) + run;
}

void
pool_init(Pool *pool, int max_degree, int expected_runs, Allocator *allocator)
{
    *pool = (Pool){
        .stride = (max_degree + KEY_BLOCK - 1) & -KEY_BLOCK,
        .run_capacity = expected_runs,
        .memory_limit = SIZE_MAX,
    };
    pool->runs = allocator_grow(allocator, NULL, 0, expected_runs * run_bytes(pool));
}

void
pool_clear(Pool *pool)
{
    pool->heads.count = 0;
    pool->run_count = 0;
}

/* Starts a run whose keys, with positions not yet set, and ids are in place. */
static void
open_run(Pool *pool, Allocator *allocator, int count)
{
    int32_t *keys = run_keys(pool, pool->run_count);
    int stride = pool->stride;

    for (int i = 0; i < count; i++)
        keys[i] = (keys[i] & ~POOL_POSITION_MASK) | i;
    for (int i = count; i < stride; i++)
        keys[i] = TAKEN;
    heap_push(&pool->heads, allocator,
              make_head(SIMD_CURRENT(sketch_kernels)->smallest(keys, stride), pool->run_count++));
}

/* Whether more than a third of a sample of the places hold keys below this one. */
static bool
keeps_too_many(const Pool *pool, int64_t cutoff)
{
    int places = 0;
    int below = 0;

    for (int run = 0; run < pool->run_count; run += pool->run_count / SAMPLED_RUNS + 1)
        for (int i = 0; i < pool->stride; i++, places++)
            below += run_keys(pool, run)[i] < cutoff;
    return below > places / 3;
}

/* The highest key that does not keep too many, found a bit at a time. */
static int32_t
choose_cutoff(const Pool *pool)
{
    int64_t cutoff = INT32_MIN;

    for (int64_t step = INT64_C(1) << 31; step > POOL_POSITION_MASK; step /= 2)
        if (!keeps_too_many(pool, cutoff + step))
            cutoff += step;
    return (int32_t) cutoff;
}

/* Packs the nearer candidates into the first runs, and forgets the others. */
static void
forget_farthest(Pool *pool, Allocator *allocator)
{
    int32_t cutoff = choose_cutoff(pool);
    int stride = pool->stride;
    int old_count = pool->run_count;
    int filled = 0;

    pool_clear(pool);

    /* Should the sample mislead, the second condition still leaves room. */
    for (int run = 0; run < old_count && pool->run_count < old_count * 3 / 4; run++)
    {
        const int32_t *from = run_keys(pool, run);

        for (int i = 0; i < stride; i++)
        {
            int32_t *to = run_keys(pool, pool->run_count);

            if (from[i] >= cutoff)
                continue;
            to[filled] = from[i];
            to[stride + filled] = from[stride + i];
            filled = (filled + 1) % stride;
            if (filled == 0)
                open_run(pool, allocator, stride);
        }
    }
    if (filled > 0)
        open_run(pool, allocator, filled);
}

static void
make_room(Pool *pool, Allocator *allocator)
{
    int capacity = pool->run_capacity + pool->run_capacity / 2 + 1;

    if (capacity * run_bytes(pool) > pool->memory_limit && pool->run_count > 8)
    {
        forget_farthest(pool, allocator);
        return;
    }
    pool->runs = allocator_grow(allocator, pool->runs, pool->run_count * run_bytes(pool),
                                capacity * run_bytes(pool));
    pool->run_capacity = capacity;
}

void
pool_add(Pool *pool, Allocator *allocator, const SlotId *ids, const float *distances, int count)
{
    if (count == 0)
        return;
    if (pool->run_count == pool->run_capacity)
        make_room(pool, allocator);

    int32_t *keys = run_keys(pool, pool->run_count);

    for (int i = 0; i < count; i++)
        keys[i] = ordered_bits(distances[i]);
    memcpy(keys + pool->stride, ids, count * sizeof(SlotId));
    open_run(pool, allocator, count);
}

SlotId
pool_best(Pool *pool, const Visits *skipped)
{
    while (pool->heads.count > 0)
    {
        int64_t run = pool->heads.items[0] & UINT32_MAX;
        int32_t *keys = run_keys(pool, run);
        const SlotId *ids = (const SlotId *) keys + pool->stride;
        int32_t key = (int32_t) (pool->heads.items[0] >> 32);

        if (!visits_has(skipped, ids[key & POOL_POSITION_MASK]))
            return ids[key & POOL_POSITION_MASK];
        do
        {
            keys[key & POOL_POSITION_MASK] = TAKEN;
            key = SIMD_CURRENT(sketch_kernels)->smallest(keys, pool->stride);
        } while (key != TAKEN && visits_has(skipped, ids[key & POOL_POSITION_MASK]));
        if (key == TAKEN)
            heap_pop(&pool->heads);
        else
            heap_replace_top(&pool->heads, make_head(key, run));
    }
    return NO_SLOT;
}
