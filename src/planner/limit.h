/* Chooses, at a LIMIT, between a search and an exact plan. */
#ifndef HNSW_PLANNER_LIMIT_H
#define HNSW_PLANNER_LIMIT_H

#include "nodes/pathnodes.h"

/* If a path of the input can search an index of ours, replaces those of the final relation. */
extern void limit_choose_plan(PlannerInfo *root, RelOptInfo *input, RelOptInfo *final,
                              const FinalPathExtraData *limit);

#endif
