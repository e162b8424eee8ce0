/* Connects one node to its neighbours: what inserts and VACUUM's repairs have in common. */
#ifndef HNSW_AM_LINKER_H
#define HNSW_AM_LINKER_H

#include "graph/edges.h"
#include "storage/change.h"
#include "storage/reader.h"

typedef struct Linker
{
    const HnswIndex *index;
    const GraphNode *node; /* a copy of the node being linked, at least its header and code */
    const Probe *probe;
    Probe *other; /* scratch */
    Reader reader;
    Search search;

    /* Each item is a copy of the candidate's header and code. */
    Candidate *candidates;
    int count;
    int capacity;

    bool wants_twin;
    SlotId twin; /* a sharable node with the same value, which ends the search */
} Linker;

/* The width of the search for a new node's neighbours. */
extern int linker_width(const HnswIndex *index);

/* Allocates in the current memory context.  The probe must hold the node's value. */
extern void linker_init(Linker *linker, const HnswIndex *index, const GraphNode *node,
                        const Probe *probe);

/* Drops the candidates, and begins a search of this level whose finds become candidates. */
extern void linker_begin(Linker *linker, int level, int width);

/* Runs that search from this node, which may be NO_SLOT. */
extern void linker_search(Linker *linker, SlotId start);

/* Makes a live node of this level a candidate, which the search then passes over. */
extern Candidate *linker_consider(Linker *linker, SlotId id);

/* Puts the candidates that deserve an edge first, and returns how many they are. */
extern int linker_choose(Linker *linker);

extern void linker_make_edge(const Linker *linker, const Candidate *candidate, Edge *edge);

/* The draft of a live node on the search's level and in its graph, or NULL. */
extern GraphNode *linker_edit(const Linker *linker, Change *change, SlotId id);

/* Offers a draft an edge to the node being linked.  One with EDGE_PINNED needs edges_can_pin. */
extern void linker_offer(const Linker *linker, GraphNode *from, SlotId id, uint8 flags);

/* Offers each of these nodes that edge, unpinned, in changes of its own. */
extern void linker_link_back(const Linker *linker, const SlotId *neighbours, int count, SlotId id);

/*
 * Finds a live node with room for a pinned edge: the first accepted candidate that has some, or
 * else a descendant of one, or of the root.  Returns NO_SLOT if not even the root is live.
 */
typedef bool (*ParentTest)(SlotId id, void *context);
extern SlotId linker_find_parent(Linker *linker, SlotId root, ParentTest accepts, void *context);

#endif
