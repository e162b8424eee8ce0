/* HnswNullsFirst: returns an index scan's NULL and NaN rows before the others. */
#include "postgres.h"

#include <math.h>

#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "am/key.h"
#include "planner/nulls_first.h"
#include "planner/wrapper.h"
#include "storage/chain.h"
#include "storage/directory.h"

#define NODE_NAME "HnswNullsFirst"

/* A chain of rows that have no node in their graph. */
typedef struct Outsiders
{
    SlotId graph;
    SlotId head;
} Outsiders;

typedef struct NullsFirst
{
    CustomScanState node;
    IndexScanState *scan;
    HnswIndex index;

    /* These belong to one execution; a rescan starts another. */
    MemoryContext memory;
    bool started;
    bool moves_nulls;
    bool moves_nans;
    List *chains; /* the Outsiders not yet opened */
    ChainCursor cursor;
    bool cursor_open;
    IndexFetchTableData *fetch;
    bool has_moved; /* some rows were returned early, and the scan will meet them again */
} NullsFirst;

static Outsiders *
outsiders(const Graph *graph, Placement placement)
{
    Outsiders *chain = palloc(sizeof(Outsiders));

    *chain = (Outsiders){graph->id, graph->cell.outside[placement].head};
    return chain;
}

static void
note_graph(const Graph *graph, void *context)
{
    NullsFirst *self = context;
    const Chain *outside = graph->cell.outside;

    if (self->moves_nulls && outside[PLACE_NULL].head != NO_SLOT)
        self->chains = lcons(outsiders(graph, PLACE_NULL), self->chains);
    if (self->moves_nans && outside[PLACE_EXTREME].head != NO_SLOT)
        self->chains = lappend(self->chains, outsiders(graph, PLACE_EXTREME));
    if (self->moves_nans && outside[PLACE_ZERO].head != NO_SLOT &&
        self->index.metric == METRIC_COSINE)
        self->chains = lappend(self->chains, outsiders(graph, PLACE_ZERO));
}

/* A query that gives every row the same NULL or NaN leaves nothing of that kind to move. */
static void
choose_moves(NullsFirst *self)
{
    const List *moves = ((CustomScan *) self->node.ss.ps.plan)->custom_private;
    ScanKey order = self->scan->iss_OrderByKeys;
    bool has_query = !(order->sk_flags & SK_ISNULL);

    self->moves_nulls = has_query && boolVal(linitial(moves));
    self->moves_nans = has_query && boolVal(lsecond(moves)) &&
                       isfinite(DatumGetFloat8(
                           FunctionCall2(&order->sk_func, order->sk_argument, order->sk_argument)));
}

static void
start(NullsFirst *self)
{
    IndexScanState *scan = self->scan;
    Snapshot snapshot = self->node.ss.ps.state->es_snapshot;

    /* Brings the scan's keys up to date. */
    ExecReScan(&scan->ss.ps);
    PredicateLockRelation(scan->iss_RelationDesc, snapshot);
    index_load(&self->index, scan->iss_RelationDesc);

    MemoryContext caller = MemoryContextSwitchTo(self->memory);
    KeySet keys = keys_of_scan(&self->index, scan->iss_ScanKeys, scan->iss_NumScanKeys);
    Graph graph;

    choose_moves(self);
    if (keys.any)
        directory_visit(&self->index, note_graph, self);
    for (int i = 0; !keys.any && i < keys.count; i++)
        if (directory_find(&self->index, keys.keys[i], &graph))
            note_graph(&graph, self);
    MemoryContextSwitchTo(caller);
    self->started = true;
}

static bool
next_outsider(NullsFirst *self, Tid *tid)
{
    while (!self->cursor_open || !chain_next(&self->cursor, tid))
    {
        self->cursor_open = self->chains != NIL;
        if (!self->cursor_open)
            return false;

        const Outsiders *chain = linitial(self->chains);

        chain_open(&self->cursor, &self->index, chain->graph, SLOT_TIDS, chain->head);
        self->chains = list_delete_first(self->chains);
    }
    return true;
}

/* Whether the row in the scan's own slot is of a kind that goes first. */
static bool
goes_first(const NullsFirst *self)
{
    ExprContext *context = self->scan->ss.ps.ps_ExprContext;
    bool is_null;
    Datum distance =
        ExecEvalExprSwitchContext(linitial(self->scan->indexorderbyorig), context, &is_null);

    return is_null ? self->moves_nulls : self->moves_nans && isnan(DatumGetFloat8(distance));
}

/* Loads the scan's own slot with the row, and tells whether it is one to return early. */
static bool
fetch_if_moved(NullsFirst *self, ItemPointerData tid)
{
    IndexScanState *scan = self->scan;
    ExprContext *context = scan->ss.ps.ps_ExprContext;
    bool call_again = false;

    if (!self->fetch)
        self->fetch = table_index_fetch_begin(scan->ss.ss_currentRelation);
    ResetExprContext(context);
    context->ecxt_scantuple = scan->ss.ss_ScanTupleSlot;
    return table_index_fetch_tuple(self->fetch, &tid, scan->ss.ps.state->es_snapshot,
                                   context->ecxt_scantuple, &call_again, NULL) &&
           ExecQual(scan->indexqualorig, context) && ExecQual(scan->ss.ps.qual, context) &&
           goes_first(self);
}

/* When a locked row is checked again, the scan yields that row alone. */
static bool
is_rechecking(const IndexScanState *scan)
{
    const EPQState *recheck = scan->ss.ps.state->es_epq_active;
    Index table = ((Scan *) scan->ss.ps.plan)->scanrelid - 1;

    return recheck && (recheck->relsubs_slot[table] || recheck->relsubs_rowmark[table]);
}

static TupleTableSlot *
nulls_first_next(CustomScanState *node)
{
    NullsFirst *self = (NullsFirst *) node;
    PlanState *scan = &self->scan->ss.ps;
    TupleTableSlot *heap_row = self->scan->ss.ss_ScanTupleSlot;
    TupleTableSlot *row;
    Tid tid;

    if (is_rechecking(self->scan))
        return ExecProcNode(scan);
    if (!self->started)
        start(self);
    while (next_outsider(self, &tid))
    {
        CHECK_FOR_INTERRUPTS();
        if (fetch_if_moved(self, tid_to_pointer(tid)))
        {
            self->has_moved = true;
            return scan->ps_ProjInfo ? ExecProject(scan->ps_ProjInfo) : heap_row;
        }
    }
    do
        row = ExecProcNode(scan);
    while (!TupIsNull(row) && self->has_moved && goes_first(self));
    return row;
}

static void
nulls_first_begin(CustomScanState *node, EState *executor, int flags)
{
    NullsFirst *self = (NullsFirst *) node;

    self->scan = castNode(IndexScanState, wrapper_open_input(node, 0, flags));
    self->memory = AllocSetContextCreate(CurrentMemoryContext, NODE_NAME, ALLOCSET_SMALL_SIZES);
    wrapper_begin(node);
}

static void
nulls_first_rescan(CustomScanState *node)
{
    NullsFirst *self = (NullsFirst *) node;

    wrapper_pass_changes(node);
    if (is_rechecking(self->scan))
        ExecReScan(&self->scan->ss.ps);
    MemoryContextReset(self->memory);
    self->started = self->cursor_open = self->has_moved = false;
    self->chains = NIL;
}

static void
nulls_first_end(CustomScanState *node)
{
    NullsFirst *self = (NullsFirst *) node;

    if (self->fetch)
        table_index_fetch_end(self->fetch);
    wrapper_close_inputs(node);
}

static const CustomExecMethods exec_methods = {
    .CustomName = NODE_NAME,
    .BeginCustomScan = nulls_first_begin,
    .ExecCustomScan = nulls_first_next,
    .ReScanCustomScan = nulls_first_rescan,
    .EndCustomScan = nulls_first_end,
};

static Node *
nulls_first_state(CustomScan *plan)
{
    return wrapper_state(&exec_methods, sizeof(NullsFirst));
}

static const CustomScanMethods scan_methods = {NODE_NAME, nulls_first_state};

static Plan *
nulls_first_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *columns, List *clauses,
                 List *inputs)
{
    Plan *scan = linitial(inputs);

    /* A Result that checks one-time conditions is also put above this node. */
    if (IsA(scan, Result))
    {
        outerPlan(scan)->targetlist = scan->targetlist;
        scan = outerPlan(scan);
    }
    return &wrapper_plan(&scan_methods, path, columns, list_make1(scan))->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = NODE_NAME,
                                               .PlanCustomPath = nulls_first_plan};

void
nulls_first_register(void)
{
    RegisterCustomScanMethods(&scan_methods);
}

Path *
nulls_first_path(IndexPath *scan, bool moves_nulls, bool moves_nans)
{
    CustomPath *path = wrapper_path(&path_methods, scan->path.parent, list_make1(scan));

    path->custom_private = list_make2(makeBoolean(moves_nulls), makeBoolean(moves_nans));
    return &path->path;
}

Path *
nulls_first_input(Path *path)
{
    const CustomPath *custom = (const CustomPath *) path;

    return IsA(path, CustomPath) && custom->methods == &path_methods
               ? linitial(custom->custom_paths)
               : NULL;
}

PlanState *
nulls_first_input_state(PlanState *node)
{
    const NullsFirst *self = (const NullsFirst *) node;

    return IsA(node, CustomScanState) && self->node.methods == &exec_methods ? &self->scan->ss.ps
                                                                             : NULL;
}
