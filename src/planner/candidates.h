/*
 * HnswCandidates sits in an exact plan, between its filters and joins and its Sort.  It can be read
 * ahead, which tells how many rows qualify before any of their vectors is detoasted.
 */
#ifndef HNSW_PLANNER_CANDIDATES_H
#define HNSW_PLANNER_CANDIDATES_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

#include "planner/sieve.h"

typedef struct Candidates Candidates;

typedef struct ReadAhead
{
    int64 steps;   /* rows that the input has returned */
    double rows;   /* those, and the share of the sieve's that would have qualified */
    int64 pending; /* rows that an index has named, and that are yet to be fetched */
    int64 held;    /* for the Sort */
    int64 blocks;  /* buffer accesses */
    bool complete;
} ReadAhead;

extern void candidates_register(void);
extern Path *candidates_path(RelOptInfo *rel, Path *input);

/* Rescans an exact plan down to its HnswCandidates, and returns that. */
extern Candidates *candidates_restart(PlanState *plan, SieveRules rules);

/* Reads one more row ahead, if there is one. */
extern void candidates_advance(Candidates *self);

extern const ReadAhead *candidates_read_ahead(const Candidates *self);

#endif
