/* What our plan nodes share. */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "planner/wrapper.h"

CustomPath *
wrapper_path(const CustomPathMethods *methods, RelOptInfo *rel, List *inputs)
{
    CustomPath *path = makeNode(CustomPath);

    path->path = *(Path *) linitial(inputs);
    path->path.type = T_CustomPath;
    path->path.pathtype = T_CustomScan;
    path->path.parent = rel;
    path->path.parallel_aware = false;
    /* A parallel worker needs the same nodes as its leader, and ours open inputs on demand. */
    path->path.parallel_safe = false;
    path->custom_paths = inputs;
    path->methods = methods;
    return path;
}

/*
 * EXPLAIN can print a window function only at its own plan node.  Our columns are never computed
 * from their expressions, so a plain call can stand for it.
 */
static Node *
printable(Node *node, void *context)
{
    if (!node || !IsA(node, WindowFunc))
        return expression_tree_mutator(node, printable, context);

    const WindowFunc *call = (const WindowFunc *) node;

    return (Node *) makeFuncExpr(call->winfnoid, call->wintype, call->args, call->wincollid,
                                 call->inputcollid, COERCE_EXPLICIT_CALL);
}

CustomScan *
wrapper_plan(const CustomScanMethods *methods, const CustomPath *path, List *columns, List *inputs)
{
    CustomScan *plan = makeNode(CustomScan);

    plan->scan.plan.targetlist = (List *) printable((Node *) columns, NULL);
    plan->custom_scan_tlist = (List *) printable((Node *) columns, NULL);
    plan->flags = path->flags;
    plan->custom_plans = inputs;
    plan->custom_private = path->custom_private;
    plan->methods = methods;
    return plan;
}

Node *
wrapper_state(const CustomExecMethods *methods, size_t size)
{
    CustomScanState *state = palloc0(size);

    NodeSetTag(state, T_CustomScanState);
    state->methods = methods;
    return (Node *) state;
}

TupleTableSlot *
wrapper_begin(CustomScanState *node)
{
    PlanState *state = &node->ss.ps;

    state->resultopsset = true;
    state->resultopsfixed = false;
    return ExecInitExtraTupleSlot(state->state, ExecGetResultType(state), &TTSOpsMinimalTuple);
}

PlanState *
wrapper_open_input(CustomScanState *node, int input, int flags)
{
    EState *executor = node->ss.ps.state;
    MemoryContext caller = MemoryContextSwitchTo(executor->es_query_cxt);
    Plan *plan = list_nth(((CustomScan *) node->ss.ps.plan)->custom_plans, input);
    PlanState *state = ExecInitNode(plan, executor, flags);

    node->custom_ps = lappend(node->custom_ps, state);
    MemoryContextSwitchTo(caller);
    return state;
}

void
wrapper_pass_changes(CustomScanState *node)
{
    ListCell *cell;

    if (!node->ss.ps.chgParam)
        return;
    foreach (cell, node->custom_ps)
        UpdateChangedParamSet(lfirst(cell), node->ss.ps.chgParam);
}

void
wrapper_close_inputs(CustomScanState *node)
{
    ListCell *cell;

    foreach (cell, node->custom_ps)
        ExecEndNode(lfirst(cell));
}
