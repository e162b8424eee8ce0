/* Steers the index scans on the spine beneath a Limit, and adds up what they did. */
#ifndef HNSW_PLANNER_STEERING_H
#define HNSW_PLANNER_STEERING_H

#include "nodes/execnodes.h"

#include "am/control.h"

typedef struct Steering
{
    /* The owner sets these before each pass over the plan. */
    ScanMode mode;
    bool (*keep_going)(void *owner); /* optional */
    void *owner;

    LimitState *limit;
    const Instrumentation *sorted_rows; /* entering an Incremental Sort, if there is one */
    List *scans;
    bool has_window;    /* a window function's value can depend on rows past the LIMIT */
    bool has_threshold; /* in this pass, on every scan */
    bool stopped;       /* in this pass, by keep_going */
} Steering;

/* The steering that starting scans consult.  Whoever sets it restores it, on an error too. */
extern Steering *steering_in_effect;

extern void steering_register(void);
extern void steering_attach(Steering *steering, LimitState *limit);

/* The rows that have passed every filter so far. */
extern double steering_rows_found(const Steering *steering);

/* Clears the counters and the outcome of the last pass. */
extern void steering_reset(Steering *steering);

/* Adds the counters of this pass to those of the total. */
extern void steering_add_counts(const Steering *steering, ScanControl *total);

/* Whether the Limit's rows could differ, in more than nearness, because a scan skipped some. */
extern bool steering_fell_short(const Steering *steering);

/* The rows that the Limit reads, those of its OFFSET included; +Infinity for all. */
extern double limit_rows_wanted(const LimitState *limit);

#endif
