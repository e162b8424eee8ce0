/* Takes over the duties of dead nodes, so that they can be freed.  For VACUUM alone. */
#ifndef HNSW_AM_DETACH_H
#define HNSW_AM_DETACH_H

#include "storage/index.h"

#define SHORTCUTS 2048

/* Starts as zeroes but for the index. */
typedef struct Detacher
{
    const HnswIndex *index;

    /* A cache of distant ancestors.  Trees only merge while it lives, so it never goes stale. */
    struct
    {
        SlotId id;
        SlotId ancestor;
    } shortcuts[SHORTCUTS];
} Detacher;

/* Gives the node's live children other parents, and its graph another entry point. */
extern void detach_node(Detacher *detacher, SlotId id);

/* Frees the node, once every dead node is detached. */
extern void detach_free(const HnswIndex *index, SlotId id);

#endif
