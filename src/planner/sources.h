/*
 * Keeps the paths for all of a query level's scans and joins, before they compute any distance.
 *
 * The relation's own list cannot be read at the LIMIT: the sorting stage frees some of its paths
 * and leaves them in the list.
 */
#ifndef HNSW_PLANNER_SOURCES_H
#define HNSW_PLANNER_SOURCES_H

#include "nodes/pathnodes.h"

/* A copy of a scan, a join or an append, over the same inputs; NULL for another kind of path. */
extern Path *path_copy(Path *path);

/* Asks for this query level's paths to be kept. */
extern void sources_want(PlannerInfo *root);

/* Keeps the relation's present paths, if they are wanted and it holds all of the level's tables. */
extern void sources_offer(PlannerInfo *root, const RelOptInfo *rel);

/* The paths that were kept, if any. */
extern List *sources_kept(PlannerInfo *root);

/* Also keeps the nested loops that look up the inner table's rows in an index, however dear. */
extern void sources_offer_loops(PlannerInfo *root, RelOptInfo *join, const RelOptInfo *outer,
                                const RelOptInfo *inner, JoinPathExtraData *extra);
extern List *sources_loops(PlannerInfo *root);

#endif
