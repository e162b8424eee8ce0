/* HnswCandidates: the rows of an exact plan's input, which can be read ahead. */
#include "postgres.h"

#include "commands/explain.h"
#include "executor/executor.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "utils/tuplestore.h"

#include "compat.h"
#include "planner/candidates.h"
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
    Sieve sieve;
    bool was_restarted;
    int64 dropped_earlier; /* by the sieve, before the last restart */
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
    TupleTableSlot *row = NULL;

    if (self->ahead.held > 0)
    {
        self->ahead.held--;
        tuplestore_gettupleslot(self->store, true, false, self->slot);
        return self->slot;
    }
    while (!self->ahead.complete && (row = ExecProcNode(self->input), !TupIsNull(row)) &&
           !cutoff_admits(&self->cutoff, row))
        ;
    return row;
}

static void
candidates_rescan(CustomScanState *node)
{
    Candidates *self = (Candidates *) node;

    ExecClearTuple(self->slot);
    tuplestore_clear(self->store);
    self->ahead = (ReadAhead){0};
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

static void
candidates_explain(CustomScanState *node, List *ancestors, ExplainState *explain)
{
    const Candidates *self = (const Candidates *) node;

    if (explain->analyze && self->sieve.scans != NIL)
        ExplainPropertyInteger("Rows Too Far", NULL, self->dropped_earlier + self->sieve.dropped,
                               explain);
}

static const CustomExecMethods exec_methods = {
    .CustomName = NODE_NAME,
    .BeginCustomScan = candidates_begin,
    .ExecCustomScan = candidates_next,
    .ReScanCustomScan = candidates_rescan,
    .EndCustomScan = candidates_end,
    .ExplainCustomScan = candidates_explain,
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
candidates_restart(PlanState *plan, SieveRules rules)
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
    if (self->ahead.steps > 0 || self->ahead.complete)
        ExecReScan(plan);
    if (IsA(parent, SortState))
        cutoff_restart(&self->cutoff, (const SortState *) parent);
    if (self->cutoff.best && !self->was_restarted)
        sieve_attach(&self->sieve, self->input, &self->cutoff, rules);
    self->was_restarted = true;
    self->dropped_earlier += self->sieve.dropped;
    sieve_restart(&self->sieve);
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
    ReadAhead *ahead = &self->ahead;
    int64 before = blocks_accessed();
    TupleTableSlot *row = ExecProcNode(self->input);

    ahead->blocks += blocks_accessed() - before;
    ahead->complete = TupIsNull(row);
    ahead->steps += !ahead->complete;

    double pass_rate = Min((double) ahead->steps / (double) Max(self->sieve.passed, 1), 1);

    ahead->rows = (double) ahead->steps + (double) self->sieve.dropped * pass_rate;
    ahead->pending = self->sieve.pending;
    if (ahead->complete || !cutoff_admits(&self->cutoff, row))
        return;
    tuplestore_puttupleslot(self->store, row);
    ahead->held++;
}

const ReadAhead *
candidates_read_ahead(const Candidates *self)
{
    return &self->ahead;
}
