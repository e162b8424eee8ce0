/* Finds the filters of an index scan that put an upper bound on its own distance. */
#include "postgres.h"

#include <math.h>

#include "access/skey.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"

#include "planner/distance.h"
#include "planner/threshold.h"

typedef struct Threshold
{
    DistanceTerm term;
    ExprState *query; /* clients bind the same vector twice, so only its value can be compared */
    ExprState *bound;
    bool bound_is_float4;
} Threshold;

/* 1 if the comparison asks for its left side to be the smaller, -1 the larger, and 0 otherwise. */
static int
comparison_sign(Oid function)
{
    switch (function)
    {
        case F_FLOAT8LT:
        case F_FLOAT8LE:
        case F_FLOAT84LT:
        case F_FLOAT84LE:
        case F_FLOAT48LT:
        case F_FLOAT48LE:
            return 1;
        case F_FLOAT8GT:
        case F_FLOAT8GE:
        case F_FLOAT84GT:
        case F_FLOAT84GE:
        case F_FLOAT48GT:
        case F_FLOAT48GE:
            return -1;
        default:
            return 0;
    }
}

/* Matches "side < bound", or "side > bound" if the sign is negative. */
static Threshold *
match_threshold(IndexScanState *scan, Expr *side, Expr *bound, int sign)
{
    const OpExpr *distance = linitial(((IndexScan *) scan->ss.ps.plan)->indexorderbyorig);
    DistanceTerm term;

    if (!distance_term_match(side, distance->opfuncid, &term) || term.scale * sign < 0 ||
        !distance_term_orient(&term, linitial(distance->args)) ||
        !expression_is_fixed((Node *) term.right) || !expression_is_fixed((Node *) bound))
        return NULL;

    Threshold *threshold = palloc(sizeof(Threshold));

    *threshold = (Threshold){
        .term = term,
        .query = ExecInitExpr(term.right, &scan->ss.ps),
        .bound = ExecInitExpr(bound, &scan->ss.ps),
        .bound_is_float4 = exprType((Node *) bound) == FLOAT4OID,
    };
    return threshold;
}

List *
thresholds_find(IndexScanState *scan)
{
    List *thresholds = NIL;
    ListCell *cell;

    foreach (cell, scan->ss.ps.plan->qual)
    {
        const OpExpr *comparison = lfirst(cell);
        int sign = IsA(comparison, OpExpr) ? comparison_sign(comparison->opfuncid) : 0;

        if (sign == 0)
            continue;

        Expr *left = linitial(comparison->args);
        Expr *right = lsecond(comparison->args);
        Threshold *threshold = match_threshold(scan, left, right, sign);

        if (!threshold)
            threshold = match_threshold(scan, right, left, -sign);
        if (threshold)
            thresholds = lappend(thresholds, threshold);
    }
    return thresholds;
}

static double
max_distance(const Threshold *threshold, const ScanKeyData *order, ExprContext *context)
{
    bool is_null;
    Datum query = ExecEvalExprSwitchContext(threshold->query, context, &is_null);

    if (is_null || (order->sk_flags & SK_ISNULL) ||
        !datum_image_eq(query, order->sk_argument, false, -1))
        return INFINITY;

    Datum datum = ExecEvalExprSwitchContext(threshold->bound, context, &is_null);

    if (is_null)
        return -INFINITY;

    double bound = threshold->bound_is_float4 ? DatumGetFloat4(datum) : DatumGetFloat8(datum);

    return distance_term_limit(&threshold->term, bound);
}

double
thresholds_evaluate(List *thresholds, IndexScanState *scan)
{
    double tightest = INFINITY;
    ListCell *cell;

    foreach (cell, thresholds)
        tightest = fmin(tightest, max_distance(lfirst(cell), scan->iss_OrderByKeys,
                                               scan->ss.ps.ps_ExprContext));
    return tightest;
}

bool
thresholds_pass_nan(List *thresholds)
{
    ListCell *cell;

    foreach (cell, thresholds)
        if (((const Threshold *) lfirst(cell))->term.scale > 0)
            return false;
    return true;
}
