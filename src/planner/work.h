/* Estimates the work of the plans that compete at a LIMIT, in the units of am/cost.h. */
#ifndef HNSW_PLANNER_WORK_H
#define HNSW_PLANNER_WORK_H

#include "nodes/pathnodes.h"

#include "am/cost.h"
#include "planner/sieve.h"

/* Plain numbers, so that a plan can carry them to the executor. */
typedef struct SearchEstimate
{
    ScanModel scans;     /* all those on the spine, taken together */
    double row_work;     /* fetching, filtering and joining a row that the index returns */
    double rows;         /* that the plan would return with no LIMIT */
    double indexed_rows; /* in the scans' indexes, under any key */
    bool filtered;       /* whether anything outside the index can discard a row */
} SearchEstimate;

/* An exact plan reads its input, then computes each row's distance and sorts. */
typedef struct ExactEstimate
{
    SieveRules sieve;
    double input_work;
    double input_startup; /* the part of that which builds bitmaps, before the first row */
    double input_pages;   /* if it is mostly sequential scans, the pages that they read; or 0 */
    double input_fetches; /* of pages and of rows by an index; at least one a row */
    double rows;
    bool eager;      /* the input computes the distances, as putting them off would save nothing */
    bool sieved;     /* and drops nearly all rows in its scans */
    double row_work; /* the distance and the sort, for each row */
} ExactEstimate;

/* The path must have these SpineScans, and at least one. */
extern SearchEstimate estimate_search(PlannerInfo *root, Path *path, List *scans);

/* The input yields the rows that qualify; the SpineScans tell which distance it is sorted by. */
extern ExactEstimate estimate_exact(PlannerInfo *root, Path *input, List *scans,
                                    const SearchEstimate *search);

/* The work of finding the rows wanted, if so many qualify and they are spread evenly. */
extern double work_of_search(const SearchEstimate *search, double wanted, double qualifying);

/* The same if every row qualifies. */
extern double work_of_quickest_search(const SearchEstimate *search, double wanted);

/* The work of running the search's plan with exact scans. */
extern double work_of_sweep(const SearchEstimate *search);

extern double work_of_exact(const ExactEstimate *exact);

/* Whether the estimate for the first scan's filter is a default, or an average over a parameter. */
extern bool filter_is_guessed(List *scans);

#endif
