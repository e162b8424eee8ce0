/* HnswSearch: the node above a LIMIT that answers for the number of rows. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/tlist.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "planner/guard.h"
#include "planner/steering.h"
#include "planner/unread.h"
#include "planner/wrapper.h"
#include "settings.h"

#define NODE_NAME "HnswSearch"

enum
{
    INPUT_SEARCH,
    INPUT_STANDBY,
};

typedef struct Guard
{
    CustomScanState node;
    Odds odds;
    int input_flags;
    bool replays; /* a rescan with the same parameters must return the same rows */

    Steering steering; /* its limit is NULL until the search's plan is opened */
    bool search_used;  /* the plan needs a rescan before it is read again */
    LimitState *standby;

    /* These belong to one execution; a rescan starts another. */
    Candidates *candidates; /* NULL until the standby is needed */
    ReadAhead head_start;
    Verdict verdict;
    Tuplestorestate *rows;
    TupleTableSlot *slot;
    List *row_marks; /* ExecAuxRowMarks of the plan that gave the rows */
    bool filled;

    /* For EXPLAIN ANALYZE. */
    ScanControl counts;
    int64 rows_filtered;
    int64 exact_scans;
} Guard;

static void
open_search(Guard *self)
{
    PlanState *limit = wrapper_open_input(&self->node, INPUT_SEARCH, self->input_flags);

    steering_attach(&self->steering, castNode(LimitState, limit));
}

static void
open_standby(Guard *self)
{
    self->standby =
        castNode(LimitState, wrapper_open_input(&self->node, INPUT_STANDBY, self->input_flags));
}

static void
start_standby(Guard *self)
{
    if (self->candidates)
        return;
    if (!self->standby)
        open_standby(self);
    self->candidates = candidates_restart(&self->standby->ps, self->odds.exact.sieve);
}

static const ReadAhead *
read_ahead(const Guard *self)
{
    static const ReadAhead nothing;

    return self->candidates ? candidates_read_ahead(self->candidates) : &nothing;
}

static Progress
search_progress(const Guard *self)
{
    const LimitState *limit = self->steering.limit;
    Progress progress = {.rows_wanted = limit_rows_wanted(limit),
                         .rows_found = steering_rows_found(&self->steering)};

    steering_add_counts(&self->steering, &progress.counts);
    return progress;
}

/* The scans call this as they search. */
static bool
search_may_go_on(void *owner)
{
    Guard *self = owner;
    Progress progress = search_progress(self);

    while ((self->verdict = race_judge(&self->odds, &progress, read_ahead(self),
                                       &self->head_start)) == VERDICT_READ_AHEAD)
    {
        start_standby(self);
        candidates_advance(self->candidates);
    }
    return self->verdict == VERDICT_SEARCH;
}

/* Replaces the rows held with those of a Limit, unless the search beneath it is stopped. */
static void
hold_rows(Guard *self, LimitState *limit)
{
    PlanState *below = outerPlanState(limit);
    TupleTableSlot *row;

    self->row_marks = IsA(below, LockRowsState) ? ((LockRowsState *) below)->lr_arowMarks : NIL;
    tuplestore_clear(self->rows);
    while (!self->steering.stopped && (row = ExecProcNode(&limit->ps), !TupIsNull(row)))
        tuplestore_puttupleslot(self->rows, row);
}

static void
run_search_plan(Guard *self, ScanMode mode)
{
    Steering *steering = &self->steering;
    Steering *outer = steering_in_effect;

    /* Someone who caps the search has chosen to bound its work, not to have it redone. */
    steering->keep_going = mode != SCAN_EXACT && hnsw_max_scan_tuples < 0 ? search_may_go_on : NULL;
    steering->mode = mode;
    steering_reset(steering);
    if (self->search_used)
        ExecReScan(&steering->limit->ps);
    self->search_used = true;

    steering_in_effect = steering;
    PG_TRY();
    {
        hold_rows(self, steering->limit);
    }
    PG_FINALLY();
    {
        steering_in_effect = outer;
    }
    PG_END_TRY();

    Progress progress = search_progress(self);
    int64 examined = progress.counts.rows_returned + progress.counts.rows_rejected;

    steering_add_counts(steering, &self->counts);
    self->rows_filtered += Max(examined - steering->limit->position, 0);
}

static Verdict
exact_way(const Guard *self)
{
    return self->odds.has_standby ? VERDICT_STANDBY : VERDICT_SWEEP;
}

/* A LIMIT that is a parameter can turn out to be NULL, and then every row is owed. */
static bool
limit_is_absent(LimitState *limit)
{
    if (IsA(((Limit *) limit->ps.plan)->limitCount, Const))
        return false;
    ExecReScan(&limit->ps);
    return limit->noCount;
}

/* Returns VERDICT_SEARCH if the rows that it leaves are the answer. */
static Verdict
try_search(Guard *self)
{
    if (!self->steering.limit)
        open_search(self);
    if (limit_is_absent(self->steering.limit))
        return exact_way(self);

    self->head_start = *read_ahead(self);
    run_search_plan(self, SCAN_ORDERED);
    if (self->steering.stopped)
        return self->verdict;
    if (!steering_fell_short(&self->steering))
        return VERDICT_SEARCH;

    Progress progress = search_progress(self);
    bool ended_as_asked =
        progress.counts.times_capped > 0 ||
        (self->steering.has_threshold && race_barely_begun(&self->odds, &progress));

    return ended_as_asked ? VERDICT_SEARCH : exact_way(self);
}

/* Reads the standby's input until it ends or proves large enough for a search to win. */
static Verdict
try_standby_first(Guard *self)
{
    Verdict verdict;

    start_standby(self);
    while ((verdict = race_open(&self->odds, limit_rows_wanted(self->standby), read_ahead(self))) ==
           VERDICT_READ_AHEAD)
    {
        if (self->standby->count == 0)
            return VERDICT_STANDBY;
        candidates_advance(self->candidates);
    }
    return verdict;
}

static void
fill(Guard *self)
{
    Verdict verdict = self->odds.exact_first ? try_standby_first(self) : VERDICT_SEARCH;

    if (verdict == VERDICT_SEARCH)
        verdict = try_search(self);
    if (verdict == VERDICT_SEARCH)
        return;

    self->exact_scans++;
    if (verdict == VERDICT_SWEEP)
        run_search_plan(self, SCAN_EXACT);
    else
    {
        self->steering.stopped = false;
        start_standby(self);
        hold_rows(self, self->standby);
    }
}

/* WHERE CURRENT OF acts on the row last locked, which must seem to be the one last returned. */
static void
restore_row_marks(const Guard *self, TupleTableSlot *row)
{
    ListCell *cell;

    foreach (cell, self->row_marks)
    {
        const ExecAuxRowMark *columns = lfirst(cell);
        ExecRowMark *mark = columns->rowmark;
        bool is_null = TupIsNull(row);

        if (!is_null && mark->rti != mark->prti)
            is_null =
                DatumGetObjectId(slot_getattr(row, columns->toidAttNo, &is_null)) != mark->relid;

        Datum tid = is_null ? 0 : slot_getattr(row, columns->ctidAttNo, &is_null);

        if (is_null)
            ItemPointerSetInvalid(&mark->curCtid);
        else
            mark->curCtid = *(ItemPointer) DatumGetPointer(tid);
    }
}

static TupleTableSlot *
guard_next(CustomScanState *node)
{
    Guard *self = (Guard *) node;
    EState *executor = node->ss.ps.state;
    ScanDirection direction = executor->es_direction;

    if (!self->filled)
    {
        executor->es_direction = ForwardScanDirection;
        fill(self);
        executor->es_direction = direction;
        self->filled = true;
    }
    tuplestore_gettupleslot(self->rows, ScanDirectionIsForward(direction), false, self->slot);
    restore_row_marks(self, self->slot);
    return self->slot;
}

static void
guard_begin(CustomScanState *node, EState *executor, int flags)
{
    Guard *self = (Guard *) node;
    const Const *odds = linitial(((CustomScan *) node->ss.ps.plan)->custom_private);

    memcpy(&self->odds, VARDATA(DatumGetPointer(odds->constvalue)), sizeof(Odds));
    self->input_flags = flags & ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_REWIND | EXEC_FLAG_MARK);
    self->replays = flags & (EXEC_FLAG_BACKWARD | EXEC_FLAG_REWIND);
    self->steering.owner = self;
    self->slot = wrapper_begin(node);
    self->rows = tuplestore_begin_heap(flags & EXEC_FLAG_BACKWARD, false, work_mem);
    if (self->odds.exact_first)
        open_standby(self);
    else
        open_search(self);
}

static void
guard_rescan(CustomScanState *node)
{
    Guard *self = (Guard *) node;

    ExecClearTuple(self->slot);
    if (self->replays && !node->ss.ps.chgParam)
    {
        tuplestore_rescan(self->rows);
        return;
    }
    wrapper_pass_changes(node);
    self->filled = false;
    self->candidates = NULL;
}

static void
guard_end(CustomScanState *node)
{
    Guard *self = (Guard *) node;

    ExecClearTuple(self->slot);
    tuplestore_end(self->rows);
    wrapper_close_inputs(node);
}

/* Text leaves out a count of zero that would only distract. */
static void
explain_if_any(const char *label, int64 count, ExplainState *explain)
{
    if (count > 0 || explain->format != EXPLAIN_FORMAT_TEXT)
        ExplainPropertyInteger(label, NULL, count, explain);
}

static void
guard_explain(CustomScanState *node, List *ancestors, ExplainState *explain)
{
    const Guard *self = (const Guard *) node;

    if (explain->verbose)
        ExplainPropertyText("Standby",
                            self->odds.exact_first   ? "index search"
                            : self->odds.has_standby ? "exact plan"
                                                     : "index sweep",
                            explain);
    if (!explain->analyze)
        return;
    ExplainPropertyInteger("Nodes Expanded", NULL, self->counts.nodes_expanded, explain);
    ExplainPropertyInteger("Rows Filtered", NULL, self->rows_filtered, explain);
    explain_if_any("Nodes Swept", self->counts.nodes_swept, explain);
    explain_if_any("Exact Scans", self->exact_scans, explain);
    explain_if_any("Capped Scans", self->counts.times_capped, explain);
}

static const CustomExecMethods exec_methods = {
    .CustomName = NODE_NAME,
    .BeginCustomScan = guard_begin,
    .ExecCustomScan = guard_next,
    .ReScanCustomScan = guard_rescan,
    .EndCustomScan = guard_end,
    .ExplainCustomScan = guard_explain,
};

static Node *
guard_state(CustomScan *plan)
{
    return wrapper_state(&exec_methods, sizeof(Guard));
}

static const CustomScanMethods scan_methods = {NODE_NAME, guard_state};

static Plan *
guard_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *columns, List *clauses,
           List *inputs)
{
    ListCell *cell;

    /* Otherwise a projection above this node computes the final columns, and may read any. */
    if (!root->parse->setOperations &&
        equal(path->path.pathtarget->exprs, root->upper_targets[UPPERREL_FINAL]->exprs))
    {
        /* LockRows finds its columns by name, and PostgreSQL names only those of the top node. */
        foreach (cell, inputs)
            apply_tlist_labeling(((Plan *) lfirst(cell))->targetlist, root->processed_tlist);
        unread_sort_keys_drop(root, list_nth(inputs, INPUT_SEARCH));
    }
    return &wrapper_plan(&scan_methods, path, columns, inputs)->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = NODE_NAME,
                                               .PlanCustomPath = guard_plan};

void
guard_register(void)
{
    RegisterCustomScanMethods(&scan_methods);
}

Path *
guard_path(RelOptInfo *rel, Path *search, Path *standby, const Odds *odds)
{
    CustomPath *path = wrapper_path(&path_methods, rel,
                                    standby ? list_make2(search, standby) : list_make1(search));
    bytea *bytes = palloc(VARHDRSZ + sizeof(Odds));

    /* A plan can hold only what PostgreSQL knows how to copy. */
    SET_VARSIZE(bytes, VARHDRSZ + sizeof(Odds));
    memcpy(VARDATA(bytes), odds, sizeof(Odds));
    path->custom_private =
        list_make1(makeConst(BYTEAOID, -1, InvalidOid, -1, PointerGetDatum(bytes), false, false));
    if (!IsA(((LimitPath *) search)->subpath, LockRowsPath))
        path->flags = CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
    return &path->path;
}
