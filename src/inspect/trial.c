#include "postgres.h"

#include "access/relscan.h"
#include "miscadmin.h"

#include "am/am.h"
#include "am/finder.h"
#include "am/input.h"
#include "am/settle.h"
#include "inspect/trial.h"
#include "settings.h"

typedef struct Trial
{
    Finder finder;
    Ranking ranking;
    Settler settler;
    Datum query;
    Tid own_row; /* unused unless the sample is from this index */
    const GraphNode *(*read)(NodeSource *source, SlotId id);
} Trial;

static bool
is_own_row(const Trial *trial, const Tid *tid)
{
    return tid_is_used(tid) && memcmp(tid, &trial->own_row, sizeof(Tid)) == 0;
}

/*
 * The row's own edges lead straight to its neighbours, which no new query can count on.  Its node
 * stays if it has other rows, or if the search may start there.
 */
static const GraphNode *
read_others(NodeSource *source, SlotId id)
{
    const Trial *trial = (Trial *) ((char *) source - offsetof(Trial, finder.reader.source));
    const GraphNode *node = trial->read(source, id);

    if (node == NULL || node->up != NO_SLOT || node->parent == id ||
        node->more_tids.head != NO_SLOT)
        return node;
    for (int i = 0; i < NODE_TIDS; i++)
        if (tid_is_used(&node->tids[i]) && !is_own_row(trial, &node->tids[i]))
            return node;
    return node->level == 0 ? NULL : node;
}

static bool
settle_group(void *context, RowGroup *rows)
{
    Trial *trial = context;

    return settle(&trial->settler, trial->finder.control, trial->query, rows);
}

static int
add_distances(Trial *trial, const RowGroup *rows, SortKey *distances, int count)
{
    RowCursor cursor;
    Tid tid;

    rows_open(&cursor, trial->finder.index, rows);
    while (count < trial->finder.control->rows_wanted && rows_next(&cursor, &tid))
    {
        RowGroup row = {.tids = {tid}};

        if (!is_own_row(trial, &tid) && settle_group(trial, &row) && row.low < SORT_KEY_NAN)
            distances[count++] = row.low;
    }
    return count;
}

static int
collect(Trial *trial, SortKey *distances)
{
    int64 taken = 0;
    int count = 0;
    RowGroup rows;

    while (count < trial->finder.control->rows_wanted)
    {
        CHECK_FOR_INTERRUPTS();
        finder_cover(&trial->finder, taken + trial->ranking.discarded + 1);
        if (ranking_lowest(&trial->ranking) >= SORT_KEY_NAN)
            break;
        if (ranking_take(&trial->ranking, SORT_KEY_FIRST, &rows) != RANKING_TAKEN)
            continue;
        taken++;
        count = add_distances(trial, &rows, distances, count);
    }
    return count;
}

static void
start_finder(Trial *trial, const HnswIndex *index, const Sample *sample, ScanControl *control)
{
    size_t memory = (size_t) (work_mem * 1024.0 * hnsw_scan_mem_multiplier) / 2;
    const struct varlena *value = (struct varlena *) DatumGetPointer(trial->query);
    Probe *probe = input_new_probe(index, value);
    Placement placement = input_set_probe(index, probe, value, true);
    uint64 *key = palloc(sizeof(uint64));

    *key = key_of_row(index, sample->values, sample->isnull);
    ranking_init(&trial->ranking, memory, settle_group, trial);
    trial->finder = (Finder){
        .index = index,
        .control = control,
        .ranking = &trial->ranking,
        .keys = {.count = 1, .keys = key},
        .probe = placement == PLACE_GRAPH ? probe : NULL,
        .query = placement,
        .memory_limit = memory,
    };
    finder_start(&trial->finder);
    trial->read = trial->finder.reader.source.read;
    trial->finder.reader.source.read = read_others;
}

int
trial_run(const Target *target, const Sample *sample, Snapshot snapshot, ScanControl *control,
          SortKey *distances)
{
    const HnswIndex *index = &target->index;

    if (!index_has_layout(index))
        return 0;

    /* All that a settler needs of a scan. */
    ScanKeyData order = {.sk_func = *index_getprocinfo(index->relation,
                                                       (AttrNumber) (index->key_columns + 1),
                                                       DISTANCE_PROC)};
    IndexScanDescData scan = {
        .heapRelation = target->heap, .xs_snapshot = snapshot, .orderByData = &order};
    Trial trial = {
        .settler = {.scan = &scan, .index = index, .memory = CurrentMemoryContext},
        .query = sample->values[index->key_columns],
        .own_row = sample->target == target ? tid_from_pointer(&sample->tid) : (Tid){{0}},
    };

    start_finder(&trial, index, sample, control);

    int count = collect(&trial, distances);

    ranking_end(&trial.ranking);
    settler_end(&trial.settler);
    return count;
}
