/*
 * The best-first search of one level of a graph, and the greedy descent to that level.
 *
 * The pool holds estimates, and the window holds the distances of the nearest expanded nodes.
 * The search rests when no estimate is inside the window, and goes on if the window is widened.
 * It holds one node at a time, and skips links that no longer lead where they did.
 */
#ifndef HNSW_GRAPH_SEARCH_H
#define HNSW_GRAPH_SEARCH_H

#include <math.h>

#include "graph/pool.h"
#include "graph/probe.h"

/* Candidates that are taken together.  It is fixed, so that results never depend on timing. */
#define SEARCH_BATCH 6

/* Where nodes come from. */
typedef struct NodeSource
{
    /* Returns NULL if the slot holds no node.  Releases the node that was read before. */
    const GraphNode *(*read)(struct NodeSource *source, SlotId id);
    void (*release)(struct NodeSource *source);

    /* Hints: these nodes will be read soon, and then, the start of this one is about to be. */
    void (*locate)(struct NodeSource *source, const SlotId *ids, int count);
    void (*prefetch)(struct NodeSource *source, SlotId id, int bytes);
} NodeSource;

typedef struct Search Search;

/* Sees each live node that is expanded, and returns the distance at which it enters the window. */
typedef float (*SearchVisitor)(Search *search, SlotId id, const GraphNode *node, float distance);

struct Search
{
    NodeSource *source;
    Allocator allocator;
    const Probe *probe;
    SearchVisitor visitor; /* may be NULL */
    void *owner;
    bool stopped; /* a visitor may set this */

    uint64_t graph;
    bool any_graph;
    int level;
    int width;

    Pool pool;
    Heap window;     /* complemented ordered_bits, so that the farthest is on top */
    Heap outside;    /* the ordered_bits of the other expanded nodes */
    Visits expanded; /* with a distance of NaN, those that were skipped or are only taken */
    Visits measured; /* without sketches: the neighbours that have been read */
    SlotId taken[SEARCH_BATCH]; /* out of the pool, and next to be expanded */
    int taken_count;
    int64_t hops;

    /* The nearest node on this level, a live one if there is any. */
    SlotId nearest;
    SlotId nearest_down;
    float nearest_distance;
    bool nearest_is_live;
};

/* `width` only sizes the first allocations. */
extern void search_init(Search *search, NodeSource *source, Allocator allocator, const Probe *probe,
                        int width);

/* Forgets everything, and readies a search of this level with no candidates and no visitor. */
extern void search_begin(Search *search, uint64_t graph, int level, int width);

/* Adds a node that will be expanded whatever its distance. */
extern void search_seed(Search *search, SlotId id);

/* Keeps a node from being expanded. */
extern void search_skip(Search *search, SlotId id);

/* Reads a node from the source, or returns NULL unless it is on this level of this graph. */
extern const GraphNode *search_read(const Search *search, SlotId id);

/* Expands one node and returns true, or returns false when the search rests. */
extern bool search_step(Search *search);

/* Steps until the search rests. */
extern void search_run(Search *search);

extern void search_widen(Search *search, int width);

/*
 * The number of dimensions in which evenly spread points would have the window's distances.  Those
 * must be squared lengths.  It is +Infinity if they are all equal.
 */
extern float search_local_dimensions(const Search *search);

/* Descends from an entry on `from_level`, and returns a near node on `to_level` or NO_SLOT. */
extern SlotId search_descend(Search *search, uint64_t graph, SlotId entry, int from_level,
                             int to_level);

/* The probe's distance to this node if the search has measured it, and otherwise `unknown`. */
extern float search_known_distance(const Search *search, SlotId id, float unknown);

static inline bool
search_has_expanded(const Search *search, SlotId id)
{
    const Visit *visit = visits_place(&search->expanded, id);

    return visit->id == id && !isnan(visit->distance);
}

/* Whether a node at these ordered_bits would be in the window now. */
static inline bool
search_admits(const Search *search, int32_t key)
{
    return search->window.count < search->width || key < ~search->window.items[0];
}

#endif
