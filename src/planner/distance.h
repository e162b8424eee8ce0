/* Recognises the ways in which a query can spell a distance. */
#ifndef HNSW_PLANNER_DISTANCE_H
#define HNSW_PLANNER_DISTANCE_H

#include "nodes/primnodes.h"

/* An expression whose value is scale * (left <operator> right) + offset, up to rounding. */
typedef struct DistanceTerm
{
    Expr *left;
    Expr *right;
    double scale; /* never zero */
    double offset;
    double widest_offset; /* on the way to that, as a distance; it bounds the rounding */
} DistanceTerm;

/* Whether the expression is such a term in the operator that has this function. */
extern bool distance_term_match(Expr *expression, Oid function, DistanceTerm *term);

/* Makes the operand that equals this one the left, as all distances commute.  False if none does.
 */
extern bool distance_term_orient(DistanceTerm *term, const Expr *value);

/* A distance beyond which the term is surely past this value; +Infinity if none is known. */
extern double distance_term_limit(const DistanceTerm *term, double value);

/* Whether the expression has one value for as long as its parameters do. */
extern bool expression_is_fixed(Node *expression);

/* Whether the expression calls the function anywhere. */
extern bool expression_calls(Node *expression, Oid function);

#endif
