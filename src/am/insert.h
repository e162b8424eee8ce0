/* Adds one row to an index. */
#ifndef HNSW_AM_INSERT_H
#define HNSW_AM_INSERT_H

#include "storage/index.h"

/* Adds a row that has no node. */
extern void insert_outside(const HnswIndex *index, uint64 key, Placement placement, Tid tid);

#endif
