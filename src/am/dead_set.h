/* The dead nodes that one VACUUM has found, within a memory limit. */
#ifndef HNSW_AM_DEAD_SET_H
#define HNSW_AM_DEAD_SET_H

#include "storage/index.h"

/* A few bits for a set of nodes: two sets with no common bit have no common node. */
typedef struct Signature
{
    uint64 bits[8];
} Signature;

typedef struct DeadSet
{
    const HnswIndex *index;
    BlockNumber blocks; /* that the sweep covers */
    int64 count;

    /* A bit for each slot.  When memory is short, blocks share words and hits are verified. */
    uint32 *words;
    BlockNumber word_count;

    /* Of the dead, and of the targets of each block's edges if memory allows. */
    Signature signature;
    Signature *targets;
} DeadSet;

extern void dead_set_init(DeadSet *set, const HnswIndex *index, BlockNumber blocks, size_t memory);
extern void dead_set_add(DeadSet *set, SlotId id);

/* May read the node, so no page may be locked. */
extern bool dead_set_has(const DeadSet *set, SlotId id);

/* Returns the first dead node after this slot, or NO_SLOT. */
extern SlotId dead_set_next(const DeadSet *set, SlotId after);

/* Records a node's edges, so that a block with no edge to the dead need not be read again. */
extern void dead_set_note_edges(DeadSet *set, BlockNumber block, const GraphNode *node);
extern bool dead_set_may_touch(const DeadSet *set, BlockNumber block);

#endif
