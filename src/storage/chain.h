/*
 * Chains of cells: a node's further TIDs, a graph's rows that have no node, and its members.
 *
 * An item stays in its place until VACUUM clears it, and cells are freed only from a chain that is
 * all empty.  So a reader with no lock on the owner still meets every item that was there when it
 * began and has not been cleared; all else that it may meet is newer than its snapshot.
 */
#ifndef HNSW_STORAGE_CHAIN_H
#define HNSW_STORAGE_CHAIN_H

#include "storage/change.h"

/* Names a chain, with enough of its owner to notice that the owner has gone. */
typedef struct ChainRef
{
    SlotId owner;
    SlotKind owner_kind;
    SlotKind cell_kind;
    Placement placement; /* of a graph's rows */
    uint64 graph;
    uint64 hash; /* of a node */
} ChainRef;

extern ChainRef chain_of_node(SlotId id, const GraphNode *node);
extern ChainRef chain_of_members(SlotId graph_id, uint64 key);
extern ChainRef chain_of_outside(SlotId graph_id, uint64 key, Placement placement);

/* Returns false if the owner is dead or gone.  A node's own places for TIDs are filled first. */
extern bool chain_append(const HnswIndex *index, const ChainRef *ref, Tid item);

typedef bool (*ItemTest)(Tid item, void *context);

/*
 * For VACUUM alone.  Offers each item of the cells once, with no lock held, and clears those that
 * `is_gone` picks.  Frees the cells if none is left.
 */
extern void chain_vacuum(const HnswIndex *index, const ChainRef *ref, SlotId head, ItemTest is_gone,
                         void *context);

typedef struct ChainCursor
{
    const HnswIndex *index;
    SlotId owner;
    SlotKind cell_kind;
    LoopGuard guard;
    int position;
    AnyCell cell; /* a copy */
} ChainCursor;

extern void chain_open(ChainCursor *cursor, const HnswIndex *index, SlotId owner,
                       SlotKind cell_kind, SlotId head);
extern bool chain_next(ChainCursor *cursor, Tid *item);

#endif
