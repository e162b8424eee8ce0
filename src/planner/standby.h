/* Builds the exact plan that can take over from a search. */
#ifndef HNSW_PLANNER_STANDBY_H
#define HNSW_PLANNER_STANDBY_H

#include "nodes/pathnodes.h"

/* Whether a setting such as enable_seqscan = off, or our own costs, rule the path out. */
extern bool path_is_disabled(const Path *path);

/* The cheapest path of the relation that needs no search and is not disabled; or NULL. */
extern Path *cheapest_exact_path(PlannerInfo *root, const RelOptInfo *rel);

/* The best exact way to the rows that the search's scans and joins yield; NULL if there is none. */
extern Path *standby_input(PlannerInfo *root, Path *search);

/* Whether that input cannot be read without computing the distances. */
extern bool standby_is_eager(const Path *input);

/* The search's path, with its scans and joins replaced by a sort of that input. */
extern Path *standby_path(PlannerInfo *root, RelOptInfo *rel, Path *search, Path *input,
                          double rows_wanted);

#endif
