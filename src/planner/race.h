/*
 * Decides, while a query runs, between going on with a search and doing the work exactly.
 *
 * Estimates can be far off, so the decisions rest on what is observed: how many of the search's
 * rows have passed, and how many rows the exact plan's input holds.  They count work, not time, so
 * the same query on the same data always takes the same course.
 */
#ifndef HNSW_PLANNER_RACE_H
#define HNSW_PLANNER_RACE_H

#include "am/control.h"
#include "planner/candidates.h"
#include "planner/work.h"

typedef struct Odds
{
    SearchEstimate search;
    ExactEstimate exact;
    bool has_standby; /* an exact plan; without one, the search's own plan is run with a sweep */
    bool exact_first; /* the planner expects the standby to win */
    bool guessed;     /* its estimate for the filter is only a guess */
} Odds;

typedef struct Progress
{
    ScanControl counts;
    double rows_wanted;
    double rows_found;
} Progress;

typedef enum Verdict
{
    VERDICT_SEARCH,
    VERDICT_READ_AHEAD, /* read another row of the standby's input, and ask again */
    VERDICT_STANDBY,
    VERDICT_SWEEP,
} Verdict;

/* Before any search, when the standby goes first. */
extern Verdict race_open(const Odds *odds, double rows_wanted, const ReadAhead *ahead);

/* During a search.  The standby had read head_start before the search began. */
extern Verdict race_judge(const Odds *odds, const Progress *progress, const ReadAhead *ahead,
                          const ReadAhead *head_start);

/* Whether the search has done so little that an exact scan would be out of proportion to it. */
extern bool race_barely_begun(const Odds *odds, const Progress *progress);

#endif
