/* Turns the scans of an exact plan into lookups in the table's other indexes. */
#ifndef HNSW_PLANNER_LOOKUPS_H
#define HNSW_PLANNER_LOOKUPS_H

#include "nodes/pathnodes.h"

/* A plain index scan in place of a small bitmap scan, and otherwise the same path. */
extern Path *lookups_for_few_rows(Path *path);

/* The path with the most direct lookups that there are in each table that has an index of ours. */
extern Path *lookups_throughout(PlannerInfo *root, Path *path);

#endif
