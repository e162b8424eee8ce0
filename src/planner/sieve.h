/*
 * Lets the index scans of an exact plan measure each row where it lies, and drop it if the Sort
 * already has enough nearer ones.  Few rows then reach the filters, the joins and the Sort.
 */
#ifndef HNSW_PLANNER_SIEVE_H
#define HNSW_PLANNER_SIEVE_H

#include "planner/cutoff.h"

/* What the planner tells the sieve. */
typedef struct SieveRules
{
    Oid function; /* the distance */

    /* EXPLAIN would show how far a hidden row is, so only rows sure to pass are measured. */
    bool has_policies;
    bool counts_ahead; /* the number of rows is in doubt */
} SieveRules;

/* Starts as zeroes, and then has no scans. */
typedef struct Sieve
{
    const Cutoff *cutoff;
    SieveRules rules;
    List *scans;
    int64 dropped;
    int64 passed;
    int64 pending; /* TIDs that the scan last read has taken from its index, and not yet fetched */
} Sieve;

/* Takes over the scans whose rows give the cutoff's key.  The plan must not have been read yet. */
extern void sieve_attach(Sieve *sieve, PlanState *plan, const Cutoff *cutoff, SieveRules rules);

/* Clears the counts, and forgets the query's vector. */
extern void sieve_restart(Sieve *sieve);

#endif
