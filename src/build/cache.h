/* Copies of NODES, for reading at random.  Nodes that lie together have numbers close together. */
#ifndef HNSW_BUILD_CACHE_H
#define HNSW_BUILD_CACHE_H

#include "build/points.h"

/* A node's place is its number modulo the capacity. */
typedef struct NodeCache
{
    Scratch *source;
    uint32 total;
    uint32 capacity;
    Size size;
    NodeNumber *held;
    char *nodes;
} NodeCache;

extern NodeCache cache_new(Build *build, Size memory);
extern void cache_load(NodeCache *cache, NodeNumber number);

/* The node lasts until the next is asked for. */
static inline const GraphNode *
cache_node(NodeCache *cache, NodeNumber number)
{
    uint32 place = number % cache->capacity;

    if (cache->held[place] != number)
        cache_load(cache, number);
    return (const GraphNode *) (cache->nodes + place * cache->size);
}

static inline void
cache_prefetch(const NodeCache *cache, NodeNumber number)
{
    uint32 place = number % cache->capacity;

    __builtin_prefetch(&cache->held[place]);
    prefetch_bytes(cache->nodes + place * cache->size, Min(cache->size, 1024));
}

#endif
