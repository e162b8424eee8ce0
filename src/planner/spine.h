/*
 * The spine of a plan: the nodes through which rows stream in order from our index scans, each of
 * which reads its input afresh when it is rescanned.  A LIMIT steers the scans on its spine.  Any
 * other scan, such as one beneath a Sort or a Hash, is left to be exact.
 */
#ifndef HNSW_PLANNER_SPINE_H
#define HNSW_PLANNER_SPINE_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

typedef struct SpineScan
{
    PlannerInfo *root; /* of the query level that holds the scan */
    IndexPath *path;
} SpineScan;

/* The SpineScans of a path, whose own query level is root. */
extern List *spine_scans(PlannerInfo *root, Path *path);

/* The input of a path that has just one, whether or not it is on the spine; otherwise NULL. */
extern Path *path_input(Path *path);

/* The branches of an Append or a Merge Append; otherwise NIL. */
extern List *path_branches(Path *path);

/* A copy of a path that has one input, over another input. */
extern Path *path_with_input(Path *path, Path *input);

/* The IndexScanStates on the spine beneath a Limit.  Also reports any window function on it. */
extern List *spine_scan_states(LimitState *limit, bool *has_window);

#endif
