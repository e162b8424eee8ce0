/* Derives an exact plan from a search, and a search from an exact plan. */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "compat.h"
#include "planner/candidates.h"
#include "planner/lookups.h"
#include "planner/sources.h"
#include "planner/spine.h"
#include "planner/standby.h"

bool
path_is_disabled(const Path *path)
{
    return disabled_nodes_of(path) > 0 || path->startup_cost >= disable_cost;
}

bool
path_is_exact(PlannerInfo *root, Path *path)
{
    return !path_is_disabled(path) && spine_scans(root, path) == NIL;
}

Path *
cheapest_exact_path(PlannerInfo *root, List *paths)
{
    Path *cheapest = NULL;
    ListCell *cell;

    foreach (cell, paths)
    {
        Path *path = lfirst(cell);

        if ((!cheapest || path->total_cost < cheapest->total_cost) && path_is_exact(root, path))
            cheapest = path;
    }
    return cheapest;
}

/* A subquery can be turned into a plan only once, and a recursive CTE's rows have one reader. */
static bool
tables_allow_two_plans(const PlannerInfo *root)
{
    for (int i = 1; i < root->simple_rel_array_size; i++)
    {
        const RangeTblEntry *table = root->simple_rte_array[i];

        if (root->simple_rel_array[i] &&
            ((table->rtekind == RTE_SUBQUERY && !table->inh) || table->self_reference))
            return false;
    }
    return true;
}

/* From PostgreSQL 17, making a join of partitions into a plan rewrites the paths that it shares. */
static bool
joins_allow_two_plans(const PlannerInfo *root)
{
    ListCell *cell;

    foreach (cell, root->join_rel_list)
        if (lfirst_node(RelOptInfo, cell)->consider_partitionwise_join)
            return false;
    return true;
}

/*
 * Two plans would share the state of a sub-select or a CTE.  When an outer row changes its
 * parameters, only the plan that notices first would start afresh.
 */
static bool
has_correlated_state(const PlannerInfo *root)
{
    bool has_state = root->parse->hasSubLinks;
    ListCell *cell;

    foreach (cell, root->parse->rtable)
        has_state |= lfirst_node(RangeTblEntry, cell)->rtekind == RTE_CTE;
    for (const PlannerInfo *outer = root->parent_root; has_state && outer;
         outer = outer->parent_root)
        if (outer->plan_params != NIL)
            return true;
    return false;
}

Path *
standby_input(PlannerInfo *root)
{
    if (!enable_sort || has_correlated_state(root) || root->parse->hasTargetSRFs ||
        !tables_allow_two_plans(root) || !joins_allow_two_plans(root))
        return NULL;

    Path *cheapest = cheapest_exact_path(root, sources_kept(root));

    return cheapest ? lookups_for_few_rows(cheapest) : NULL;
}

Path *
standby_input_in_parallel(PlannerInfo *root, const Path *input)
{
    RelOptInfo *joined = input->parent;
    Path *partial = cheapest_exact_path(root, joined->partial_pathlist);

    if (!partial)
        return NULL;
    return (Path *) create_gather_path(root, joined, partial, joined->reltarget, NULL,
                                       &joined->rows);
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
standby_path(PlannerInfo *root, RelOptInfo *rel, Path *search, Path *input, bool eager,
             double rows_wanted)
{
    if (!only_orders(search))
        return path_with_input(search,
                               standby_path(root, rel, path_input(search), input, eager, -1));

    PathTarget *keys = input->parent->reltarget;
    Path *rows = candidates_path(rel, eager ? projected(root, rel, input, keys) : input);
    Path *keyed = projected(root, rel, rows, keys);
    SortPath *sorted = create_sort_path(root, rel, keyed, search->pathkeys, rows_wanted);

    return projected(root, rel, &sorted->path, search->pathtarget);
}

/* Whether the path sorts the rows of the scans and joins, alone or in parallel. */
static bool
is_first_sort(Path *path)
{
    Path *input = IsA(path, GatherMergePath) ? path_input(path) : path;

    return IsA(input, SortPath) && !IS_UPPER_REL(path_input(input)->parent);
}

static Path *
with_search(PlannerInfo *root, RelOptInfo *rel, Path *exact, Path *search)
{
    int presorted;

    if (!is_first_sort(exact))
    {
        Path *input = path_input(exact);

        input = input ? with_search(root, rel, input, search) : NULL;
        return input ? path_with_input(exact, input) : NULL;
    }
    if (!pathkeys_count_contained_in(exact->pathkeys, search->pathkeys, &presorted))
    {
        if (presorted == 0 || !enable_incremental_sort)
            return NULL;
        search = (Path *) create_incremental_sort_path(root, rel, search, exact->pathkeys,
                                                       presorted, -1);
    }
    return projected(root, rel, search, exact->pathtarget);
}

List *
searches_for(PlannerInfo *root, RelOptInfo *rel, Path *exact)
{
    List *searches = NIL;
    ListCell *cell;

    if (root->parse->hasTargetSRFs)
        return NIL;
    foreach (cell, sources_kept(root))
    {
        Path *search = lfirst(cell);

        if (path_is_disabled(search) || spine_scans(root, search) == NIL)
            continue;
        search =
            with_search(root, rel, exact, projected(root, rel, search, search->parent->reltarget));
        if (search)
            searches = lappend(searches, search);
    }
    return searches;
}
