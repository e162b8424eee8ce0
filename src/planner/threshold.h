/* Finds the filters of an index scan that put an upper bound on its own distance. */
#ifndef HNSW_PLANNER_THRESHOLD_H
#define HNSW_PLANNER_THRESHOLD_H

#include "nodes/execnodes.h"

/* A list for thresholds_evaluate, which lives in the current memory context. */
extern List *thresholds_find(IndexScanState *scan);

/* The distance beyond which no row passes, given the scan's current keys; or +Infinity. */
extern double thresholds_evaluate(List *thresholds, IndexScanState *scan);

/* NaN is greater than any number, so it passes a least similarity. */
extern bool thresholds_pass_nan(List *thresholds);

#endif
