/*
 * What an index scan costs.
 *
 * Work is counted in units of about a microsecond.  PostgreSQL's own costs charge for cached pages
 * as if they were read from disk and nothing for detoasting, so they cannot tell a search from an
 * exact scan to within a factor of two.
 */
#ifndef HNSW_AM_COST_H
#define HNSW_AM_COST_H

#include "nodes/pathnodes.h"

#include "types/value.h"

/* Reading a node during a sweep, and sorting its row. */
#define SWEEP_WORK 0.6

/* Fetching a heap row by its TID. */
#define FETCH_WORK 0.8

/* The rows that a LIMIT is taken to ask for when only the executor will know. */
#define ASSUMED_LIMIT 10

typedef struct ScanModel
{
    double members;       /* rows in the graphs that the scan searches */
    double graphs;        /* how many those are */
    double node_work;     /* expanding one node */
    double distance_work; /* the operator on one heap row, with its detoasting */
    bool toasted;
} ScanModel;

extern bool index_is_ours(const IndexOptInfo *index);

/* Whether this SQL function is one of our distances, and if so which. */
extern bool function_is_distance(Oid function, ValueKind *kind, Metric *metric);

/* Whether a LIMIT at this query level or above it might end a scan early. */
extern bool query_is_limited(const PlannerInfo *root);

/* The path must be an ordered one, on an index of ours. */
extern ScanModel scan_model(PlannerInfo *root, const IndexPath *path);

/* The work inside the index of returning this many rows by searching, for a LIMIT. */
extern double search_work(const ScanModel *model, double rows, double limit);

extern Cost work_to_cost(double work);

#endif
