/* hnsw_recall: searches of several widths against an exact one, for sampled rows. */
#include "postgres.h"

#include "funcapi.h"
#include "portability/instr_time.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "inspect/trial.h"

#define MAX_K 10000
#define MAX_SAMPLES 100000

/* Stands for an exact search where a width is expected. */
#define EXACT 0

static const int widths[] = {EXACT, 10, 20, 40, 80, 160, 320, 640};

PG_FUNCTION_INFO_V1(hnsw_recall);

/* Any row as near as the last true neighbour is as good as one. */
typedef struct Truth
{
    int count;
    SortKey farthest;
} Truth;

typedef struct Recall
{
    List *targets;
    List *samples;
    Snapshot snapshot;
    int k;
    Truth *truths;      /* by sample */
    SortKey *distances; /* room for 2 * k */
    MemoryContext trial_memory;
} Recall;

typedef struct Score
{
    ScanControl control;
    int64 found;
    int64 wanted;
    instr_time time;
} Score;

static int
compare_distances(const void *a, const void *b)
{
    return (*(const SortKey *) a > *(const SortKey *) b) -
           (*(const SortKey *) a < *(const SortKey *) b);
}

static int
search_target(Recall *recall, const Target *target, const Sample *sample, Score *score,
              SortKey *distances)
{
    SavedRole saved = target_become_owner(target);
    MemoryContext caller = MemoryContextSwitchTo(recall->trial_memory);
    instr_time start;
    instr_time end;

    INSTR_TIME_SET_CURRENT(start);

    int count = trial_run(target, sample, recall->snapshot, &score->control, distances);

    INSTR_TIME_SET_CURRENT(end);
    INSTR_TIME_ACCUM_DIFF(score->time, end, start);
    MemoryContextSwitchTo(caller);
    MemoryContextReset(recall->trial_memory);
    target_restore_role(saved);
    return count;
}

/* Leaves the k nearest of all partitions in recall->distances, and returns how many they are. */
static int
search_targets(Recall *recall, const Sample *sample, Score *score)
{
    int count = 0;
    ListCell *cell;

    foreach (cell, recall->targets)
    {
        count += search_target(recall, lfirst(cell), sample, score, recall->distances + count);
        qsort(recall->distances, count, sizeof(SortKey), compare_distances);
        count = Min(count, recall->k);
    }
    return count;
}

static Score
measure(Recall *recall, int width)
{
    Score score = {.control = {.mode = width == EXACT ? SCAN_EXACT : SCAN_ORDERED,
                               .rows_wanted = recall->k,
                               .max_distance = INFINITY}};
    int nest_level = NewGUCNestLevel();

    if (width != EXACT)
        set_config_option("hnsw.ef_search", psprintf("%d", width), PGC_USERSET, PGC_S_SESSION,
                          GUC_ACTION_SAVE, true, 0, false);
    for (int i = 0; i < list_length(recall->samples); i++)
    {
        int count = search_targets(recall, list_nth(recall->samples, i), &score);
        Truth *truth = &recall->truths[i];

        if (width == EXACT && count > 0)
            *truth = (Truth){count, recall->distances[count - 1]};
        score.wanted += truth->count;
        for (int rank = 0; rank < Min(count, truth->count); rank++)
            score.found += recall->distances[rank] <= truth->farthest;
    }
    AtEOXact_GUC(false, nest_level);
    return score;
}

static void
put_score(ReturnSetInfo *result, int width, const Score *score, double queries)
{
    Datum values[] = {
        Int32GetDatum(width),
        Float8GetDatum((double) score->found / (double) score->wanted),
        Float8GetDatum(INSTR_TIME_GET_MILLISEC(score->time) / queries),
        Float8GetDatum((double) (score->control.nodes_expanded + score->control.nodes_swept) /
                       queries),
    };
    bool nulls[lengthof(values)] = {width == EXACT};

    tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static int
in_range(const char *name, int value, int most)
{
    if (value < 1 || value > most)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s must be between 1 and %d", name, most));
    return value;
}

static List *
open_targets(Oid index_id)
{
    List *targets = NIL;
    ListCell *cell;

    foreach (cell, target_list(index_id))
    {
        Target *target = palloc(sizeof(Target));

        if (target_open(target, lfirst_oid(cell), AccessShareLock))
            targets = lappend(targets, target);
    }
    return targets;
}

Datum
hnsw_recall(PG_FUNCTION_ARGS)
{
    Recall recall = {.k = in_range("k", PG_GETARG_INT32(1), MAX_K)};
    int samples = in_range("samples", PG_GETARG_INT32(2), MAX_SAMPLES);
    ListCell *cell;

    InitMaterializedSRF(fcinfo, 0);
    recall.targets = open_targets(PG_GETARG_OID(0));
    recall.snapshot = RegisterSnapshot(GetLatestSnapshot());
    recall.samples = sample_rows(recall.targets, recall.snapshot, samples);
    recall.truths = palloc0(samples * sizeof(Truth));
    recall.distances = palloc(sizeof(SortKey) * 2 * recall.k);
    recall.trial_memory =
        AllocSetContextCreate(CurrentMemoryContext, "hnsw trial", ALLOCSET_DEFAULT_SIZES);
    for (int i = 0; i < (int) lengthof(widths); i++)
    {
        Score score = measure(&recall, widths[i]);

        if (score.wanted == 0)
            break;
        put_score((ReturnSetInfo *) fcinfo->resultinfo, widths[i], &score,
                  list_length(recall.samples));
    }
    UnregisterSnapshot(recall.snapshot);
    foreach (cell, recall.targets)
        target_close(lfirst(cell));
    PG_RETURN_VOID();
}
