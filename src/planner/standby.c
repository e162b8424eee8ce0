/* Builds the exact plan that can take over from a search. */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/pathnode.h"

#include "compat.h"
#include "planner/candidates.h"
#include "planner/spine.h"
#include "planner/standby.h"

bool
path_is_disabled(const Path *path)
{
    return disabled_nodes_of(path) > 0 || path->startup_cost >= disable_cost;
}

Path *
cheapest_exact_path(PlannerInfo *root, const RelOptInfo *rel)
{
    Path *cheapest = NULL;
    ListCell *cell;

    foreach (cell, rel->pathlist)
    {
        Path *path = lfirst(cell);

        if (!path_is_disabled(path) && (!cheapest || path->total_cost < cheapest->total_cost) &&
            spine_scans(root, path) == NIL)
            cheapest = path;
    }
    return cheapest;
}

/* A subquery's planner state can be turned into a plan only once. */
static bool
has_subquery(const PlannerInfo *root)
{
    for (int i = 1; i < root->simple_rel_array_size; i++)
        if (root->simple_rel_array[i] && root->simple_rel_array[i]->rtekind == RTE_SUBQUERY)
            return true;
    return false;
}

/* The relation of all the query's scans and joins. */
static RelOptInfo *
joined_rel(Path *path)
{
    while (path && IS_UPPER_REL(path->parent))
        path = path_input(path);
    return path ? path->parent : NULL;
}

Path *
standby_input(PlannerInfo *root, Path *search)
{
    const RelOptInfo *joined = joined_rel(search);

    if (!joined || !enable_sort || root->parse->hasTargetSRFs || has_subquery(root))
        return NULL;
    return cheapest_exact_path(root, joined);
}

bool
standby_is_eager(const Path *input)
{
    return !IsA(input, ProjectionPath);
}

static Path *
projected(PlannerInfo *root, RelOptInfo *rel, Path *path, PathTarget *target)
{
    return path->pathtarget == target ? path
                                      : &create_projection_path(root, rel, path, target)->path;
}

/* Whether the path does no more than order and project the rows of the scans and joins. */
static bool
only_orders(Path *path)
{
    while (IS_UPPER_REL(path->parent))
    {
        if (!IsA(path, ProjectionPath) && !IsA(path, IncrementalSortPath))
            return false;
        path = path_input(path);
    }
    return true;
}

Path *
standby_path(PlannerInfo *root, RelOptInfo *rel, Path *search, Path *input, double rows_wanted)
{
    if (!only_orders(search))
        return path_with_input(search, standby_path(root, rel, path_input(search), input, -1));

    Path *rows = candidates_path(rel, standby_is_eager(input) ? input : path_input(input));
    Path *keyed = projected(root, rel, rows, input->pathtarget);
    SortPath *sorted = create_sort_path(root, rel, keyed, search->pathkeys, rows_wanted);

    return projected(root, rel, &sorted->path, search->pathtarget);
}
