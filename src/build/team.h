/* The processes of a build: the leader, and any parallel workers that it can get. */
#ifndef HNSW_BUILD_TEAM_H
#define HNSW_BUILD_TEAM_H

#include "build/build.h"

typedef enum Step
{
    STEP_COLLECT_ROWS,
    STEP_PLAN_GROUPS,
    STEP_ASSIGN_ENTRIES,
    STEP_MOVE_ENTRIES,
    STEP_FIND_NEAREST,
    STEP_WRITE_PAGES,
    STEP_EXIT,
} Step;

/* Sets up the shared state and the arrays. */
extern void team_start(Build *build);
extern void team_finish(Build *build);

/* Both free all that the step allocates. */
extern void team_run(Build *build, Step step);
extern void team_run_alone(Build *build, void (*step)(Build *));

typedef struct Task
{
    uint32 first;
    uint32 count;
} Task;

/* Claims the next few of the step's `total` items.  Returns false when none is left. */
extern bool team_claim(Build *build, uint32 total, uint32 most, Task *task);

/* Counts items of the phase as done. */
extern void team_advance(Build *build, uint64 count);

#endif
