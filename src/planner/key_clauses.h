/* Matches a table's restrictions to the key columns of an index of ours. */
#ifndef HNSW_PLANNER_KEY_CLAUSES_H
#define HNSW_PLANNER_KEY_CLAUSES_H

#include "nodes/pathnodes.h"

/* The IndexClauses for a scan that takes no parameter from a join, in the order of the columns. */
extern List *key_clauses(PlannerInfo *root, IndexOptInfo *index);

/* Whether this version of PostgreSQL can leave some of them out of its own ordered path. */
extern bool key_clauses_may_be_missed(const IndexOptInfo *index);

#endif
