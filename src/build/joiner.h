/* Makes a whole node: chooses its edges among its candidates, and fills them in. */
#ifndef HNSW_BUILD_JOINER_H
#define HNSW_BUILD_JOINER_H

#include "build/links.h"

typedef struct Joiner Joiner;

extern Joiner *joiner_new(Build *build, int max_offers, Size cache_memory);

/* `nearest` is the node's list in NEAREST.  The slot must start as zeroes. */
extern void joiner_make_node(Joiner *joiner, NodeNumber number, const NodeNumber *nearest,
                             Shortlist *offers, GraphNode *slot);

#endif
