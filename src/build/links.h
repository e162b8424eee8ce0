/*
 * Offers of edges, carried from the node that makes them to the node that may keep them.
 *
 * LINKS is a series of pieces, each with offers to one bucket of nodes.  A piece starts with a word
 * that leads to the bucket's piece before.
 */
#ifndef HNSW_BUILD_LINKS_H
#define HNSW_BUILD_LINKS_H

#include "build/build.h"
#include "kernels/shortlist.h"

/* A node with too many offers keeps those of the lowest priority numbers. */
#define PRIORITY_PINNED 0
#define PRIORITY_BITS 14

/* For an edge whose length has this key; shorter edges come first. */
static inline int
link_priority(uint32 length_key)
{
    return Max((int) (length_key >> (31 - PRIORITY_BITS)), PRIORITY_PINNED + 1);
}

typedef struct LinkWriter LinkWriter;

/* Divides the nodes into buckets of whole pages. */
extern void links_prepare(Build *build);

extern LinkWriter *links_begin(Build *build);
extern void links_offer(LinkWriter *writer, NodeNumber from, NodeNumber to, int priority);
extern void links_flush(LinkWriter *writer);

/* Adds the targets of the edges offered to a bucket's nodes to their lists. */
extern void links_gather(Build *build, NodeNumber first, Shortlist *lists);

/* A key in those lists is the priority, then bits that break ties. */
#define LINK_TIE_BITS (30 - PRIORITY_BITS)

static inline bool
link_is_pinned(int32 key)
{
    return key >> LINK_TIE_BITS == PRIORITY_PINNED;
}

#endif
