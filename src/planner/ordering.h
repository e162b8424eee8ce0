/* Offers the index for the orderings that PostgreSQL does not match to it. */
#ifndef HNSW_PLANNER_ORDERING_H
#define HNSW_PLANNER_ORDERING_H

#include "nodes/pathnodes.h"

/* Adds paths to a table, if it has an index of ours that serves the query's first sort key. */
extern void ordering_add_paths(PlannerInfo *root, RelOptInfo *table);

/* If the input can search, marks the windows as sorted by their rank() where the query asks. */
extern void ordering_note_ranks(PlannerInfo *root, const RelOptInfo *input, RelOptInfo *windows);

#endif
