/* Drops rows that are too far to reach the LIMIT, inside the scans of an exact plan. */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "planner/distance.h"
#include "planner/fetcher.h"
#include "planner/sieve.h"
#include "types/value.h"

/* One row in so many passes anyway, so that the plan's owner can count rows and change course. */
#define LONGEST_RUN 512

typedef struct SievedScan
{
    Fetcher fetcher;
    Sieve *sieve;
    ExecProcNodeMtd own_code;
    DistanceTerm term; /* its left side is a column of the table, and its right is the query */
    FmgrInfo distance;
    ExprState *query_source;
    bool has_query;
    struct varlena *query; /* NULL if it cannot be compared with the column */

    dlist_node link;
    MemoryContextCallback unlink;
} SievedScan;

/* Of every running query.  PostgreSQL's nodes have no field that could lead to these. */
static dlist_head sieved_scans = DLIST_STATIC_INIT(sieved_scans);

static SievedScan *
sieved_scan_of(const ScanState *node)
{
    dlist_iter position;

    dlist_foreach(position, &sieved_scans)
    {
        SievedScan *scan = dlist_container(SievedScan, link, position.cur);

        if (scan->fetcher.node != node)
            continue;
        dlist_move_head(&sieved_scans, &scan->link);
        return scan;
    }
    elog(ERROR, "a scan has lost its sieve");
}

/*
 * Rows are measured before any filter has passed them, so measuring must not be able to
 * fail.  It can only for a query whose dimensions are not those that the column declares.
 */
static void
read_query(SievedScan *scan)
{
    PlanState *node = &scan->fetcher.node->ps;
    ValueKind kind;
    Metric metric;
    bool is_null;

    if (!scan->query_source)
    {
        fmgr_info(scan->sieve->rules.function, &scan->distance);
        scan->query_source = ExecInitExpr(scan->term.right, node);
    }

    Datum query = ExecEvalExprSwitchContext(scan->query_source, node->ps_ExprContext, &is_null);

    scan->has_query = true;
    if (is_null || !distance_identify(scan->distance.fn_addr, &kind, &metric))
        return;

    struct varlena *value = PG_DETOAST_DATUM_COPY(query);

    if (value_dimensions(kind, value) == ((const Var *) scan->term.left)->vartypmod)
        scan->query = value;
    else
        pfree(value);
}

static double
max_distance(SievedScan *scan)
{
    Datum key;

    if (!cutoff_worst(scan->sieve->cutoff, &key))
        return INFINITY;
    if (!scan->has_query)
        read_query(scan);
    return scan->query ? distance_term_limit(&scan->term, DatumGetFloat8(key)) : INFINITY;
}

/* A value that must be detoasted is left for the plan, which does so only if the row qualifies. */
static bool
is_farther(SievedScan *scan, double limit)
{
    ScanState *node = scan->fetcher.node;
    bool is_null;
    Datum value = heap_getattr(&scan->fetcher.tuple, ((const Var *) scan->term.left)->varattno,
                               RelationGetDescr(node->ss_currentRelation), &is_null);

    if (is_null || VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value) ||
        (scan->sieve->rules.has_policies && scan->fetcher.row.recheck))
        return false;

    MemoryContext caller = MemoryContextSwitchTo(node->ps.ps_ExprContext->ecxt_per_tuple_memory);
    Datum distance = FunctionCall2(&scan->distance, value, PointerGetDatum(scan->query));

    MemoryContextSwitchTo(caller);
    if (VARATT_IS_SHORT(value))
        ResetExprContext(node->ps.ps_ExprContext);
    return DatumGetFloat8(distance) > limit;
}

static TupleTableSlot *
next_near_row(ScanState *node)
{
    SievedScan *scan = sieved_scan_of(node);
    Sieve *sieve = scan->sieve;
    double limit = max_distance(scan);

    while (fetcher_next(&scan->fetcher))
    {
        if (limit < INFINITY && (sieve->dropped + sieve->passed) % LONGEST_RUN != 0 &&
            is_farther(scan, limit))
        {
            sieve->dropped++;
            continue;
        }
        sieve->passed++;
        sieve->pending = (int64) (scan->fetcher.queued - scan->fetcher.taken);

        TupleTableSlot *row = fetcher_store(&scan->fetcher);

        if (row)
            return row;
    }
    sieve->pending = 0;
    return ExecClearTuple(node->ss_ScanTupleSlot);
}

static TupleTableSlot *
run_scan(PlanState *node)
{
    SievedScan *scan = sieved_scan_of((ScanState *) node);

    if (!fetcher_is_ready(&scan->fetcher))
        return scan->own_code(node);
    return ExecScan((ScanState *) node, next_near_row, NULL);
}

static void
unlink_scan(void *scan)
{
    dlist_delete(&((SievedScan *) scan)->link);
}

static void
take_over(Sieve *sieve, ScanState *node, const DistanceTerm *term)
{
    MemoryContext memory = node->ps.state->es_query_cxt;
    SievedScan *scan = MemoryContextAllocZero(memory, sizeof(SievedScan));

    scan->fetcher.node = node;
    scan->fetcher.counts_ahead = sieve->rules.counts_ahead;
    scan->sieve = sieve;
    scan->own_code = node->ps.ExecProcNodeReal;
    scan->term = *term;
    scan->unlink = (MemoryContextCallback){.func = unlink_scan, .arg = scan};
    dlist_push_head(&sieved_scans, &scan->link);
    MemoryContextRegisterResetCallback(memory, &scan->unlink);
    ExecSetExecProcNode(&node->ps, run_scan);
    sieve->scans = lappend(sieve->scans, scan);
}

static bool
match_key(const Sieve *sieve, Expr *key, DistanceTerm *term)
{
    return distance_term_match(key, sieve->rules.function, term) &&
           (term->scale < 0) == sieve->cutoff->order.ssup_reverse &&
           (IsA(term->left, Var) || distance_term_orient(term, term->right)) &&
           expression_is_fixed((Node *) term->right);
}

/*
 * The input that a column comes from, if dropping a row there drops only the rows made from it.
 * Nodes that keep their input for a rescan are left out, as the next cutoff may be looser.
 */
static PlanState *
streaming_input(PlanState *node, const Var *column, bool key_is_above)
{
    if (IsA(node, ResultState))
        return column->varno == OUTER_VAR ? outerPlanState(node) : NULL;
    if (!IsA(node, NestLoopState) && !IsA(node, HashJoinState))
        return NULL;

    JoinType type = ((JoinState *) node)->jointype;

    if (column->varno == OUTER_VAR)
        return type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_SEMI || type == JOIN_ANTI
                   ? outerPlanState(node)
                   : NULL;

    /* A key that is computed on the inner side could take its query from each outer row. */
    return type == JOIN_INNER && key_is_above ? innerPlanState(node) : NULL;
}

/* Follows a column down: first to where it is computed as the key, and then to the key's vector. */
static void
follow(Sieve *sieve, PlanState *node, AttrNumber position, const DistanceTerm *found)
{
    Expr *column = list_nth_node(TargetEntry, node->plan->targetlist, position - 1)->expr;
    DistanceTerm term = found ? *found : (DistanceTerm){0};

    check_stack_depth();
    if (!found && match_key(sieve, column, &term))
    {
        found = &term;
        column = term.left;
    }
    if (!IsA(column, Var))
        return;

    const Var *source = (const Var *) column;
    PlanState *input = streaming_input(node, source, found != NULL);

    term.left = column;
    if (input)
        follow(sieve, input, source->varattno, found);
    else if (IsA(node, AppendState))
        for (int i = 0; i < ((AppendState *) node)->as_nplans; i++)
            follow(sieve, ((AppendState *) node)->appendplans[i], source->varattno, found);
    else if (found && source->vartypmod > 0 && fetcher_supports(node) &&
             !(sieve->rules.has_policies && node->qual))
        take_over(sieve, (ScanState *) node, &term);
}

void
sieve_attach(Sieve *sieve, PlanState *plan, const Cutoff *cutoff, SieveRules rules)
{
    MemoryContext caller = MemoryContextSwitchTo(plan->state->es_query_cxt);

    *sieve = (Sieve){.cutoff = cutoff, .rules = rules};
    follow(sieve, plan, cutoff->order.ssup_attno, NULL);
    MemoryContextSwitchTo(caller);
}

void
sieve_restart(Sieve *sieve)
{
    ListCell *cell;

    sieve->dropped = sieve->passed = sieve->pending = 0;
    foreach (cell, sieve->scans)
    {
        SievedScan *scan = lfirst(cell);

        if (scan->query)
            pfree(scan->query);
        scan->query = NULL;
        scan->has_query = false;
    }
}
