/* The rows that share one value, as a scan carries them from the index to the executor. */
#ifndef HNSW_AM_ROWS_H
#define HNSW_AM_ROWS_H

#include <math.h>

#include "storage/chain.h"

/* A distance as an integer that sorts as float8 does, with NULL last. */
typedef int64 SortKey;

#define SORT_KEY_FIRST PG_INT64_MIN
#define SORT_KEY_NAN (PG_INT64_MAX - 1)
#define SORT_KEY_NULL PG_INT64_MAX

static inline SortKey
sort_key(double distance)
{
    int64 bits;

    if (isnan(distance))
        return SORT_KEY_NAN;
    memcpy(&bits, &distance, sizeof(bits));
    return bits < 0 ? -(bits & PG_INT64_MAX) : bits;
}

typedef struct RowGroup
{
    SortKey low; /* the operator's result lies between these, and is known when they are equal */
    SortKey high;
    SlotId owner;
    SlotId more; /* the head of the owner's chain of TIDs */
    Tid tids[NODE_TIDS];
    uint32 unused;
} RowGroup;

static inline RowGroup
rows_of_node(SlotId id, const GraphNode *node, SortKey low, SortKey high)
{
    RowGroup rows = {.low = low, .high = high, .owner = id, .more = node->more_tids.head};

    memcpy(rows.tids, node->tids, sizeof(rows.tids));
    return rows;
}

typedef struct RowCursor
{
    Tid tids[NODE_TIDS];
    int position;
    ChainCursor chain;
} RowCursor;

static inline void
rows_open(RowCursor *cursor, const HnswIndex *index, const RowGroup *rows)
{
    memcpy(cursor->tids, rows->tids, sizeof(cursor->tids));
    cursor->position = 0;
    chain_open(&cursor->chain, index, rows->owner, SLOT_TIDS, rows->more);
}

static inline bool
rows_next(RowCursor *cursor, Tid *tid)
{
    while (cursor->position < NODE_TIDS)
    {
        *tid = cursor->tids[cursor->position++];
        if (tid_is_used(tid))
            return true;
    }
    return chain_next(&cursor->chain, tid);
}

#endif
