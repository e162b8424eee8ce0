/* Derives an exact plan from a search, and a search from an exact plan. */
#ifndef HNSW_PLANNER_STANDBY_H
#define HNSW_PLANNER_STANDBY_H

#include "nodes/pathnodes.h"

/* Whether a setting such as enable_seqscan = off, or our own costs, rule the path out. */
extern bool path_is_disabled(const Path *path);

/* Whether the path needs no search and is not disabled. */
extern bool path_is_exact(PlannerInfo *root, Path *path);

/* The cheapest such path, or NULL. */
extern Path *cheapest_exact_path(PlannerInfo *root, List *paths);

/* The best exact way to the rows of the query level's scans and joins; NULL if there is none. */
extern Path *standby_input(PlannerInfo *root);

/* The same in parallel, with the workers computing the distances too; NULL if there is none. */
extern Path *standby_input_in_parallel(PlannerInfo *root, const Path *input);

/* The search's path, with its scans and joins replaced by a sort of that input. */
extern Path *standby_path(PlannerInfo *root, RelOptInfo *rel, Path *search, Path *input, bool eager,
                          double rows_wanted);

/*
 * The paths that result from replacing this one's first sort with a search.  PostgreSQL discards
 * such paths early when it expects very few rows, which is when its estimate is least to be
 * trusted.
 */
extern List *searches_for(PlannerInfo *root, RelOptInfo *rel, Path *exact);

#endif
