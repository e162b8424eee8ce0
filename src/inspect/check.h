/* The parts of hnsw_check.  They assume that nothing writes to the index meanwhile. */
#ifndef HNSW_INSPECT_CHECK_H
#define HNSW_INSPECT_CHECK_H

#include "inspect/ledger.h"
#include "inspect/target.h"
#include "storage/chain.h"

typedef struct Check
{
    Target *target;
    const HnswIndex *index;
    Meta meta;
    BlockNumber blocks;
    Snapshot snapshot;

    Ledger *rows;    /* heap TIDs */
    Ledger *cells;   /* and the links to them */
    Ledger *members; /* ground nodes, with key columns */

    uint8 *node_slots;  /* for each block, 0 until known, then 1 more than its node slots */
    int64 ground_nodes; /* live ones */
    int64 tree_nodes;   /* those in the tree of a root or an orphan */
} Check;

extern void slot_damaged(const Check *check, SlotId id, const char *damage)
    __attribute__((noreturn));

/* check_nodes.c */
extern void check_node(SlotId id, const GraphNode *node, void *context);
extern void check_graph_starts(Check *check, SlotId id, const GraphCell *graph);
extern void check_trees(Check *check);

/* check_cells.c */
extern void check_cell(SlotId id, const AnyCell *cell, void *context);
extern void check_cell_links(Check *check);

/* Enters a chain's cells and items in the ledgers, and returns how many items it has. */
extern int64 check_chain(Check *check, ChainRef ref, Chain chain, Facts facts);

/* check_rows.c */
extern Facts facts_of_node(const Layout *layout, const GraphNode *node);
extern void check_list_row(Check *check, Tid tid, Facts facts);
extern void check_rows(Check *check);

#endif
