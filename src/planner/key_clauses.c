/* Matches a table's restrictions to the key columns of an index of ours. */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#include "compat.h"
#include "planner/key_clauses.h"

bool
key_clauses_may_be_missed(const IndexOptInfo *index)
{
    return !CORE_ORDERS_BY_PREFIX && (index->nkeycolumns > 2 || index->opcintype[0] == BOOLOID);
}

/* PostgreSQL's matching is not exported, so it is run to make paths that are then thrown away. */
static List *
matched_by_core(PlannerInfo *root, IndexOptInfo *index)
{
    RelOptInfo scratch = *index->rel;
    List *wanted_order = root->query_pathkeys;
    List *clauses = NIL;
    ListCell *cell;

    scratch.indexlist = list_make1(index);
    scratch.pathlist = NIL;
    root->query_pathkeys = NIL;
    create_index_paths(root, &scratch);
    root->query_pathkeys = wanted_order;

    foreach (cell, scratch.pathlist)
    {
        IndexPath *path = lfirst(cell);

        if (IsA(path, IndexPath) &&
            bms_equal(PATH_REQ_OUTER(&path->path), scratch.lateral_relids) &&
            list_length(path->indexclauses) > list_length(clauses))
            clauses = path->indexclauses;
    }
    return clauses;
}

/* Turns "key", "NOT key", "key IS TRUE" or "key IS FALSE" into an equality; otherwise NULL. */
static IndexClause *
boolean_clause(PlannerInfo *root, IndexOptInfo *index, int column, RestrictInfo *restriction)
{
    Expr *key = restriction->clause;
    const BooleanTest *test = (const BooleanTest *) key;
    bool value = !is_notclause(key);

    if (!value)
        key = get_notclausearg(key);
    else if (IsA(key, BooleanTest) &&
             (test->booltesttype == IS_TRUE || test->booltesttype == IS_FALSE))
    {
        key = test->arg;
        value = test->booltesttype == IS_TRUE;
    }
    if (!match_index_to_operand((Node *) key, column, index) ||
        !restriction_is_securely_promotable(restriction, index->rel))
        return NULL;

    IndexClause *clause = makeNode(IndexClause);
    Expr *equality = make_opclause(BooleanEqualOperator, BOOLOID, false, key,
                                   (Expr *) makeBoolConst(value, false), InvalidOid, InvalidOid);

    clause->rinfo = restriction;
    clause->indexquals = list_make1(make_simple_restrictinfo(root, equality));
    clause->indexcol = (AttrNumber) column;
    return clause;
}

static int
compare_columns(const ListCell *left, const ListCell *right)
{
    return lfirst_node(IndexClause, left)->indexcol - lfirst_node(IndexClause, right)->indexcol;
}

List *
key_clauses(PlannerInfo *root, IndexOptInfo *index)
{
    List *clauses = index->nkeycolumns > 1 ? matched_by_core(root, index) : NIL;
    ListCell *cell;

    for (int column = 0; !CORE_MATCHES_BOOLEAN_KEYS && column < index->nkeycolumns - 1; column++)
        foreach (cell, index->indrestrictinfo)
        {
            IndexClause *clause = boolean_clause(root, index, column, lfirst(cell));

            if (clause)
                clauses = lappend(clauses, clause);
        }
    list_sort(clauses, compare_columns);
    return clauses;
}
