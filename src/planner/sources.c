/* Keeps the paths for all of a query level's scans and joins. */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "utils/memutils.h"

#include "planner/nulls_first.h"
#include "planner/sources.h"

/* The paths live in a second final relation, which differs from the real one by naming tables. */
static RelOptInfo *
find_keeper(const PlannerInfo *root)
{
    ListCell *cell;

    foreach (cell, root->upper_rels[UPPERREL_FINAL])
        if (lfirst_node(RelOptInfo, cell)->relids != NULL)
            return lfirst(cell);
    return NULL;
}

void
sources_want(PlannerInfo *root)
{
    fetch_upper_rel(root, UPPERREL_FINAL, root->all_baserels);
}

/* 0 for a kind of path that is not worth keeping. */
static size_t
path_size(Path *path)
{
    switch (nodeTag(path))
    {
        case T_Path:
            return sizeof(Path);
        case T_IndexPath:
            return sizeof(IndexPath);
        case T_BitmapHeapPath:
            return sizeof(BitmapHeapPath);
        case T_AppendPath:
            return sizeof(AppendPath);
        case T_MergeAppendPath:
            return sizeof(MergeAppendPath);
        case T_NestPath:
            return sizeof(NestPath);
        case T_MergePath:
            return sizeof(MergePath);
        case T_HashPath:
            return sizeof(HashPath);
        case T_CustomPath:
            return nulls_first_input(path) ? sizeof(CustomPath) : 0;
        default:
            return 0;
    }
}

Path *
path_copy(Path *path)
{
    size_t size = path_size(path);

    return size > 0 ? memcpy(palloc(size), path, size) : NULL;
}

/* The keeper, if this relation's paths are wanted. */
static RelOptInfo *
keeper_for(const PlannerInfo *root, const RelOptInfo *rel)
{
    RelOptInfo *keeper = find_keeper(root);

    /* The genetic optimizer tries out its joins in memory that it then frees. */
    if (!keeper || IS_OTHER_REL(rel) || !bms_is_subset(root->all_baserels, rel->relids) ||
        CurrentMemoryContext != GetMemoryChunkContext(keeper))
        return NULL;
    return keeper;
}

void
sources_offer(PlannerInfo *root, const RelOptInfo *rel)
{
    RelOptInfo *keeper = keeper_for(root, rel);
    ListCell *cell;

    if (!keeper)
        return;
    keeper->consider_parallel = rel->consider_parallel;
    keeper->pathlist = NIL;
    foreach (cell, rel->pathlist)
    {
        /* A rival that is added later can free the original, though not its inputs. */
        Path *copy = path_copy(lfirst(cell));

        if (copy)
            keeper->pathlist = lappend(keeper->pathlist, copy);
    }
}

List *
sources_kept(PlannerInfo *root)
{
    const RelOptInfo *keeper = find_keeper(root);

    if (!keeper || keeper->pathlist == NIL)
        return NIL;

    /* Output columns that are not parallel safe add rivals to each partition's own paths. */
    const RelOptInfo *rel = ((Path *) linitial(keeper->pathlist))->parent;

    if (rel->part_rels && keeper->consider_parallel && !rel->consider_parallel)
        return NIL;
    return keeper->pathlist;
}

void
sources_offer_loops(PlannerInfo *root, RelOptInfo *join, const RelOptInfo *outer,
                    const RelOptInfo *inner, JoinPathExtraData *extra)
{
    RelOptInfo *keeper = keeper_for(root, join);
    Path *driver = outer->cheapest_total_path;
    ListCell *cell;

    /* Not every placeholder can be passed to an inner side. */
    if (!keeper || driver->param_info || root->placeholder_list != NIL)
        return;
    foreach (cell, inner->cheapest_parameterized_paths)
    {
        Path *lookup = lfirst(cell);
        JoinCostWorkspace costs;

        if (!(IsA(lookup, IndexPath) || IsA(lookup, BitmapHeapPath)) || !lookup->param_info ||
            !bms_is_subset(PATH_REQ_OUTER(lookup), outer->relids))
            continue;
        initial_cost_nestloop(root, &costs, JOIN_INNER, driver, lookup, extra);
        keeper->partial_pathlist =
            lappend(keeper->partial_pathlist,
                    create_nestloop_path(root, join, JOIN_INNER, &costs, extra, driver, lookup,
                                         extra->restrictlist, NIL, NULL));
    }
}

List *
sources_loops(PlannerInfo *root)
{
    return sources_kept(root) != NIL ? find_keeper(root)->partial_pathlist : NIL;
}
