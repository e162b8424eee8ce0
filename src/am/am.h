/* The access method's callbacks. */
#ifndef HNSW_AM_AM_H
#define HNSW_AM_AM_H

#include "access/amapi.h"
#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

/* The strategy of a key column's equality and of the last column's distance. */
#define KEY_STRATEGY 2
#define DISTANCE_STRATEGY 1

/* The support function of a distance's operator class: the operator's own function. */
#define DISTANCE_PROC 1

extern IndexBuildResult *hnsw_build(Relation heap, Relation relation, IndexInfo *info);
extern void hnsw_build_empty(Relation relation);
extern char *hnsw_build_phase_name(int64 phase);

extern bool hnsw_insert(Relation relation, Datum *values, bool *isnull, ItemPointer tid,
                        Relation heap, IndexUniqueCheck unique, bool unchanged, IndexInfo *info);

extern IndexBulkDeleteResult *hnsw_bulk_delete(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
                                               IndexBulkDeleteCallback is_dead, void *state);
extern IndexBulkDeleteResult *hnsw_vacuum_cleanup(IndexVacuumInfo *info,
                                                  IndexBulkDeleteResult *stats);

extern IndexScanDesc hnsw_begin_scan(Relation relation, int key_count, int order_count);
extern void hnsw_rescan(IndexScanDesc descriptor, ScanKey keys, int key_count, ScanKey orders,
                        int order_count);
extern bool hnsw_get_tuple(IndexScanDesc descriptor, ScanDirection direction);
extern void hnsw_end_scan(IndexScanDesc descriptor);

/* An index is ours exactly when this is its amcostestimate. */
extern void hnsw_cost_estimate(PlannerInfo *root, IndexPath *path, double loop_count,
                               Cost *startup_cost, Cost *total_cost, Selectivity *selectivity,
                               double *correlation, double *pages);

extern bool hnsw_validate(Oid opclass);

#endif
