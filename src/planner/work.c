/* Estimates the work of the plans that compete at a LIMIT. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"

#include "planner/distance.h"
#include "planner/spine.h"
#include "planner/work.h"

#define PAGE_WORK 0.9       /* pinning a page and checking what is visible on it */
#define ROW_WORK 0.025      /* passing a row from one plan node to the next */
#define OPERATOR_WORK 0.012 /* what cpu_operator_cost stands for */
#define PROBE_WORK 0.8      /* descending a B-tree */
#define HASH_WORK 0.06      /* hashing a row for a join */
#define SORT_WORK 0.05      /* offering a row to a sort that keeps few */
#define LAUNCH_WORK 3000    /* starting parallel workers */
#define BITMAP_WORK 0.15    /* adding a page to a bitmap, and sorting it */
#define SIEVE_WORK 0.1      /* fetching a row that has been prefetched, and dropping it */
#define SEND_WORK 0.2       /* passing a row from a worker to its leader */

#define PROBE_PAGES 3

/* Vectors whose distances take this long are too many to stay in the CPU's cache. */
#define CACHED_DISTANCE_WORK 1500

typedef struct Estimator
{
    PlannerInfo *root;
    Oid distance_function;
    double distance_work;
    Relids sieved; /* the tables whose index scans measure their rows in place */
    bool has_policies;
} Estimator;

typedef struct Work
{
    double work;
    double scan_work;  /* the part of it that is sequential scans */
    double scan_pages; /* which read these */
    double fetches;
    double startup; /* the part that comes before the first row */
    bool sieved;
} Work;

static Work
plus(Work sum, Work part, double times)
{
    return (Work){sum.work + part.work * times,
                  sum.scan_work + part.scan_work * times,
                  sum.scan_pages + part.scan_pages * times,
                  sum.fetches + part.fetches * times,
                  sum.startup + part.startup * Min(times, 1),
                  sum.sieved || part.sieved};
}

/* The work of checking one row against these RestrictInfos, of which a distance comes last. */
static double
filter_work(const Estimator *estimator, List *restrictions)
{
    double work = 0;
    double passing = 1;
    int distances = 0;
    ListCell *cell;

    foreach (cell, restrictions)
    {
        RestrictInfo *restriction = lfirst(cell);
        QualCost cost;

        if (expression_calls((Node *) restriction->clause, estimator->distance_function))
        {
            distances++;
            continue;
        }
        cost_qual_eval_node(&cost, (Node *) restriction, estimator->root);
        work += cost.per_tuple / Max(cpu_operator_cost, 1e-6) * OPERATOR_WORK;
        passing *= restriction->norm_selec >= 0 ? Min(restriction->norm_selec, 1) : 1;
    }
    return work + passing * distances * estimator->distance_work;
}

/* A policy, or a security barrier around this query level, may hide rows. */
static bool
has_policies(const PlannerInfo *root)
{
    for (; root; root = root->parent_root)
    {
        ListCell *cell;

        foreach (cell, root->parse->rtable)
            if (lfirst_node(RangeTblEntry, cell)->securityQuals ||
                lfirst_node(RangeTblEntry, cell)->security_barrier)
                return true;
    }
    return false;
}

static bool
is_sieved(const Estimator *estimator, const Path *path)
{
    bool only_index_filters =
        IsA(path, IndexPath) && list_length(((const IndexPath *) path)->indexclauses) >=
                                    list_length(path->parent->baserestrictinfo);

    return bms_is_subset(path->parent->relids, estimator->sieved) &&
           (only_index_filters || !estimator->has_policies);
}

static Work
table_scan_work(const Estimator *estimator, const Path *path)
{
    const RelOptInfo *table = path->parent;
    double per_row = ROW_WORK + filter_work(estimator, table->baserestrictinfo);
    double share = path->parallel_aware ? 1.0 / (path->parallel_workers + 1) : 1;
    Selectivity selectivity;
    Cost ignored;

    if (path->pathtype == T_SeqScan)
    {
        double work = (table->pages * PAGE_WORK + table->tuples * per_row) * share;

        return (Work){work, work, table->pages * share, table->pages * share};
    }
    if (IsA(path, IndexPath))
        selectivity = ((const IndexPath *) path)->indexselectivity;
    else
        cost_bitmap_tree_node(((const BitmapHeapPath *) path)->bitmapqual, &ignored, &selectivity);

    double rows = clamp_row_est(selectivity * table->tuples);
    double pages = Min(rows, table->pages);
    double sorting = IsA(path, IndexPath) ? 0 : rows * ROW_WORK + pages * BITMAP_WORK;
    double uncached = Min(rows * estimator->distance_work / CACHED_DISTANCE_WORK, 1);

    if (is_sieved(estimator, path))
        return (Work){PROBE_WORK + sorting +
                          rows * (SIEVE_WORK + estimator->distance_work * (1 + uncached) / 3),
                      .fetches = PROBE_PAGES + rows, .startup = sorting, .sieved = true};
    return (Work){PROBE_WORK + (pages * FETCH_WORK + rows * (per_row + SORT_WORK)) * share,
                  .fetches = PROBE_PAGES + rows * share, .startup = sorting};
}

static Work path_work(const Estimator *estimator, Path *path);

/* The work of a nested loop for each of its outer rows. */
static Work
loop_work(const Estimator *estimator, const JoinPath *join)
{
    Path *inner = join->innerjoinpath;
    Work work = {inner->rows * (ROW_WORK + filter_work(estimator, join->joinrestrictinfo))};

    if (IsA(inner, MaterialPath))
        return work;
    if (IsA(inner, MemoizePath))
    {
        double distinct = ((MemoizePath *) inner)->subpath->parent->tuples;

        work.work += 2 * HASH_WORK;
        return plus(work, path_work(estimator, inner),
                    Min(distinct / Max(join->outerjoinpath->rows, 1), 1));
    }
    return plus(work, path_work(estimator, inner), 1);
}

static Work
join_work(const Estimator *estimator, const JoinPath *join)
{
    Path *outer = join->outerjoinpath;
    Path *inner = join->innerjoinpath;
    Estimator unsieved = {estimator->root, estimator->distance_function, estimator->distance_work};
    Work work = path_work(IsA(join, MergePath) ? &unsieved : estimator, outer);
    bool inner_streams = join->jointype == JOIN_INNER && !path_input(inner);

    if (IsA(join, NestPath))
        return plus(work, loop_work(inner_streams ? estimator : &unsieved, join), outer->rows);
    work.work += (outer->rows + inner->rows) * HASH_WORK;
    return plus(work, path_work(&unsieved, inner), 1);
}

/* The work of running a path to its end, leaving aside its output columns. */
static Work
path_work(const Estimator *estimator, Path *path)
{
    Work work = {0};
    ListCell *cell;

    check_stack_depth();
    if (path->pathtype == T_SeqScan || IsA(path, IndexPath) || IsA(path, BitmapHeapPath))
        return table_scan_work(estimator, path);
    if (IsA(path, NestPath) || IsA(path, HashPath) || IsA(path, MergePath))
        return join_work(estimator, (JoinPath *) path);
    if (IsA(path, GatherPath) || IsA(path, GatherMergePath))
        work.work = LAUNCH_WORK;
    if (path_input(path))
        return plus(work, path_work(estimator, path_input(path)), 1);
    if (path_branches(path) == NIL)
        return (Work){path->total_cost / Max(work_to_cost(1), 1e-6)};
    foreach (cell, path_branches(path))
        work = plus(work, path_work(estimator, lfirst(cell)), 1);
    return work;
}

static Estimator
estimator_for(PlannerInfo *root, List *scans, const SearchEstimate *search)
{
    const OpExpr *distance = linitial(((SpineScan *) linitial(scans))->path->indexorderbys);

    return (Estimator){root, distance->opfuncid, search->scans.distance_work};
}

/* Adds what the joins and filters on the spine above the scans do to each row. */
static void
add_spine_work(const Estimator *estimator, Path *path, SearchEstimate *search)
{
    while (path)
    {
        if (IsA(path, NestPath))
        {
            const JoinPath *join = (JoinPath *) path;
            double reaching = Min(join->outerjoinpath->rows / search->scans.members, 1);

            search->row_work += reaching * loop_work(estimator, join).work;
            search->filtered = true;
            path = join->outerjoinpath;
            continue;
        }
        if (IsA(path, SubqueryScanPath) && path->parent->baserestrictinfo)
            search->filtered = true;
        path = path_branches(path) ? linitial(path_branches(path)) : path_input(path);
    }
}

SearchEstimate
estimate_search(PlannerInfo *root, Path *path, List *scans)
{
    SearchEstimate search = {.rows = path->rows};
    const IndexOptInfo *largest = ((SpineScan *) linitial(scans))->path->indexinfo;
    ListCell *cell;

    foreach (cell, scans)
    {
        const SpineScan *scan = lfirst(cell);
        const IndexOptInfo *index = scan->path->indexinfo;
        ScanModel model = scan_model(scan->root, scan->path);

        if (index->tuples >= largest->tuples)
        {
            largest = index;
            search.scans.node_work = model.node_work;
            search.scans.distance_work = model.distance_work;
            search.scans.toasted = model.toasted;
        }
        search.scans.members += model.members;
        search.scans.graphs += model.graphs;
        search.filtered |=
            list_length(index->indrestrictinfo) > list_length(scan->path->indexclauses);
        search.indexed_rows += index->tuples;
    }

    Estimator estimator = estimator_for(root, scans, &search);

    search.row_work = FETCH_WORK + filter_work(&estimator, largest->indrestrictinfo);
    add_spine_work(&estimator, path, &search);
    return search;
}

/* A Sort that cannot tell how many rows are wanted gives no cutoff. */
static Relids
sievable_tables(const PlannerInfo *root, List *scans)
{
    const Query *query = root->parse;
    Relids tables = NULL;
    ListCell *cell;

    if (query->rowMarks || query->hasWindowFuncs || query->distinctClause ||
        query->limitOption == LIMIT_OPTION_WITH_TIES)
        return NULL;
    foreach (cell, scans)
    {
        const SpineScan *scan = lfirst(cell);
        const Var *column = linitial(linitial_node(OpExpr, scan->path->indexorderbys)->args);

        if (scan->root == root && IsA(column, Var) && column->vartypmod > 0)
            tables = bms_add_member(tables, (int) scan->path->path.parent->relid);
    }
    return tables;
}

ExactEstimate
estimate_exact(PlannerInfo *root, Path *input, List *scans, const SearchEstimate *search)
{
    Estimator estimator = estimator_for(root, scans, search);
    bool parallel = IsA(input, GatherPath);
    int processes = parallel ? ((GatherPath *) input)->num_workers + 1 : 1;

    estimator.has_policies = has_policies(root);
    if (!parallel && !search->scans.toasted)
        estimator.sieved = sievable_tables(root, scans);

    Work work = path_work(&estimator, input);

    return (ExactEstimate){
        .sieve = {estimator.distance_function, estimator.has_policies},
        .input_work = work.work,
        .input_startup = work.startup,
        .input_pages = work.scan_work > work.work / 2 ? work.scan_pages : 0,
        .input_fetches = Max(work.fetches, search->rows),
        .rows = search->rows,
        .eager = parallel || !search->scans.toasted,
        .sieved = work.sieved,
        .row_work = work.sieved ? 0
                                : estimator.distance_work / processes + SORT_WORK +
                                      (parallel ? SEND_WORK : 0),
    };
}

double
work_of_search(const SearchEstimate *search, double wanted, double qualifying)
{
    double rows = search->scans.members * Min(wanted / Max(qualifying, 1), 1);

    return search_work(&search->scans, rows, wanted) + rows * search->row_work;
}

double
work_of_quickest_search(const SearchEstimate *search, double wanted)
{
    return work_of_search(search, wanted, search->scans.members);
}

/* Any one key may hold most of the rows, whatever its estimate. */
double
work_of_sweep(const SearchEstimate *search)
{
    return search->indexed_rows * (SWEEP_WORK + search->row_work / 2);
}

double
work_of_exact(const ExactEstimate *exact)
{
    return exact->input_work + exact->rows * exact->row_work;
}

static bool
has_parameter(Node *node, void *context)
{
    return node && (IsA(node, Param) || expression_tree_walker(node, has_parameter, context));
}

bool
filter_is_guessed(List *scans)
{
    ListCell *cell;

    foreach (cell, ((SpineScan *) linitial(scans))->path->indexinfo->indrestrictinfo)
    {
        const RestrictInfo *restriction = lfirst(cell);

        if (restriction->norm_selec == DEFAULT_EQ_SEL ||
            restriction->norm_selec == DEFAULT_MATCHING_SEL ||
            has_parameter((Node *) restriction->clause, NULL))
            return true;
    }
    return false;
}
