/* HnswCandidates: the rows of an exact plan's input, which can be read ahead. */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "utils/tuplestore.h"

#include "planner/candidates.h"
#include "planner/cutoff.h"
#include "planner/wrapper.h"

#define NODE_NAME "HnswCandidates"

struct Candidates
{
    CustomScanState node;
    PlanState *input;
    Tuplestorestate *store;
    TupleTableSlot *slot;
    ReadAhead ahead;
    Cutoff cutoff;
    int64 rows_stored; /* and not yet returned */
};

static void
candidates_begin(CustomScanState *node, EState *executor, int flags)
{
    Candidates *self = (Candidates *) node;

    self->input = wrapper_open_input(node, 0, flags);
    self->slot = wrapper_begin(node);
    self->store = tuplestore_begin_heap(false, false, work_mem);
}

static TupleTableSlot *
candidates_next(CustomScanState *node)
{
    Candidates *self = (Candidates *) node;

    if (self->rows_stored == 0)
        return self->ahead.complete ? NULL : ExecProcNode(self->input);
    self->rows_stored--;
    tuplestore_gettupleslot(self->store, true, false, self->slot);
    return self->slot;
}

static void
candidates_rescan(CustomScanState *node)
{
    Candidates *self = (Candidates *) node;

    ExecClearTuple(self->slot);
    tuplestore_clear(self->store);
    self->ahead = (ReadAhead){0};
    self->rows_stored = 0;
    wrapper_pass_changes(node);
    if (!self->input->chgParam)
        ExecReScan(self->input);
}

static void
candidates_end(CustomScanState *node)
{
    Candidates *self = (Candidates *) node;

    ExecClearTuple(self->slot);
    tuplestore_end(self->store);
    wrapper_close_inputs(node);
}

static const CustomExecMethods exec_methods = {
    .CustomName = NODE_NAME,
    .BeginCustomScan = candidates_begin,
    .ExecCustomScan = candidates_next,
    .ReScanCustomScan = candidates_rescan,
    .EndCustomScan = candidates_end,
};

static Node *
candidates_state(CustomScan *plan)
{
    return wrapper_state(&exec_methods, sizeof(Candidates));
}

static const CustomScanMethods scan_methods = {NODE_NAME, candidates_state};

static Plan *
candidates_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *columns, List *clauses,
                List *inputs)
{
    return &wrapper_plan(&scan_methods, path, columns, inputs)->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = NODE_NAME,
                                               .PlanCustomPath = candidates_plan};

void
candidates_register(void)
{
    RegisterCustomScanMethods(&scan_methods);
}

Path *
candidates_path(RelOptInfo *rel, Path *input)
{
    return &wrapper_path(&path_methods, rel, list_make1(input))->path;
}

/* A node whose parameters changed puts off its rescan until it is read, which would be too late. */
Candidates *
candidates_restart(PlanState *plan)
{
    const PlanState *parent;

    ExecReScan(plan);
    do
    {
        parent = plan;
        plan = outerPlanState(plan);
        if (plan->chgParam)
            ExecReScan(plan);
    } while (!IsA(plan, CustomScanState));

    Candidates *self = (Candidates *) plan;

    /* A Sort that never ran does not rescan its input. */
    if (self->ahead.rows > 0)
        ExecReScan(plan);
    if (IsA(parent, SortState))
        cutoff_restart(&self->cutoff, (const SortState *) parent);
    return self;
}

static int64
blocks_accessed(void)
{
    return pgBufferUsage.shared_blks_hit + pgBufferUsage.shared_blks_read +
           pgBufferUsage.local_blks_hit + pgBufferUsage.local_blks_read;
}

void
candidates_advance(Candidates *self)
{
    int64 before = blocks_accessed();
    TupleTableSlot *row = ExecProcNode(self->input);

    self->ahead.blocks += blocks_accessed() - before;
    self->ahead.complete = TupIsNull(row);
    if (self->ahead.complete)
        return;
    self->ahead.rows++;
    if (!cutoff_admits(&self->cutoff, row))
        return;
    tuplestore_puttupleslot(self->store, row);
    self->rows_stored++;
}

const ReadAhead *
candidates_read_ahead(const Candidates *self)
{
    return &self->ahead;
}
