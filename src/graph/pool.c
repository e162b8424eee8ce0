#include "graph/pool.h"

#include "kernels/sketch.h"

/* No position is 255, so no candidate has this key. */
#define TAKEN INT32_MAX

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
    };
    pool->runs = allocator_grow(allocator, NULL, 0, expected_runs * run_bytes(pool));
}

void
pool_clear(Pool *pool)
{
    pool->heads.count = 0;
    pool->run_count = 0;
}

void
pool_add(Pool *pool, Allocator *allocator, const SlotId *ids, const float *distances, int count)
{
    int stride = pool->stride;

    if (count == 0)
        return;
    if (pool->run_count == pool->run_capacity)
    {
        pool->run_capacity += pool->run_capacity / 2 + 1;
        pool->runs = allocator_grow(allocator, pool->runs, pool->run_count * run_bytes(pool),
                                    pool->run_capacity * run_bytes(pool));
    }

    int32_t *keys = run_keys(pool, pool->run_count);

    for (int i = 0; i < count; i++)
        keys[i] = (ordered_bits(distances[i]) & ~POOL_POSITION_MASK) | i;
    for (int i = count; i < stride; i++)
        keys[i] = TAKEN;
    memcpy(keys + stride, ids, count * sizeof(SlotId));
    heap_push(&pool->heads, allocator,
              make_head(SIMD_CURRENT(sketch_kernels)->smallest(keys, stride), pool->run_count++));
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
