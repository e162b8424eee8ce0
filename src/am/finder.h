/*
 * Finds a scan's rows and hands them to its ranking: those outside the graphs at once, then nodes
 * by the graph search as far as they are wanted, and by a sweep when the search cannot go on.
 */
#ifndef HNSW_AM_FINDER_H
#define HNSW_AM_FINDER_H

#include "am/control.h"
#include "am/key.h"
#include "am/ranking.h"
#include "storage/directory.h"
#include "storage/reader.h"

typedef enum FinderState
{
    FINDER_SEARCHING,
    FINDER_FINISHED, /* every row is in the ranking, or hnsw.max_scan_tuples allows no more */
    FINDER_STOPPED,  /* by ScanControl.keep_going */
} FinderState;

typedef struct Finder
{
    /* Set by the caller, with the rest zeroed. */
    const HnswIndex *index;
    ScanControl *control;
    Ranking *ranking;
    KeySet keys;
    const Probe *probe; /* NULL unless `query` is PLACE_GRAPH */
    Placement query;
    bool nulls_only;
    size_t memory_limit;

    FinderState state;
    bool has_search;
    bool was_capped;
    int64 covered; /* the groups that may leave the ranking before the search must widen */
    int64 nodes;   /* expanded or swept */
    List *starts;
    Reader reader;
    Search search;
} Finder;

extern void finder_start(Finder *finder);

/* Whether a search is past hnsw.max_scan_tuples at this count of nodes, expanded or returned. */
extern bool finder_is_capped(Finder *finder, int64 count);

/* Whether the group of this rank, counted from 1, may leave the ranking. */
static inline bool
finder_covers(const Finder *finder, int64 rank)
{
    return finder->state != FINDER_SEARCHING ||
           (rank <= finder->covered && !ranking_has_spilled(finder->ranking));
}

/* Finds enough that it may. */
extern void finder_cover(Finder *finder, int64 rank);

#endif
