/*
 * HnswSearch sits above a LIMIT.  It lets the index scans beneath it search their graphs, holds the
 * rows, and does the work again exactly if the search fell short or was losing to an exact plan.
 */
#ifndef HNSW_PLANNER_GUARD_H
#define HNSW_PLANNER_GUARD_H

#include "nodes/pathnodes.h"

#include "planner/race.h"

extern void guard_register(void);

/* Both are LimitPaths with the same columns.  The standby is NULL unless the odds have one. */
extern Path *guard_path(RelOptInfo *rel, Path *search, Path *standby, const Odds *odds);

#endif
