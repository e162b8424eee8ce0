/* Steers the index scans on the spine beneath a Limit, and adds up what they did. */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "executor/instrument.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "planner/spine.h"
#include "planner/steering.h"
#include "planner/threshold.h"

typedef struct SteeredScan
{
    ScanControl control; /* first, since the scan's callbacks are given only this */
    Steering *steering;
    IndexScanState *node;
    List *thresholds;
    bool filter_repeatable;
} SteeredScan;

Steering *steering_in_effect;

double
limit_rows_wanted(const LimitState *limit)
{
    return limit->noCount ? INFINITY : (double) limit->count + (double) limit->offset;
}

static bool
keep_going(ScanControl *control)
{
    Steering *steering = ((SteeredScan *) control)->steering;

    if (!steering->stopped)
    {
        /* The owner may run other plan nodes, which expect the query's own memory context. */
        MemoryContext caller = MemoryContextSwitchTo(steering->limit->ps.state->es_query_cxt);

        steering->stopped = !steering->keep_going(steering->owner);
        MemoryContextSwitchTo(caller);
    }
    return !steering->stopped;
}

/* The index's conditions come first, as they may enforce row-level security. */
static bool
row_passes(ScanControl *control, TupleTableSlot *row)
{
    IndexScanState *node = ((SteeredScan *) control)->node;
    ExprContext *context = node->ss.ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);

    context->ecxt_scantuple = row;

    bool passes = ExecQual(node->indexqualorig, context) && ExecQual(node->ss.ps.qual, context);

    ResetExprContext(context);
    MemoryContextSwitchTo(caller);
    return passes;
}

static void
prepare_control(SteeredScan *scan)
{
    Steering *steering = scan->steering;
    ScanControl *control = &scan->control;
    double wanted = limit_rows_wanted(steering->limit);

    control->mode = steering->mode;
    control->rows_wanted = (int64) Min(wanted, PG_INT32_MAX);
    control->max_distance = thresholds_evaluate(scan->thresholds, scan->node);
    control->wants_nan = thresholds_pass_nan(scan->thresholds);
    control->keep_going = steering->keep_going ? keep_going : NULL;
    control->row_passes = scan->filter_repeatable ? row_passes : NULL;
    steering->has_threshold &= control->max_distance < INFINITY;
}

static ScanControl *
find_control(IndexScanDesc descriptor)
{
    ListCell *cell;

    if (!steering_in_effect)
        return NULL;
    foreach (cell, steering_in_effect->scans)
    {
        SteeredScan *scan = lfirst(cell);

        if (scan->node->iss_ScanDesc == descriptor)
        {
            prepare_control(scan);
            return &scan->control;
        }
    }
    return NULL;
}

void
steering_register(void)
{
    scan_control_hook = find_control;
}

/* An Incremental Sort holds rows back from the Limit, so they are counted on their way in. */
static const Instrumentation *
count_sorted_rows(LimitState *limit)
{
    PlanState *node = outerPlanState(limit);

    while (IsA(node, ResultState) && outerPlanState(node))
        node = outerPlanState(node);
    if (!IsA(node, IncrementalSortState))
        return NULL;
    node = outerPlanState(node);
    if (!node->instrument)
        node->instrument = InstrAlloc(1, INSTRUMENT_ROWS, false);
    return node->instrument;
}

double
steering_rows_found(const Steering *steering)
{
    return steering->sorted_rows ? steering->sorted_rows->tuplecount
                                 : (double) steering->limit->position;
}

void
steering_attach(Steering *steering, LimitState *limit)
{
    ListCell *cell;

    steering->limit = limit;
    steering->sorted_rows = count_sorted_rows(limit);
    steering->scans = spine_scan_states(limit, &steering->has_window);
    foreach (cell, steering->scans)
    {
        SteeredScan *scan = palloc0(sizeof(SteeredScan));

        scan->steering = steering;
        scan->node = lfirst(cell);
        scan->thresholds = thresholds_find(scan->node);

        /* A threshold would detoast the vector, which is what the early check is meant to save. */
        Node *filter = (Node *) scan->node->ss.ps.plan->qual;

        scan->filter_repeatable = filter && scan->thresholds == NIL && !contain_subplans(filter) &&
                                  !contain_volatile_functions(filter);
        lfirst(cell) = scan;
    }
}

void
steering_reset(Steering *steering)
{
    ListCell *cell;

    steering->stopped = false;
    steering->has_threshold = true;
    foreach (cell, steering->scans)
        ((SteeredScan *) lfirst(cell))->control = (ScanControl){0};
}

void
steering_add_counts(const Steering *steering, ScanControl *total)
{
    ListCell *cell;

    foreach (cell, steering->scans)
    {
        const ScanControl *part = lfirst(cell);

        total->nodes_expanded += part->nodes_expanded;
        total->nodes_swept += part->nodes_swept;
        total->rows_returned += part->rows_returned;
        total->rows_settled += part->rows_settled;
        total->rows_rejected += part->rows_rejected;
        total->rows_skipped += part->rows_skipped;
        total->times_capped += part->times_capped;
    }
}

bool
steering_fell_short(const Steering *steering)
{
    bool filled = steering->limit->lstate == LIMIT_WINDOWEND;
    ListCell *cell;

    foreach (cell, steering->scans)
    {
        const SteeredScan *scan = lfirst(cell);

        if (scan->control.rows_skipped > 0 &&
            (!filled || (steering->has_window && scan->node->iss_ReachedEnd)))
            return true;
    }
    return false;
}
