/* Turns the scans of an exact plan into lookups in the table's other indexes. */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "optimizer/paths.h"

#include "am/cost.h"
#include "planner/lookups.h"
#include "planner/sources.h"
#include "planner/standby.h"

/* Up to this many rows, a bitmap gains little by fetching them in page order. */
#define MAX_UNSORTED_FETCHES 2000

/* A bitmap is built whole before its first row, however many rows there turn out to be. */
static Path *
without_bitmap(Path *path, double max_rows)
{
    IndexPath *scan =
        IsA(path, BitmapHeapPath) ? (IndexPath *) ((BitmapHeapPath *) path)->bitmapqual : NULL;

    if (!scan || !IsA(scan, IndexPath) || scan->indexinfo->relam != BTREE_AM_OID ||
        scan->path.param_info != path->param_info ||
        scan->indexselectivity * path->parent->tuples > max_rows)
        return path;
    return &scan->path;
}

Path *
lookups_for_few_rows(Path *path)
{
    return without_bitmap(path, MAX_UNSORTED_FETCHES);
}

static List *
other_indexes(const RelOptInfo *table)
{
    List *others = NIL;
    ListCell *cell;

    foreach (cell, table->indexlist)
        if (!index_is_ours(lfirst(cell)))
            others = lappend(others, lfirst(cell));
    return others;
}

/* PostgreSQL discards the index scans that lose to a sequential one, so they are made again. */
static Path *
without_sequential_scan(PlannerInfo *root, Path *path, List *indexes)
{
    RelOptInfo *table = path->parent;
    RelOptInfo saved = *table;
    List *scans = NIL;
    ListCell *cell;

    if (indexes == NIL || table->baserestrictinfo == NIL || path->param_info)
        return path;
    table->pathlist = NIL;
    table->indexlist = indexes;
    table->reltarget = path->pathtarget;
    table->consider_parallel = false;
    create_index_paths(root, table);
    foreach (cell, table->pathlist)
        if (!((Path *) lfirst(cell))->param_info)
            scans = lappend(scans, lfirst(cell));
    *table = saved;

    Path *cheapest = cheapest_exact_path(root, scans);

    return cheapest ? cheapest : path;
}

static Path *
lookups_in_table(PlannerInfo *root, Path *path)
{
    List *indexes = other_indexes(path->parent);

    if (list_length(indexes) == list_length(path->parent->indexlist))
        return path;
    if (path->pathtype == T_SeqScan)
        path = without_sequential_scan(root, path, indexes);
    return without_bitmap(path, path->parent->tuples);
}

Path *
lookups_throughout(PlannerInfo *root, Path *path)
{
    ListCell *cell;

    check_stack_depth();
    if (IsA(path, NestPath) || IsA(path, HashPath))
    {
        JoinPath *join = (JoinPath *) path_copy(path);

        join->outerjoinpath = lookups_throughout(root, join->outerjoinpath);
        if (IsA(path, NestPath) && join->jointype == JOIN_INNER)
            join->innerjoinpath = lookups_throughout(root, join->innerjoinpath);
        return &join->path;
    }
    if (!IsA(path, AppendPath))
        return lookups_in_table(root, path);

    AppendPath *append = (AppendPath *) path_copy(path);

    append->subpaths = list_copy(append->subpaths);
    foreach (cell, append->subpaths)
        lfirst(cell) = lookups_throughout(root, lfirst(cell));
    return &append->path;
}
