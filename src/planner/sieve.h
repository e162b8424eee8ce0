/*
 * Lets the index scans of an exact plan measure each row where it lies, and drop it if the Sort
 * already has enough nearer ones.  Few rows then reach the filters, the joins and the Sort.
 */
#ifndef HNSW_PLANNER_SIEVE_H
#define HNSW_PLANNER_SIEVE_H

#include "planner/cutoff.h"

/* Starts as zeroes, and then has no scans. */
typedef struct Sieve
{
    const Cutoff *cutoff;
    Oid function; /* the distance */
    List *scans;
    int64 dropped;
    int64 passed;
} Sieve;

/* Takes over the scans whose rows give the cutoff's key.  The plan must not have been read yet. */
extern void sieve_attach(Sieve *sieve, PlanState *plan, const Cutoff *cutoff, Oid function);

/* Clears the counts, and forgets the query's vector. */
extern void sieve_restart(Sieve *sieve);

#endif
