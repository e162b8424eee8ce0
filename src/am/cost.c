/* What an index scan costs. */
#include "postgres.h"

#include <math.h>

#include "access/heaptoast.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"

#include "am/am.h"
#include "am/control.h"
#include "am/cost.h"
#include "am/options.h"
#include "compat.h"
#include "settings.h"

/* Expanding a node.  Without sketches on its edges, that reads its neighbours. */
#define NODE_WORK 0.8
#define PLAIN_NODE_WORK 4

/* The pool and the window of a search this long have outgrown the CPU's cache, which adds this. */
#define CACHED_NODES 15000
#define UNCACHED_NODE_WORK 0.8

/* A search expands about this many nodes for each that it keeps in view. */
#define NODES_PER_WIDTH 2

/* The share of its memory that a search uses up for each node, after which it sweeps. */
#define BYTES_PER_NODE 250

/* Above the cost of a disabled plan, so that enable_seqscan = off does not bring it back. */
#define PROHIBITIVE_COST 2e10

#define TOKEN_SHARE 1e-4

bool
index_is_ours(const IndexOptInfo *index)
{
    return (amcostestimate_function) index->amcostestimate == hnsw_cost_estimate;
}

bool
function_is_distance(Oid function, ValueKind *kind, Metric *metric)
{
    if (function < FirstNormalObjectId)
        return false;

    FmgrInfo info;

    fmgr_info(function, &info);
    return distance_identify(info.fn_addr, kind, metric);
}

bool
query_is_limited(const PlannerInfo *root)
{
    for (; root; root = root->parent_root)
    {
        const Node *count = root->parse->limitCount;

        if (count && !(IsA(count, Const) && ((const Const *) count)->constisnull))
            return true;
    }
    return false;
}

Cost
work_to_cost(double work)
{
    return work * 100 * cpu_operator_cost;
}

/* How many values a clause allows its key column. */
static double
values_allowed(PlannerInfo *root, const IndexClause *clause)
{
    Expr *qual = linitial_node(RestrictInfo, clause->indexquals)->clause;

    if (IsA(qual, ScalarArrayOpExpr))
        return array_length_estimate(root, lsecond(((ScalarArrayOpExpr *) qual)->args));
    if (IsA(qual, NullTest) && ((NullTest *) qual)->nulltesttype == IS_NOT_NULL)
        return -1;
    return 1;
}

/* How many graphs the clauses name, or -1 if they leave a key column open. */
static double
graphs_named(PlannerInfo *root, const IndexPath *path)
{
    double graphs = 1;

    for (int column = 0; column < path->indexinfo->nkeycolumns - 1; column++)
    {
        double values = -1;
        ListCell *cell;

        foreach (cell, path->indexclauses)
        {
            const IndexClause *clause = lfirst(cell);

            if (clause->indexcol == column && values < 0)
                values = values_allowed(root, clause);
        }
        if (values < 0)
            return -1;
        graphs *= Max(values, 1);
    }
    return graphs;
}

static double
graphs_in_index(PlannerInfo *root, const IndexOptInfo *index)
{
    List *keys = NIL;

    for (int column = 0; column < index->nkeycolumns - 1; column++)
        keys = lappend(keys, list_nth_node(TargetEntry, index->indextlist, column)->expr);
    return estimate_num_groups(root, keys, Max(index->tuples, 1), NULL, NULL);
}

static Selectivity
clause_selectivity_of(PlannerInfo *root, const IndexPath *path)
{
    IndexOptInfo *index = path->indexinfo;
    List *quals = get_quals_from_indexclauses(path->indexclauses);

    return clauselist_selectivity(root, add_predicate_to_index_quals(index, quals),
                                  (int) index->rel->relid, JOIN_INNER, NULL);
}

/* The size of the indexed value, from its declared dimension, the query or the index itself. */
static double
value_bytes(const IndexOptInfo *index, const OpExpr *distance, ValueKind kind)
{
    const Node *value = linitial(distance->args);
    const Const *query = lsecond(distance->args);
    int32 dimensions = exprTypmod(value);

    /* An expression is usually a cast or a quantization of a stored vector. */
    if (dimensions > 0 && kind != VALUE_SPARSEVEC && !IsA(value, Var))
        return dimensions * 4.0;
    if (dimensions > 0 && kind != VALUE_SPARSEVEC)
        return dimensions * (kind == VALUE_VECTOR ? 4 : kind == VALUE_HALFVEC ? 2 : 0.125);
    if (IsA(query, Const) && !query->constisnull)
        return VARSIZE_ANY(DatumGetPointer(query->constvalue));
    return Min((double) index->pages / Max(index->tuples, 1), 1) * BLCKSZ;
}

static bool
is_toasted(const RelOptInfo *table, double bytes)
{
    double heap_bytes_per_row = (double) table->pages * BLCKSZ / Max(table->tuples, 1);

    return bytes > TOAST_TUPLE_THRESHOLD && heap_bytes_per_row < bytes;
}

static bool
is_compact(const IndexOptInfo *index)
{
    if (index->hypothetical)
        return false;

    Relation relation = index_open(index->indexoid, NoLock);
    bool compact = options_of(relation).storage == STORAGE_COMPACT;

    index_close(relation, NoLock);
    return compact;
}

ScanModel
scan_model(PlannerInfo *root, const IndexPath *path)
{
    const IndexOptInfo *index = path->indexinfo;
    OpExpr *distance = linitial(path->indexorderbys);
    ValueKind kind = VALUE_VECTOR;
    Metric metric = METRIC_L2;

    set_opfuncid(distance);
    function_is_distance(distance->opfuncid, &kind, &metric);

    double bytes = value_bytes(index, distance, kind);
    bool toasted = is_toasted(index->rel, bytes);
    bool sketched = kind != VALUE_SPARSEVEC && metric <= METRIC_COSINE && !is_compact(index);
    ScanModel model = {
        .members = clamp_row_est(path->indexselectivity * index->rel->tuples),
        .graphs = graphs_named(root, path),
        .node_work = sketched ? NODE_WORK + Min(bytes / 4000, 0.6) : PLAIN_NODE_WORK,
        .distance_work = 0.05 + bytes / 5000 + (toasted ? 1 + bytes / 10000 : 0),
        .toasted = toasted,
    };

    if (model.graphs < 0)
    {
        model.members = clamp_row_est(index->tuples);
        model.graphs = graphs_in_index(root, index);
    }
    return model;
}

double
search_work(const ScanModel *model, double rows, double limit)
{
    int64 rows_per_graph = (int64) ceil(Min(rows, model->members) / model->graphs);
    int width = scan_width(rows_per_graph, (int64) ceil(Min(limit, rows) / model->graphs));
    double wanted = Min(model->graphs * width * NODES_PER_WIDTH, model->members);
    double nodes = Min(wanted, work_mem * 1024.0 * hnsw_scan_mem_multiplier / BYTES_PER_NODE);
    double work = nodes * (model->node_work + Min(nodes / CACHED_NODES, 1) * UNCACHED_NODE_WORK);

    return nodes < wanted ? work + model->members * SWEEP_WORK : work;
}

/* The index orders by one distance.  An Incremental Sort above it handles further keys. */
static void
keep_first_order_key(IndexPath *path)
{
    if (list_length(path->indexorderbys) <= 1)
        return;
    path->indexorderbys = list_make1(linitial(path->indexorderbys));
    path->indexorderbycols = list_make1_int(linitial_int(path->indexorderbycols));
    path->path.pathkeys = list_make1(linitial(path->path.pathkeys));
}

/*
 * Under a LIMIT the start-up cost is only a token, enough to tell our own paths apart.  That keeps
 * the path alive until the planner reaches the LIMIT, where it is weighed by its work.
 */
void
hnsw_cost_estimate(PlannerInfo *root, IndexPath *path, double loop_count, Cost *startup_cost,
                   Cost *total_cost, Selectivity *selectivity, double *correlation, double *pages)
{
    *selectivity = path->indexselectivity = clause_selectivity_of(root, path);
    *correlation = 0;
    *pages = *selectivity * path->indexinfo->pages;

    if (path->indexorderbys == NIL || expression_returns_set((Node *) path->indexorderbys))
    {
        *startup_cost = *total_cost = PROHIBITIVE_COST * (1 + *selectivity);
        disable_path(&path->path);
        return;
    }
    keep_first_order_key(path);

    ScanModel model = scan_model(root, path);
    Cost reading = *pages * seq_page_cost;

    if (query_is_limited(root) || hnsw_iterative_scan == ITERATIVE_SCAN_RELAXED)
    {
        Cost first_rows = work_to_cost(search_work(&model, ASSUMED_LIMIT, ASSUMED_LIMIT));

        *startup_cost = first_rows * TOKEN_SHARE;
        *total_cost = reading + first_rows + work_to_cost(model.members * model.node_work);
    }
    else
        *startup_cost = *total_cost = reading + work_to_cost(model.members * SWEEP_WORK);
}
