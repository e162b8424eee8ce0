/* Lets a LIMIT further up reach a search in a subquery that has none of its own. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "am/cost.h"
#include "planner/subquery.h"

/* Whether the query's only table is a subquery, whose rows all go straight to the LIMIT. */
static bool
only_limits(const PlannerInfo *root)
{
    const Query *query = root->parse;
    int table;

    return query->limitCount && query->limitOption != LIMIT_OPTION_WITH_TIES && !query->hasAggs &&
           !query->groupClause && !query->groupingSets && !root->hasHavingQual &&
           !query->hasWindowFuncs && !query->hasTargetSRFs && !query->distinctClause &&
           !query->rowMarks && bms_get_singleton_member(root->all_baserels, &table) &&
           root->simple_rte_array[table]->rtekind == RTE_SUBQUERY &&
           !root->simple_rte_array[table]->inh &&
           root->simple_rel_array[table]->baserestrictinfo == NIL;
}

/* Whether the outer query's ORDER BY, if it has one, repeats the first keys of the inner one's. */
static bool
keeps_order(const Query *outer, const Query *inner)
{
    ListCell *outer_cell;
    ListCell *inner_cell;

    forboth (outer_cell, outer->sortClause, inner_cell, inner->sortClause)
    {
        SortGroupClause *outer_key = lfirst(outer_cell);
        SortGroupClause *inner_key = lfirst(inner_cell);
        const Var *column = (Var *) get_sortgroupclause_expr(outer_key, outer->targetList);

        if (!IsA(column, Var) || outer_key->sortop != inner_key->sortop ||
            outer_key->nulls_first != inner_key->nulls_first ||
            column->varattno != get_sortgroupclause_tle(inner_key, inner->targetList)->resno)
            return false;
    }
    return list_length(outer->sortClause) <= list_length(inner->sortClause);
}

/* An expression for the rows that the query reads, which is safe to evaluate again; or NULL. */
static Node *
rows_read(const PlannerInfo *root)
{
    Node *count = root->parse->limitCount;
    const Node *offset = root->parse->limitOffset;

    if (!offset)
        return contain_subplans(count) || contain_volatile_functions(count) ? NULL : count;
    if (!IsA(count, Const) || !IsA(offset, Const) || root->limit_tuples < 0 ||
        root->limit_tuples > PG_INT32_MAX)
        return NULL;
    return (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
                              Int64GetDatum((int64) root->limit_tuples), false, FLOAT8PASSBYVAL);
}

/* A LIMIT at the search's own query level can have a standby. */
static void
adopt_limit(PlannerInfo *root)
{
    const PlannerInfo *outer = root->parent_root;

    if (root->parse->limitCount || !only_limits(outer) || !keeps_order(outer->parse, root->parse))
        return;
    root->parse->limitCount = copyObject(rows_read(outer));
    root->parse->limitOption = LIMIT_OPTION_COUNT;
}

/* Under a join or a sort, a subquery is planned for all its rows, which discards the search. */
static void
keep_fast_starts(PlannerInfo *root)
{
    if (root->tuple_fraction > 0)
        return;
    root->tuple_fraction = ASSUMED_LIMIT;
    for (int i = 1; i < root->simple_rel_array_size; i++)
        if (root->simple_rel_array[i])
            root->simple_rel_array[i]->consider_startup = true;
}

void
subquery_expect_limit(PlannerInfo *root)
{
    if (!query_is_limited(root->parent_root))
        return;
    adopt_limit(root);
    keep_fast_starts(root);
}
