/* Lets a LIMIT further up reach a search in a subquery that has none of its own. */
#ifndef HNSW_PLANNER_SUBQUERY_H
#define HNSW_PLANNER_SUBQUERY_H

#include "nodes/pathnodes.h"

/* Call this while the query level's tables are given their paths. */
extern void subquery_expect_limit(PlannerInfo *root);

#endif
