/* The heaps and hash tables of a search, in memory that its host provides. */
#ifndef HNSW_GRAPH_CONTAINERS_H
#define HNSW_GRAPH_CONTAINERS_H

#include "graph/node.h"
#include "kernels/half.h"

typedef struct Allocator
{
    /* Never returns NULL.  The host frees everything at once when the search is over. */
    void *(*allocate)(void *context, size_t size);
    void (*free)(void *memory);
    void *context;
    size_t used;
} Allocator;

/* Returns a larger block that starts with the first `kept` bytes of the old one. */
extern void *allocator_grow(Allocator *allocator, void *old, size_t kept, size_t size);

/* An integer that orders as the float does. */
static inline int32_t
ordered_bits(float value)
{
    int32_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return bits ^ ((bits >> 31) & INT32_MAX);
}

static inline float
float_of_ordered(int32_t key)
{
    return float_from_bits((uint32_t) (key ^ ((key >> 31) & INT32_MAX)));
}

/* A binary heap with its smallest item on top. */
typedef struct Heap
{
    int64_t *items;
    int count;
    int capacity;
} Heap;

extern void heap_push(Heap *heap, Allocator *allocator, int64_t item);
extern void heap_replace_top(Heap *heap, int64_t item);
extern int64_t heap_pop(Heap *heap);

typedef struct Visit
{
    SlotId id;
    float distance;
} Visit;

/* The nodes that have been measured: an open hash table, at most half full. */
typedef struct Visits
{
    Visit *places;
    uint32_t count;
    uint32_t mask;
} Visits;

extern void visits_init(Visits *visits, Allocator *allocator, int expected);
extern void visits_clear(Visits *visits);

/* The node must not be there yet. */
extern void visits_add(Visits *visits, Allocator *allocator, SlotId id, float distance);

/* Returns the node's place, or the empty one that it would take. */
static inline Visit *
visits_place(const Visits *visits, SlotId id)
{
    uint32_t place = (uint32_t) ((id * UINT64_C(0x9E3779B97F4A7C15)) >> 32) & visits->mask;

    while (visits->places[place].id != id && visits->places[place].id != NO_SLOT)
        place = (place + 1) & visits->mask;
    return &visits->places[place];
}

/* NO_SLOT counts as present, so that nothing follows a link to it. */
static inline bool
visits_has(const Visits *visits, SlotId id)
{
    return visits_place(visits, id)->id == id;
}

#endif
