/* Every difference between the supported versions of PostgreSQL. */
#ifndef HNSW_COMPAT_H
#define HNSW_COMPAT_H

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM >= 160000
#define relation_locator(relation) ((relation)->rd_locator)
#else
#define relation_locator(relation) ((relation)->rd_node)
#define DropRelationBuffers DropRelFileNodeBuffers
#define InitBufferTag(tag, locator, fork, block) INIT_BUFFERTAG(*(tag), *(locator), fork, block)
#endif

#if PG_VERSION_NUM >= 180000
#define vacuum_pause() vacuum_delay_point(false)
#define count_index_search(scan)                                                                   \
    ((scan)->instrument != NULL ? (void) (scan)->instrument->nsearches++ : (void) 0)
#else
#define vacuum_pause() vacuum_delay_point()
#define count_index_search(scan) ((void) 0)
#endif

#if PG_VERSION_NUM >= 170000
#define allow_parallel_build(routine) ((routine)->amcanbuildparallel = true)
#define is_autovacuum_worker() AmAutoVacuumWorkerProcess()
#else
#define is_autovacuum_worker() IsAutoVacuumWorkerProcess()
#define allow_parallel_build(routine) ((void) 0)
#endif

#if PG_VERSION_NUM >= 170000
#define array_length_estimate(root, array) estimate_array_length(root, array)
#else
#define array_length_estimate(root, array) estimate_array_length(array)
#endif

/* Before 17, an index supplies all of an ORDER BY or none, and none with = ANY on a later key. */
#define CORE_ORDERS_BY_PREFIX (PG_VERSION_NUM >= 170000)

/* 15 matches a bare boolean condition only to its built-in operator families. */
#define CORE_MATCHES_BOOLEAN_KEYS (PG_VERSION_NUM >= 160000)

/* 18 counts the plan nodes that a setting disables.  Earlier versions only add to their cost. */
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define sorts_descending(key) ((key)->pk_cmptype == COMPARE_GT)
#define disabled_nodes_of(path) ((path)->disabled_nodes)
#define disable_path(path) ((path)->disabled_nodes += 2)
#else
#define sorts_descending(key) ((key)->pk_strategy == BTGreaterStrategyNumber)
#define disabled_nodes_of(path) 0
#define disable_path(path) ((void) 0)
#endif

#if PG_VERSION_NUM >= 180000
#define EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define EXECUTOR_RUN_ARGUMENTS query, direction, count
#define copy_toast_snapshot(copy) (*(copy) = *get_toast_snapshot())
#else
#define EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define EXECUTOR_RUN_ARGUMENTS query, direction, count, once
#define copy_toast_snapshot(copy) init_toast_snapshot(copy)
#endif

/* Only 18 writes to the page passed in.  A lossy page has a negative count of offsets. */
#if PG_VERSION_NUM >= 180000
#define BitmapIterator TBMPrivateIterator
#define bitmap_begin tbm_begin_private_iterate
#define bitmap_end tbm_end_private_iterate
#define bitmap_next_page(iterator, page) (tbm_private_iterate(iterator, page) ? (page) : NULL)
#define bitmap_page_offsets(page, array)                                                           \
    ((page)->lossy ? -1 : tbm_extract_page_tuple(page, array, lengthof(array)))
#else
#define BitmapIterator TBMIterator
#define bitmap_begin tbm_begin_iterate
#define bitmap_end tbm_end_iterate
#define bitmap_next_page(iterator, page) ((void) (page), tbm_iterate(iterator))
#define bitmap_page_offsets(page, array)                                                           \
    (memcpy(array, (page)->offsets, Max((page)->ntuples, 0) * sizeof(OffsetNumber)),               \
     (page)->ntuples)
#endif

#if PG_VERSION_NUM >= 160000
#define tuplesort_copy_next_datum(sort, value, isnull)                                             \
    tuplesort_getdatum(sort, true, true, value, isnull, NULL)
#else
#define tuplesort_copy_next_datum(sort, value, isnull)                                             \
    tuplesort_getdatum(sort, true, value, isnull, NULL)
#endif

#endif
