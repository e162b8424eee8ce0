/* Tells early which rows a Sort that keeps only its first few would discard. */
#ifndef HNSW_PLANNER_CUTOFF_H
#define HNSW_PLANNER_CUTOFF_H

#include "lib/binaryheap.h"
#include "nodes/execnodes.h"
#include "utils/sortsupport.h"

/* Starts as zeroes, and then admits every row. */
typedef struct Cutoff
{
    binaryheap *best; /* the first keys of the best rows so far, with the worst on top */
    SortSupportData order;
} Cutoff;

/* Forgets the rows seen, and takes the Sort's present bound. */
extern void cutoff_restart(Cutoff *cutoff, const SortState *sort);

/* False if enough of the rows seen sort before this one. */
extern bool cutoff_admits(Cutoff *cutoff, TupleTableSlot *row);

/* The key that a row must not sort after, once enough rows have been seen. */
extern bool cutoff_worst(const Cutoff *cutoff, Datum *key);

#endif
