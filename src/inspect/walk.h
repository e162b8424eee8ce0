/* Walks over an index's pages and trees, with no lock held while a visitor runs. */
#ifndef HNSW_INSPECT_WALK_H
#define HNSW_INSPECT_WALK_H

#include "storage/index.h"

typedef struct SlotVisitor
{
    void (*node)(SlotId id, const GraphNode *node, void *context); /* NULL for a free slot */
    void (*cell)(SlotId id, const AnyCell *cell, void *context);   /* optional */
    void *context;
} SlotVisitor;

/* Visits every slot of the index's first blocks, including the node slots never yet used. */
extern void walk_slots(const HnswIndex *index, BlockNumber blocks, SlotVisitor visitor);

/* Counts, up to `limit`, the live nodes that pinned edges join to this one, itself included. */
extern int64 walk_tree(const HnswIndex *index, SlotId top, int64 limit);

#endif
