/* VACUUM's repairs of the graph around dead nodes.  They allocate in the current context. */
#ifndef HNSW_AM_REPAIR_H
#define HNSW_AM_REPAIR_H

#include "am/dead_set.h"

/* Replaces a live node's edges to the dead.  `node` is a copy that may be overwritten. */
extern void repair_edges(const DeadSet *dead, SlotId id, GraphNode *node);

#endif
