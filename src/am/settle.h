/*
 * Finds the operator's own result for rows whose intervals overlap, from the heap.
 *
 * The executor could do this through xs_recheckorderby, but rows that pass through its reorder
 * queue lose their ctid, which breaks FOR UPDATE.
 */
#ifndef HNSW_AM_SETTLE_H
#define HNSW_AM_SETTLE_H

#include "nodes/execnodes.h"

#include "am/control.h"
#include "am/rows.h"

/* Starts as zeroes but for the first three fields, and lasts across rescans. */
typedef struct Settler
{
    IndexScanDesc scan;
    const HnswIndex *index;
    MemoryContext memory;

    struct IndexFetchTableData *fetch;
    TupleTableSlot *slot;
    MemoryContext row_memory;
    IndexInfo *info; /* for an index on an expression */
    EState *estate;
} Settler;

/* Makes the group's bounds equal, or returns false if it has no row that the scan could use. */
extern bool settle(Settler *settler, ScanControl *control, Datum query, RowGroup *rows);

/* Lets go of the heap page. */
extern void settler_reset(Settler *settler);
extern void settler_end(Settler *settler);

#endif
