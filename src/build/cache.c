#include "postgres.h"

#include "build/cache.h"

/* Where nothing has to make way, nodes are read this many at a time. */
#define RUN_NODES 16

NodeCache
cache_new(Build *build, Size memory)
{
    Size size = build->index.layout.edges_offset;
    uint32 total = build->shared->nodes;
    Size capacity = Min(total, memory / (size + sizeof(NodeNumber)));
    NodeCache cache = {
        .source = &build->arrays[NODES],
        .total = total,
        .capacity = (uint32) capacity,
        .size = size,
        .held = palloc_extended(capacity * sizeof(NodeNumber), MCXT_ALLOC_HUGE),
        .nodes = (char *) CACHELINEALIGN(
            palloc_extended(capacity * size + PG_CACHE_LINE_SIZE, MCXT_ALLOC_HUGE)),
    };

    for (Size i = 0; i < capacity; i++)
        cache.held[i] = NO_NODE;
    return cache;
}

void
cache_load(NodeCache *cache, NodeNumber number)
{
    uint32 run = cache->capacity == cache->total ? RUN_NODES : 1;
    NodeNumber first = number - number % run;
    uint32 count = Min(run, cache->total - first);
    uint32 place = first % cache->capacity;

    scratch_read(cache->source, first, count, cache->nodes + place * cache->size);
    for (uint32 i = 0; i < count; i++)
        cache->held[place + i] = first + i;
}
