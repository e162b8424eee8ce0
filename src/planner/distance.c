/* Recognises the ways in which a query can spell a distance. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "am/cost.h"
#include "planner/distance.h"

/* The function behind an operator or a call, or InvalidOid. */
static Oid
called_function(Node *expression, List **arguments)
{
    if (IsA(expression, OpExpr))
    {
        OpExpr *operation = (OpExpr *) expression;

        set_opfuncid(operation);
        *arguments = operation->args;
        return operation->opfuncid;
    }
    if (IsA(expression, FuncExpr))
    {
        *arguments = ((FuncExpr *) expression)->args;
        return ((FuncExpr *) expression)->funcid;
    }
    return InvalidOid;
}

static bool
finite_constant(const Node *expression, double *value)
{
    const Const *constant = (const Const *) expression;

    if (!IsA(expression, Const) || constant->constisnull || constant->consttype != FLOAT8OID)
        return false;
    *value = DatumGetFloat8(constant->constvalue);
    return isfinite(*value);
}

/* Whether the first function is inner_product() and the second its negation, for one type. */
static bool
is_negation(Oid called, List *arguments, Oid function)
{
    ValueKind kind;
    Metric metric;
    Oid *types;
    int count;

    if (called < FirstNormalObjectId || !function_is_distance(function, &kind, &metric) ||
        metric != METRIC_IP)
        return false;
    get_func_signature(function, &types, &count);
    return exprType(linitial(arguments)) == types[0] && exprType(lsecond(arguments)) == types[1] &&
           get_func_namespace(called) == get_func_namespace(function) &&
           strcmp(get_func_name(called), "inner_product") == 0;
}

static bool
rescale(DistanceTerm *term, double scale, double offset)
{
    term->scale *= scale;
    term->offset = term->offset * scale + offset;
    term->widest_offset = fmax(term->widest_offset, fabs(term->offset / term->scale));
    return isnormal(term->scale) && isfinite(term->offset);
}

/* Matches the sum, difference, product or quotient of a term and a constant. */
static bool
match_arithmetic(Oid called, List *arguments, Oid function, DistanceTerm *term)
{
    double constant;
    bool constant_first = finite_constant(linitial(arguments), &constant);

    if (!constant_first && !finite_constant(lsecond(arguments), &constant))
        return false;

    /* Adding zero is how people ask for an exact scan. */
    if (constant == 0 && called == F_FLOAT8PL)
        return false;
    if (!distance_term_match(list_nth(arguments, constant_first ? 1 : 0), function, term))
        return false;
    switch (called)
    {
        case F_FLOAT8PL:
            return rescale(term, 1, constant);
        case F_FLOAT8MI:
            return constant_first ? rescale(term, -1, constant) : rescale(term, 1, -constant);
        case F_FLOAT8MUL:
            return rescale(term, constant, 0);
        case F_FLOAT8DIV:
            return !constant_first && constant != 0 && rescale(term, 1 / constant, 0);
        default:
            return false;
    }
}

bool
distance_term_match(Expr *expression, Oid function, DistanceTerm *term)
{
    List *arguments = NIL;
    Oid called = called_function((Node *) expression, &arguments);

    if (called == F_FLOAT8UM)
        return distance_term_match(linitial(arguments), function, term) && rescale(term, -1, 0);
    if (list_length(arguments) != 2)
        return false;
    if (called != function && !is_negation(called, arguments, function))
        return match_arithmetic(called, arguments, function, term);
    *term = (DistanceTerm){linitial(arguments), lsecond(arguments), called == function ? 1 : -1, 0};
    return true;
}

static const Expr *
without_relabeling(const Expr *expression)
{
    while (IsA(expression, RelabelType))
        expression = ((const RelabelType *) expression)->arg;
    return expression;
}

bool
distance_term_orient(DistanceTerm *term, const Expr *value)
{
    Expr *left = term->left;

    value = without_relabeling(value);
    if (equal(without_relabeling(left), value))
        return true;
    term->left = term->right;
    term->right = left;
    return equal(without_relabeling(term->left), value);
}

double
distance_term_limit(const DistanceTerm *term, double value)
{
    double rounding = (fabs(value / term->scale) + term->widest_offset) * FLT_EPSILON;

    return isfinite(value) ? (value - term->offset) / term->scale + rounding : INFINITY;
}

bool
expression_is_fixed(Node *expression)
{
    return !contain_var_clause(expression) && !contain_subplans(expression) &&
           !contain_volatile_functions(expression);
}

static bool
calls_walker(Node *node, void *function)
{
    List *arguments;

    return node && (called_function(node, &arguments) == *(Oid *) function ||
                    expression_tree_walker(node, calls_walker, function));
}

bool
expression_calls(Node *expression, Oid function)
{
    return calls_walker(expression, &function);
}
