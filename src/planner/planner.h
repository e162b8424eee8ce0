/* The planner's hooks.  docs/planner.md describes the plans that they make. */
#ifndef HNSW_PLANNER_PLANNER_H
#define HNSW_PLANNER_PLANNER_H

extern void planner_init(void);

#endif
