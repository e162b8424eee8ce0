/*
 * The processes meet at a barrier before and after each step, so its odd phases are the steps.
 * A step is a pool of tasks: a worker that starts late holds nobody up.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/parallel.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "commands/progress.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "pgstat.h"
#include "storage/barrier.h"
#include "storage/bufmgr.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "am/options.h"
#include "build/team.h"

enum
{
    KEY_MEETING = 1,
    KEY_SCAN,
    KEY_USAGE,
    KEY_QUERY,
};

typedef struct Meeting
{
    Oid heap;
    Oid index;
    bool concurrent;
    int processes;
    Step step;
    Barrier barrier;
    SharedFileSet files;
    Shared shared;
} Meeting;

typedef struct Usage
{
    BufferUsage buffers;
    WalUsage wal;
} Usage;

typedef struct Team
{
    ParallelContext *context;
    Snapshot snapshot;
    Meeting *meeting;
    Usage *usages;
} Team;

PGDLLEXPORT void hnsw_build_worker(dsm_segment *segment, shm_toc *toc);

static void (*const steps[])(Build *) = {
    [STEP_COLLECT_ROWS] = collect_rows,     [STEP_PLAN_GROUPS] = plan_groups,
    [STEP_ASSIGN_ENTRIES] = assign_entries, [STEP_MOVE_ENTRIES] = move_entries,
    [STEP_FIND_NEAREST] = find_nearest,     [STEP_WRITE_PAGES] = write_pages,
};

static void
init_shared(Shared *shared)
{
    memset(shared, 0, offsetof(Shared, last_pieces));
    pg_atomic_init_u64(&shared->next_task, 0);
    pg_atomic_init_u64(&shared->progress, 0);
    pg_atomic_init_u64(&shared->heap_rows, 0);
    pg_atomic_init_u64(&shared->rows, 0);
    pg_atomic_init_u64(&shared->codes, 0);
    pg_atomic_init_u32(&shared->broken_hot_chain, 0);
    pg_atomic_init_u32(&shared->groups, 0);
}

/* The heap's share of the table's pages.  The others are TOAST, where long vectors live. */
static double
heap_share(Relation heap)
{
    if (!OidIsValid(heap->rd_rel->reltoastrelid))
        return 1;

    Relation toast = table_open(heap->rd_rel->reltoastrelid, AccessShareLock);
    double toast_pages = RelationGetNumberOfBlocks(toast);
    double heap_pages = RelationGetNumberOfBlocks(heap);

    table_close(toast, AccessShareLock);
    return toast_pages > 0 ? heap_pages / (heap_pages + toast_pages) : 1;
}

/* The planner counts only heap pages, so its threshold is lowered to make up for the rest. */
static int
plan_workers(const Build *build)
{
    if (!IsNormalProcessingMode() || IsInParallelMode() || !ActiveSnapshotSet())
        return 0;

    char *threshold =
        psprintf("%d", (int) (min_parallel_table_scan_size * heap_share(build->heap)));
    int nesting = NewGUCNestLevel();

    set_config_option("min_parallel_table_scan_size", threshold, PGC_USERSET, PGC_S_SESSION,
                      GUC_ACTION_SAVE, true, 0, false);

    int workers = plan_create_index_workers(RelationGetRelid(build->heap),
                                            RelationGetRelid(build->index.relation));

    AtEOXact_GUC(true, nesting);
    return workers;
}

static void *
share(ParallelContext *context, uint64 key, Size size)
{
    void *memory = shm_toc_allocate(context->toc, size);

    shm_toc_insert(context->toc, key, memory);
    return memory;
}

static void
leave_parallel_mode(Team *team)
{
    if (team->snapshot != SnapshotAny)
        UnregisterSnapshot(team->snapshot);
    DestroyParallelContext(team->context);
    ExitParallelMode();
}

static void
init_meeting(Meeting *meeting, const Build *build, ParallelContext *context)
{
    meeting->heap = RelationGetRelid(build->heap);
    meeting->index = RelationGetRelid(build->index.relation);
    meeting->concurrent = build->info->ii_Concurrent;
    BarrierInit(&meeting->barrier, 0);
    BarrierAttach(&meeting->barrier);
    SharedFileSetInit(&meeting->files, context->seg);
}

/* Returns NULL if there is no shared memory or no worker to be had. */
static Team *
launch(Build *build, int workers)
{
    Team *team = palloc0(sizeof(Team));
    const char *query = debug_query_string != NULL ? debug_query_string : "";

    EnterParallelMode();

    ParallelContext *context = CreateParallelContext("$libdir/hnsw", "hnsw_build_worker", workers);

    team->context = context;
    team->snapshot =
        build->info->ii_Concurrent ? RegisterSnapshot(GetTransactionSnapshot()) : SnapshotAny;

    const Size sizes[] = {
        [KEY_MEETING] = sizeof(Meeting),
        [KEY_SCAN] = table_parallelscan_estimate(build->heap, team->snapshot),
        [KEY_USAGE] = workers * sizeof(Usage),
        [KEY_QUERY] = strlen(query) + 1,
    };

    for (int key = KEY_MEETING; key <= KEY_QUERY; key++)
        shm_toc_estimate_chunk(&context->estimator, sizes[key]);
    shm_toc_estimate_keys(&context->estimator, KEY_QUERY);
    InitializeParallelDSM(context);
    if (context->seg != NULL)
    {
        team->meeting = share(context, KEY_MEETING, sizes[KEY_MEETING]);
        team->usages = share(context, KEY_USAGE, sizes[KEY_USAGE]);
        build->scan = share(context, KEY_SCAN, sizes[KEY_SCAN]);
        memcpy(share(context, KEY_QUERY, sizes[KEY_QUERY]), query, sizes[KEY_QUERY]);
        table_parallelscan_initialize(build->heap, build->scan, team->snapshot);
        init_meeting(team->meeting, build, context);
        LaunchParallelWorkers(context);
    }
    if (context->nworkers_launched > 0)
        return team;
    build->scan = NULL;
    leave_parallel_mode(team);
    return NULL;
}

void
team_start(Build *build)
{
    const char *name = RelationGetRelationName(build->index.relation);
    int planned = plan_workers(build);
    Team *team = planned > 0 ? launch(build, planned) : NULL;
    int launched = team != NULL ? team->context->nworkers_launched : 0;

    ereport(launched < planned ? NOTICE : DEBUG1,
            errmsg("building index \"%s\" with %d of %d planned parallel workers", name, launched,
                   planned),
            launched < planned ? errhint("Check max_parallel_workers and max_worker_processes.")
                               : 0);
    build->team = team;
    build->processes = launched + 1;
    build->shared = team != NULL ? &team->meeting->shared : palloc(sizeof(Shared));
    init_shared(build->shared);
    build->shared->ef_construction = options_of(build->index.relation).ef_construction;
    build_open_arrays(build, team != NULL ? &team->meeting->files.fs : NULL);
    if (team == NULL)
        return;
    team->meeting->processes = build->processes;

    /* A worker that the system refuses to start is an error, so have it before any work is done. */
    WaitForParallelWorkersToAttach(team->context);
}

static void
meet(Meeting *meeting)
{
    BarrierArriveAndWait(&meeting->barrier, WAIT_EVENT_PARALLEL_CREATE_INDEX_SCAN);
}

void
team_run_alone(Build *build, void (*step)(Build *))
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "hnsw build step", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);

    build_load_layout(build);
    step(build);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}

void
team_run(Build *build, Step step)
{
    Team *team = build->team;

    pg_atomic_write_u64(&build->shared->next_task, 0);
    if (team != NULL)
    {
        team->meeting->step = step;
        meet(team->meeting);
    }
    team_run_alone(build, steps[step]);
    if (team != NULL)
        meet(team->meeting);
}

void
team_finish(Build *build)
{
    Team *team = build->team;

    if (team != NULL)
    {
        team->meeting->step = STEP_EXIT;
        BarrierArriveAndDetach(&team->meeting->barrier);
    }
    build_close_arrays(build);
    if (team == NULL)
        return;
    WaitForParallelWorkersToFinish(team->context);
    for (int i = 0; i < team->context->nworkers_launched; i++)
        InstrAccumParallelQuery(&team->usages[i].buffers, &team->usages[i].wal);
    leave_parallel_mode(team);
}

static void
follow_leader(Build *build, Meeting *meeting)
{
    if (BarrierAttach(&meeting->barrier) % 2 == 0)
        meet(meeting);
    while (meeting->step != STEP_EXIT)
    {
        build->processes = meeting->processes;
        team_run_alone(build, steps[meeting->step]);

        /* An open file would keep its space after the leader deletes it. */
        build_close_arrays(build);
        meet(meeting);
        meet(meeting);
    }
    BarrierDetach(&meeting->barrier);
}

void
hnsw_build_worker(dsm_segment *segment, shm_toc *toc)
{
    Meeting *meeting = shm_toc_lookup(toc, KEY_MEETING, false);
    Usage *usage = (Usage *) shm_toc_lookup(toc, KEY_USAGE, false) + ParallelWorkerNumber;
    LOCKMODE heap_lock = meeting->concurrent ? ShareUpdateExclusiveLock : ShareLock;
    LOCKMODE index_lock = meeting->concurrent ? RowExclusiveLock : AccessExclusiveLock;
    Build build = {.shared = &meeting->shared, .scan = shm_toc_lookup(toc, KEY_SCAN, false)};

    debug_query_string = shm_toc_lookup(toc, KEY_QUERY, false);
    pgstat_report_activity(STATE_RUNNING, debug_query_string);
    build.heap = table_open(meeting->heap, heap_lock);
    build.index.relation = index_open(meeting->index, index_lock);
    build.info = BuildIndexInfo(build.index.relation);
    build.info->ii_Concurrent = meeting->concurrent;
    SharedFileSetAttach(&meeting->files, segment);
    build_open_arrays(&build, &meeting->files.fs);

    InstrStartParallelQuery();
    follow_leader(&build, meeting);
    InstrEndParallelQuery(&usage->buffers, &usage->wal);
    index_close(build.index.relation, index_lock);
    table_close(build.heap, heap_lock);
}

bool
team_claim(Build *build, uint32 total, uint32 most, Task *task)
{
    uint64 first = pg_atomic_fetch_add_u64(&build->shared->next_task, most);

    CHECK_FOR_INTERRUPTS();
    if (first >= total)
        return false;
    *task = (Task){(uint32) first, Min(most, total - (uint32) first)};
    return true;
}

void
team_advance(Build *build, uint64 count)
{
    uint64 done = pg_atomic_add_fetch_u64(&build->shared->progress, (int64) count);

    if (!IsParallelWorker())
        pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, (int64) done);
}
