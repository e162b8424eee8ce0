/*
 * HnswNullsFirst sits on an index scan and moves its NULL and NaN rows from the end to the front.
 * That is where ORDER BY 1 - distance DESC puts them.
 */
#ifndef HNSW_PLANNER_NULLS_FIRST_H
#define HNSW_PLANNER_NULLS_FIRST_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

extern void nulls_first_register(void);

/* If both kinds of row are moved, NULL comes before NaN. */
extern Path *nulls_first_path(IndexPath *scan, bool moves_nulls, bool moves_nans);

/* The index scan beneath, if this is such a node; otherwise NULL. */
extern Path *nulls_first_input(Path *path);
extern PlanState *nulls_first_input_state(PlanState *node);

#endif
