/* Offers the index for the orderings that PostgreSQL does not match to it. */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "am/am.h"
#include "am/cost.h"
#include "compat.h"
#include "planner/distance.h"
#include "planner/key_clauses.h"
#include "planner/nulls_first.h"
#include "planner/ordering.h"
#include "planner/sources.h"
#include "planner/spine.h"
#include "planner/subquery.h"

/* Whether PostgreSQL has already made the best ordered path that there is. */
static bool
already_ordered(const RelOptInfo *table, const IndexOptInfo *index)
{
    ListCell *cell;

    if (key_clauses_may_be_missed(index))
        return false;
    foreach (cell, table->pathlist)
    {
        const IndexPath *path = lfirst(cell);

        if (IsA(path, IndexPath) && path->indexinfo == index && path->indexorderbys)
            return true;
    }
    return false;
}

static Oid
distance_operator(const IndexOptInfo *index)
{
    int column = index->nkeycolumns - 1;
    Oid type = index->opcintype[column];

    return get_opfamily_member(index->opfamily[column], type, type, DISTANCE_STRATEGY);
}

/* PostgreSQL checks the cheapest filters first, but does not know that a distance is dear. */
static void
filter_by_distance_last(PlannerInfo *root, const IndexOptInfo *index)
{
    ListCell *cell;

    if (list_length(index->rel->baserestrictinfo) < 2)
        return;

    Oid function = get_opcode(distance_operator(index));

    foreach (cell, index->rel->baserestrictinfo)
    {
        RestrictInfo *restriction = lfirst(cell);

        if (!expression_calls((Node *) restriction->clause, function))
            continue;
        cost_qual_eval_node(&restriction->eval_cost, (Node *) restriction->clause, root);
        restriction->eval_cost.per_tuple += work_to_cost(1);
    }
}

/* The index's own distance, if the sort key rises or falls with it; otherwise NULL. */
static OpExpr *
distance_for_key(PlannerInfo *root, const IndexOptInfo *index, const PathKey *key, double *scale)
{
    RelOptInfo *table = index->rel;
    int column = index->nkeycolumns - 1;
    Oid opno = distance_operator(index);
    EquivalenceMember *member = find_computable_ec_member(
        root, key->pk_eclass, table->reltarget->exprs, table->relids, false);
    DistanceTerm term;

    if (!member || key->pk_eclass->ec_has_volatile || !OidIsValid(opno) ||
        key->pk_opfamily != get_op_opfamily_sortfamily(opno, index->opfamily[column]) ||
        !distance_term_match(member->em_expr, get_opcode(opno), &term) ||
        !distance_term_orient(&term, list_nth_node(TargetEntry, index->indextlist, column)->expr) ||
        contain_var_clause((Node *) term.right))
        return NULL;
    *scale = term.scale;
    return (OpExpr *) make_opclause(opno, FLOAT8OID, false, term.left, term.right, InvalidOid,
                                    InvalidOid);
}

static void
add_ordered_path(PlannerInfo *root, IndexOptInfo *index, PathKey *key)
{
    double scale;
    OpExpr *distance = distance_for_key(root, index, key, &scale);

    if (!distance || (scale < 0) != sorts_descending(key))
        return;

    IndexPath *path =
        create_index_path(root, index, key_clauses(root, index), list_make1(distance),
                          list_make1_int(index->nkeycolumns - 1), list_make1(key),
                          ForwardScanDirection, false, index->rel->lateral_relids, 1, false);

    /* NaN is greater than any number, so a descending sort begins with it. */
    if (key->pk_nulls_first || scale < 0)
        add_path(index->rel, nulls_first_path(path, key->pk_nulls_first, scale < 0));
    else
        add_path(index->rel, &path->path);
}

void
ordering_add_paths(PlannerInfo *root, RelOptInfo *table)
{
    ListCell *cell;

    if (root->query_pathkeys == NIL || table->indexlist == NIL || IS_DUMMY_REL(table))
        return;

    const RangeTblEntry *entry = root->simple_rte_array[table->relid];

    if (entry->inh || entry->tablesample)
        return;
    foreach (cell, table->indexlist)
    {
        IndexOptInfo *index = lfirst(cell);

        if (!index_is_ours(index) || (index->indpred && !index->predOK))
            continue;
        subquery_expect_limit(root);
        filter_by_distance_last(root, index);
        if (root->parse->limitCount)
            sources_want(root);
        if (!already_ordered(table, index))
            add_ordered_path(root, index, linitial(root->query_pathkeys));
    }
}

/* Whether the key ascends with the rows that leave this window. */
static bool
is_rank_of(const PathKey *key, const WindowClause *window)
{
    const EquivalenceMember *member = linitial(key->pk_eclass->ec_members);
    const WindowFunc *call = (const WindowFunc *) member->em_expr;

    return IsA(call, WindowFunc) && call->winref == window->winref &&
           window->partitionClause == NIL && !sorts_descending(key) &&
           key->pk_opfamily == INTEGER_BTREE_FAM_OID &&
           (call->winfnoid == F_ROW_NUMBER || call->winfnoid == F_RANK_ ||
            call->winfnoid == F_DENSE_RANK_);
}

static bool
can_search(PlannerInfo *root, const RelOptInfo *rel)
{
    ListCell *cell;

    foreach (cell, rel->pathlist)
        if (spine_scans(root, lfirst(cell)) != NIL)
            return true;
    return false;
}

void
ordering_note_ranks(PlannerInfo *root, const RelOptInfo *input, RelOptInfo *windows)
{
    ListCell *cell;

    if (root->sort_pathkeys == NIL || !can_search(root, input))
        return;
    foreach (cell, windows->pathlist)
    {
        WindowAggPath *path = lfirst(cell);
        PathKey *key = linitial(root->sort_pathkeys);

        if (IsA(path, WindowAggPath) && is_rank_of(key, path->winclause))
            path->path.pathkeys = list_make1(key);
    }
}
