/* Keeps the paths for all of a query level's scans and joins. */
#include "postgres.h"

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

void
sources_offer(PlannerInfo *root, const RelOptInfo *rel)
{
    RelOptInfo *keeper = find_keeper(root);
    ListCell *cell;

    /* The genetic optimizer tries out its joins in memory that it then frees. */
    if (!keeper || IS_OTHER_REL(rel) || !bms_is_subset(root->all_baserels, rel->relids) ||
        CurrentMemoryContext != GetMemoryChunkContext(keeper))
        return;
    keeper->consider_parallel = rel->consider_parallel;
    keeper->pathlist = NIL;
    foreach (cell, rel->pathlist)
    {
        Path *path = lfirst(cell);
        size_t size = path_size(path);

        /* A rival that is added later can free the original, though not its inputs. */
        if (size > 0)
            keeper->pathlist = lappend(keeper->pathlist, memcpy(palloc(size), path, size));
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
