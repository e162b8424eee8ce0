/*
 * Reads the visible rows of an Index Scan or a Bitmap Heap Scan in the place of its own code.  It
 * takes their TIDs early, so that the rows load side by side, and puts no row in a slot.
 */
#ifndef HNSW_PLANNER_FETCHER_H
#define HNSW_PLANNER_FETCHER_H

#include "nodes/execnodes.h"

#define FETCHER_CAPACITY 512

typedef struct QueuedRow
{
    BlockNumber block;
    OffsetNumber offset; /* InvalidOffsetNumber for every row of the page */
    bool recheck;
} QueuedRow;

/* Starts as zeroes but for the first two fields. */
typedef struct Fetcher
{
    ScanState *node;
    bool counts_ahead; /* fills the queue, since a TID costs a tenth of its row */

    /* The present row, whose page is pinned. */
    HeapTupleData tuple;
    Buffer buffer;
    QueuedRow row;
    OffsetNumber last_offset; /* to be read from that page */

    bool started; /* since the node's last rescan */
    bool ended;
    uint64 queued;
    uint64 located;
    uint64 loading;
    uint64 taken;
    int deadness; /* of the latest TIDs */
    struct BitmapCursor *bitmap;
    QueuedRow queue[FETCHER_CAPACITY];
} Fetcher;

extern bool fetcher_supports(const PlanState *node);

/* Until then the node's own code must run, which opens its index. */
extern bool fetcher_is_ready(const Fetcher *fetcher);

extern bool fetcher_next(Fetcher *fetcher);

/* Puts the present row in the node's slot.  Returns NULL if it fails the index's conditions. */
extern TupleTableSlot *fetcher_store(Fetcher *fetcher);

#endif
