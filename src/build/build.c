/* The order of a build's steps. */
#include "postgres.h"

#include "access/xlog.h"
#include "commands/progress.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/smgr.h"
#include "utils/memutils.h"

#include "am/am.h"
#include "build/links.h"
#include "build/points.h"
#include "build/team.h"
#include "compat.h"

#define MIN_MEMORY ((Size) 4 * 1024 * 1024)
#define MAX_LIST_LENGTH 256

typedef enum Phase
{
    PHASE_SCAN = PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE + 1,
    PHASE_SORT,
    PHASE_GROUP,
    PHASE_SEARCH,
    PHASE_WRITE,
    PHASE_LIST,
} Phase;

char *
hnsw_build_phase_name(int64 phase)
{
    static char *const names[] = {
        [PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE] = "initializing",
        [PHASE_SCAN] = "scanning table",
        [PHASE_SORT] = "sorting rows",
        [PHASE_GROUP] = "grouping vectors",
        [PHASE_SEARCH] = "finding neighbors",
        [PHASE_WRITE] = "writing graph",
        [PHASE_LIST] = "listing rows",
    };

    return phase >= 0 && phase < (int64) lengthof(names) ? names[phase] : NULL;
}

static void
begin_phase(Build *build, Phase phase, uint64 total)
{
    const int fields[] = {PROGRESS_CREATEIDX_SUBPHASE, PROGRESS_CREATEIDX_TUPLES_TOTAL,
                          PROGRESS_CREATEIDX_TUPLES_DONE, PROGRESS_SCAN_BLOCKS_TOTAL,
                          PROGRESS_SCAN_BLOCKS_DONE};
    const int64 values[] = {phase, (int64) total, 0, 0, 0};

    pg_atomic_write_u64(&build->shared->progress, 0);
    pgstat_progress_update_multi_param(lengthof(fields), fields, values);
    elog(DEBUG1, "hnsw build: %s", hnsw_build_phase_name(phase));
}

void
build_open_arrays(Build *build, FileSet *files)
{
    static const Size sizes[ARRAY_COUNT] = {
        [ROWS] = sizeof(Row),      [TIDS] = sizeof(Tid),           [GRAPHS] = sizeof(GraphRows),
        [ENTRIES] = sizeof(Entry), [MOVED] = sizeof(Entry),        [GROUPS] = sizeof(EntryGroup),
        [LINKS] = sizeof(uint64),  [PARENTS] = sizeof(NodeNumber),
    };

    for (int i = 0; i < ARRAY_COUNT; i++)
        scratch_init(&build->arrays[i], i, sizes[i], files);
}

void
build_close_arrays(Build *build)
{
    for (int i = 0; i < ARRAY_COUNT; i++)
        scratch_close(&build->arrays[i]);
}

void
build_load_layout(Build *build)
{
    const Layout *layout = &build->index.layout;

    index_load(&build->index, build->index.relation);
    build->arrays[CODES].item_size = build->arrays[NODES].item_size = layout->edges_offset;
    build->arrays[CENTRES].item_size = point_width(layout) * sizeof(float);
    build->arrays[NEAREST].item_size = build_list_length(build) * sizeof(NodeNumber);
}

Size
build_memory(const Build *build)
{
    return Max((Size) maintenance_work_mem * 1024 / build->processes, MIN_MEMORY);
}

int
build_list_length(const Build *build)
{
    int wanted = build->shared->ef_construction * 3 / 4;

    return Min(Max(wanted, build->index.layout.max_degree), MAX_LIST_LENGTH);
}

static void
group_entries(Build *build)
{
    Shared *shared = build->shared;

    pg_atomic_write_u32(&shared->groups, shared->graphs);
    for (; shared->end_group < pg_atomic_read_u32(&shared->groups); shared->depth++)
    {
        shared->first_group = shared->end_group;
        shared->end_group = pg_atomic_read_u32(&shared->groups);
        team_run(build, STEP_PLAN_GROUPS);
        if (shared->end_group == pg_atomic_read_u32(&shared->groups))
            break;
        team_run(build, STEP_ASSIGN_ENTRIES);
        team_run(build, STEP_MOVE_ENTRIES);
    }
    scratch_close(&build->arrays[CODES]);
    scratch_close(&build->arrays[MOVED]);
}

static void
build_graphs(Build *build)
{
    Relation relation = build->index.relation;
    Shared *shared = build->shared;
    XLogRecPtr redo = GetRedoRecPtr();

    team_run_alone(build, reserve_pages);
    links_prepare(build);
    begin_phase(build, PHASE_GROUP, shared->ground_nodes);
    group_entries(build);
    begin_phase(build, PHASE_SEARCH, shared->ground_nodes);
    team_run(build, STEP_FIND_NEAREST);
    team_run_alone(build, choose_parents);
    begin_phase(build, PHASE_WRITE, shared->nodes);
    team_run(build, STEP_WRITE_PAGES);

    /* A checkpoint that began between a page's WAL record and its write has not synced it. */
    if (RelationNeedsWAL(relation) && GetRedoRecPtr() != redo)
        smgrimmedsync(RelationGetSmgr(relation), MAIN_FORKNUM);

    /* Others can see a concurrent build's file, and pg_prewarm may have cached unwritten pages. */
    if (build->info->ii_Concurrent)
        DropRelationBuffers(RelationGetSmgr(relation), &(ForkNumber){MAIN_FORKNUM}, 1,
                            &(BlockNumber){FIRST_NODE_BLOCK});
}

IndexBuildResult *
hnsw_build(Relation heap, Relation relation, IndexInfo *info)
{
    IndexBuildResult *result = palloc(sizeof(IndexBuildResult));
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "hnsw build", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Build build = {.heap = heap, .info = info};

    index_format(relation, MAIN_FORKNUM);
    index_load(&build.index, relation);
    team_start(&build);
    begin_phase(&build, PHASE_SCAN, 0);
    team_run(&build, STEP_COLLECT_ROWS);
    result->heap_tuples = (double) pg_atomic_read_u64(&build.shared->heap_rows);
    result->index_tuples = (double) pg_atomic_read_u64(&build.shared->rows);
    info->ii_BrokenHotChain |= pg_atomic_read_u32(&build.shared->broken_hot_chain) != 0;

    begin_phase(&build, PHASE_SORT, pg_atomic_read_u64(&build.shared->rows));
    team_run_alone(&build, rank_rows);
    scratch_close(&build.arrays[ROWS]);
    if (build.shared->nodes > 0)
        build_graphs(&build);
    begin_phase(&build, PHASE_LIST, build.shared->ground_nodes);
    team_run_alone(&build, write_cells);
    team_finish(&build);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    return result;
}
