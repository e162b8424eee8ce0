/*
 * The planner's hooks.
 *
 * A backend may load the library while it plans its first query, when it opens an index of ours.
 * These hooks all run later than that; planner_hook would not.
 */
#include "postgres.h"

#include "optimizer/paths.h"
#include "optimizer/planner.h"

#include "planner/candidates.h"
#include "planner/guard.h"
#include "planner/limit.h"
#include "planner/nulls_first.h"
#include "planner/ordering.h"
#include "planner/planner.h"
#include "planner/sources.h"
#include "planner/steering.h"

static set_rel_pathlist_hook_type next_rel_hook;
static set_join_pathlist_hook_type next_join_hook;
static create_upper_paths_hook_type next_upper_hook;

static void
on_table(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
    if (next_rel_hook)
        next_rel_hook(root, rel, index, entry);
    ordering_add_paths(root, rel);
    sources_offer(root, rel);
}

static void
on_join(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner, JoinType type,
        JoinPathExtraData *extra)
{
    if (next_join_hook)
        next_join_hook(root, join, outer, inner, type, extra);
    sources_offer(root, join);
    if (type == JOIN_INNER)
        sources_offer_loops(root, join, outer, inner, extra);
}

static void
on_upper_stage(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
               void *extra)
{
    if (next_upper_hook)
        next_upper_hook(root, stage, input, output, extra);
    if (stage == UPPERREL_WINDOW)
        ordering_note_ranks(root, input, output);
    else if (stage == UPPERREL_FINAL)
        limit_choose_plan(root, input, output, extra);
}

void
planner_init(void)
{
    next_rel_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = on_table;
    next_join_hook = set_join_pathlist_hook;
    set_join_pathlist_hook = on_join;
    next_upper_hook = create_upper_paths_hook;
    create_upper_paths_hook = on_upper_stage;

    guard_register();
    candidates_register();
    nulls_first_register();
    steering_register();
}
