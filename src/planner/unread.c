/*
 * Spares a plan the sort keys that nothing reads.
 *
 * PostgreSQL computes each ORDER BY expression as a hidden column, even when an index supplies the
 * order.  For a distance that means detoasting the vector of every row returned.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "planner/unread.h"

/* The node that computes the Limit's columns, if those between only pass rows on; or NULL. */
static Plan *
computing_node(Limit *limit)
{
    Plan *plan = outerPlan(limit);

    if (limit->limitOption == LIMIT_OPTION_WITH_TIES)
        return NULL;
    if (IsA(plan, LockRows))
        plan = outerPlan(plan);
    while (IsA(plan, Append) && list_length(((Append *) plan)->appendplans) == 1)
        plan = linitial(((Append *) plan)->appendplans);
    return IsA(plan, IndexScan) || IsA(plan, NestLoop) || IsA(plan, Result) ? plan : NULL;
}

void
unread_sort_keys_drop(PlannerInfo *root, Limit *limit)
{
    Plan *plan = computing_node(limit);
    ListCell *declared_cell;
    ListCell *computed_cell;

    if (!plan)
        return;
    forboth (declared_cell, root->processed_tlist, computed_cell, plan->targetlist)
    {
        const TargetEntry *declared = lfirst(declared_cell);
        TargetEntry *computed = lfirst(computed_cell);
        const Node *key = (const Node *) computed->expr;

        if (declared->resjunk && declared->ressortgroupref != 0)
            computed->expr =
                (Expr *) makeNullConst(exprType(key), exprTypmod(key), exprCollation(key));
    }
}
