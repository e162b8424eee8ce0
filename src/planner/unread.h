/* Spares a plan the sort keys that nothing reads. */
#ifndef HNSW_PLANNER_UNREAD_H
#define HNSW_PLANNER_UNREAD_H

#include "nodes/pathnodes.h"
#include "nodes/plannodes.h"

/* The Limit's columns must be the final ones of its query level. */
extern void unread_sort_keys_drop(PlannerInfo *root, Limit *limit);

#endif
