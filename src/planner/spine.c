/* Walks the spine, of paths in the planner and of plan nodes in the executor. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/rel.h"

#include "am/am.h"
#include "am/cost.h"
#include "planner/nulls_first.h"
#include "planner/spine.h"

typedef struct UnaryPath
{
    NodeTag tag;
    bool streams;
    size_t size;
    size_t input_offset;
} UnaryPath;

#define UNARY(type, streams)                                                                       \
    {                                                                                              \
        T_##type, streams, sizeof(type), offsetof(type, subpath)                                   \
    }

static const UnaryPath unary_paths[] = {
    UNARY(ProjectionPath, true),
    UNARY(ProjectSetPath, true),
    UNARY(SubqueryScanPath, true),
    UNARY(LockRowsPath, true),
    UNARY(UpperUniquePath, true),
    UNARY(WindowAggPath, true),
    {T_IncrementalSortPath, true, sizeof(IncrementalSortPath), offsetof(SortPath, subpath)},
    UNARY(SortPath, false),
    UNARY(GatherPath, false),
    UNARY(GatherMergePath, false),
    UNARY(MaterialPath, false),
    UNARY(MemoizePath, false),
    UNARY(UniquePath, false),
};

static const UnaryPath *
unary_kind(const Path *path)
{
    for (size_t i = 0; i < lengthof(unary_paths); i++)
        if (unary_paths[i].tag == nodeTag(path))
            return &unary_paths[i];
    return NULL;
}

static Path **
input_field(Path *path, const UnaryPath *kind)
{
    return (Path **) ((char *) path + kind->input_offset);
}

Path *
path_input(Path *path)
{
    const UnaryPath *kind = unary_kind(path);

    return kind ? *input_field(path, kind) : NULL;
}

List *
path_branches(Path *path)
{
    if (IsA(path, AppendPath))
        return ((AppendPath *) path)->subpaths;
    return IsA(path, MergeAppendPath) ? ((MergeAppendPath *) path)->subpaths : NIL;
}

Path *
path_with_input(Path *path, Path *input)
{
    const UnaryPath *kind = unary_kind(path);
    Path *copy = memcpy(palloc(kind->size), path, kind->size);

    *input_field(copy, kind) = input;
    return copy;
}

List *
spine_scans(PlannerInfo *root, Path *path)
{
    check_stack_depth();
    if (IsA(path, IndexPath))
    {
        IndexPath *scan = (IndexPath *) path;

        if (!scan->indexorderbys || !index_is_ours(scan->indexinfo))
            return NIL;

        SpineScan *found = palloc(sizeof(SpineScan));

        *found = (SpineScan){root, scan};
        return list_make1(found);
    }
    if (nulls_first_input(path))
        return spine_scans(root, nulls_first_input(path));
    if (IsA(path, NestPath))
        return spine_scans(root, ((JoinPath *) path)->outerjoinpath);
    if (IsA(path, SubqueryScanPath))
        root = path->parent->subroot;

    const UnaryPath *kind = unary_kind(path);
    List *scans = kind && kind->streams ? spine_scans(root, *input_field(path, kind)) : NIL;
    ListCell *cell;

    foreach (cell, path_branches(path))
        scans = list_concat(scans, spine_scans(root, lfirst(cell)));
    return scans;
}

static List *scan_states_under(PlanState *node, bool *has_window);

static List *
scan_states_among(PlanState **branches, int count, bool *has_window)
{
    List *scans = NIL;

    for (int i = 0; i < count; i++)
        scans = list_concat(scans, scan_states_under(branches[i], has_window));
    return scans;
}

static bool
is_our_ordered_scan(const IndexScanState *scan)
{
    return scan->iss_NumOrderByKeys > 0 &&
           scan->iss_RelationDesc->rd_indam->amcostestimate == hnsw_cost_estimate;
}

static List *
scan_states_under(PlanState *node, bool *has_window)
{
    if (!node)
        return NIL;
    check_stack_depth();
    switch (nodeTag(node))
    {
        case T_IndexScanState:
            return is_our_ordered_scan((IndexScanState *) node) ? list_make1(node) : NIL;
        case T_CustomScanState:
            return scan_states_under(nulls_first_input_state(node), has_window);
        case T_AppendState:
            return scan_states_among(((AppendState *) node)->appendplans,
                                     ((AppendState *) node)->as_nplans, has_window);
        case T_MergeAppendState:
            return scan_states_among(((MergeAppendState *) node)->mergeplans,
                                     ((MergeAppendState *) node)->ms_nplans, has_window);
        case T_SubqueryScanState:
            return scan_states_under(((SubqueryScanState *) node)->subplan, has_window);
        case T_WindowAggState:
            *has_window = true;
            return scan_states_under(outerPlanState(node), has_window);
        case T_ResultState:
        case T_ProjectSetState:
        case T_LockRowsState:
        case T_UniqueState:
        case T_IncrementalSortState:
        case T_NestLoopState:
            return scan_states_under(outerPlanState(node), has_window);
        default:
            return NIL;
    }
}

List *
spine_scan_states(LimitState *limit, bool *has_window)
{
    return scan_states_under(outerPlanState(limit), has_window);
}
