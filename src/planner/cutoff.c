/* Tells early which rows a Sort that keeps only its first few would discard. */
#include "postgres.h"

#include "executor/executor.h"

#include "planner/cutoff.h"

/* Keeps the heap well within the least work_mem. */
#define MAX_BOUND 2048

static int
compare_keys(Datum left, Datum right, void *order)
{
    return ApplySortComparator(left, false, right, false, order);
}

void
cutoff_restart(Cutoff *cutoff, const SortState *sort)
{
    const Sort *plan = (const Sort *) sort->ss.ps.plan;
    TupleDesc columns = ExecGetResultType(outerPlanState(sort));

    if (cutoff->best)
        binaryheap_free(cutoff->best);
    cutoff->best = NULL;
    if (!sort->bounded || sort->bound < 1 || sort->bound > MAX_BOUND ||
        !TupleDescAttr(columns, plan->sortColIdx[0] - 1)->attbyval)
        return;

    MemoryContext caller = MemoryContextSwitchTo(sort->ss.ps.state->es_query_cxt);

    if (!cutoff->order.comparator)
    {
        cutoff->order.ssup_cxt = CurrentMemoryContext;
        cutoff->order.ssup_attno = plan->sortColIdx[0];
        PrepareSortSupportFromOrderingOp(plan->sortOperators[0], &cutoff->order);
    }
    cutoff->best = binaryheap_allocate((int) sort->bound, compare_keys, &cutoff->order);
    MemoryContextSwitchTo(caller);
}

/* A row that ties, or whose key is NULL, is left for the Sort to judge. */
bool
cutoff_admits(Cutoff *cutoff, TupleTableSlot *row)
{
    binaryheap *best = cutoff->best;
    bool is_null = true;
    Datum worst;
    Datum key = best ? slot_getattr(row, cutoff->order.ssup_attno, &is_null) : 0;

    if (is_null)
        return true;
    if (!cutoff_worst(cutoff, &worst))
        binaryheap_add(best, key);
    else if (compare_keys(key, worst, &cutoff->order) <= 0)
        binaryheap_replace_first(best, key);
    else
        return false;
    return true;
}

bool
cutoff_worst(const Cutoff *cutoff, Datum *key)
{
    if (!cutoff->best || cutoff->best->bh_size < cutoff->best->bh_space)
        return false;
    *key = binaryheap_first(cutoff->best);
    return true;
}
