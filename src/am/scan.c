/* amgettuple: the finder gathers rows, the ranking orders them, and this file hands them out. */
#include "postgres.h"

#include "access/relscan.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "am/am.h"
#include "am/finder.h"
#include "am/input.h"
#include "am/settle.h"
#include "compat.h"
#include "settings.h"
#include "storage/buffers.h"

ScanControl *(*scan_control_hook)(IndexScanDesc scan);

/* So many groups leave the ranking together, and their heap pages load side by side. */
#define READ_AHEAD 16

typedef struct HnswScan
{
    HnswIndex index;
    Settler settler;
    MemoryContext memory; /* of one search: reset by each rescan */

    bool started;
    ScanControl *control;
    ScanControl unsteered;
    ScanMode mode;
    SortKey ceiling; /* from ScanControl.max_distance */
    Datum query;
    Finder finder;
    Ranking ranking;
    int64 taken;   /* groups that have left the ranking */
    SortKey floor; /* no row that was returned is farther */
    RowGroup ready[READ_AHEAD];
    int ready_count;
    int ready_position;
    RowCursor cursor; /* over the group being returned */
} HnswScan;

/* Large enough for a usual search, which then costs one malloc. */
#define FIRST_BLOCK_SIZE ((Size) 64 * 1024)

IndexScanDesc
hnsw_begin_scan(Relation relation, int key_count, int order_count)
{
    if (order_count > 1)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("an hnsw scan orders by one distance"));

    IndexScanDesc descriptor = RelationGetIndexScan(relation, key_count, order_count);
    HnswScan *scan = palloc0(sizeof(HnswScan));

    scan->settler =
        (Settler){.scan = descriptor, .index = &scan->index, .memory = CurrentMemoryContext};
    scan->memory = AllocSetContextCreate(CurrentMemoryContext, "hnsw scan", 0, FIRST_BLOCK_SIZE,
                                         ALLOCSET_DEFAULT_MAXSIZE);
    descriptor->opaque = scan;
    return descriptor;
}

void
hnsw_rescan(IndexScanDesc descriptor, ScanKey keys, int key_count, ScanKey orders, int order_count)
{
    HnswScan *scan = descriptor->opaque;

    if (keys != NULL && descriptor->numberOfKeys > 0)
        memmove(descriptor->keyData, keys, descriptor->numberOfKeys * sizeof(ScanKeyData));
    if (orders != NULL && descriptor->numberOfOrderBys > 0)
        memmove(descriptor->orderByData, orders, sizeof(ScanKeyData));
    ranking_end(&scan->ranking);
    settler_reset(&scan->settler);
    MemoryContextReset(scan->memory);
    scan->started = false;
}

void
hnsw_end_scan(IndexScanDesc descriptor)
{
    HnswScan *scan = descriptor->opaque;

    ranking_end(&scan->ranking);
    settler_end(&scan->settler);
    MemoryContextDelete(scan->memory);
    pfree(scan);
    descriptor->opaque = NULL;
}

static bool
settle_rows(void *context, RowGroup *rows)
{
    HnswScan *scan = context;

    return settle(&scan->settler, scan->control, scan->query, rows);
}

static void
take_control(HnswScan *scan, IndexScanDesc descriptor)
{
    scan->control = scan_control_hook != NULL ? scan_control_hook(descriptor) : NULL;
    if (scan->control == NULL)
    {
        scan->unsteered = (ScanControl){
            .mode = hnsw_iterative_scan == ITERATIVE_SCAN_RELAXED ? SCAN_RELAXED : SCAN_EXACT,
            .max_distance = INFINITY,
        };
        scan->control = &scan->unsteered;
    }
    scan->mode = scan->control->mode;
    scan->ceiling = scan->control->max_distance < INFINITY ? sort_key(scan->control->max_distance)
                                                           : SORT_KEY_NULL;
}

/* With no ORDER BY or a NULL query, all rows rank alike. */
static void
read_query(HnswScan *scan, IndexScanDesc descriptor)
{
    scan->finder.query = PLACE_NULL;
    if (descriptor->numberOfOrderBys == 0 || (descriptor->orderByData[0].sk_flags & SK_ISNULL))
        return;
    scan->finder.query = PLACE_EXTREME;
    if (!index_has_layout(&scan->index))
        return;

    struct varlena *value = PG_DETOAST_DATUM(descriptor->orderByData[0].sk_argument);
    Probe *probe = input_new_probe(&scan->index, value);

    scan->query = PointerGetDatum(value);
    scan->finder.query = input_set_probe(&scan->index, probe, value, true);
    scan->finder.probe = scan->finder.query == PLACE_GRAPH ? probe : NULL;
}

static bool
wants_only_nulls(const HnswScan *scan, IndexScanDesc descriptor)
{
    for (int i = 0; i < descriptor->numberOfKeys; i++)
        if (descriptor->keyData[i].sk_attno > scan->index.key_columns &&
            (descriptor->keyData[i].sk_flags & SK_SEARCHNULL))
            return true;
    return false;
}

static void
start(HnswScan *scan, IndexScanDesc descriptor)
{
    size_t memory = (size_t) (work_mem * 1024.0 * hnsw_scan_mem_multiplier);

    /* No page stays pinned, so a TID may be reused; only such a snapshot cannot see the new row. */
    if (!IsMVCCSnapshot(descriptor->xs_snapshot))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("an hnsw scan needs an MVCC snapshot"));
    pgstat_count_index_scan(descriptor->indexRelation);
    count_index_search(descriptor);
    index_load(&scan->index, descriptor->indexRelation);
    take_control(scan, descriptor);
    ranking_init(&scan->ranking, scan->mode == SCAN_EXACT ? memory : memory / 2, settle_rows, scan);
    scan->finder = (Finder){
        .index = &scan->index,
        .control = scan->control,
        .ranking = &scan->ranking,
        .keys = keys_of_scan(&scan->index, descriptor->keyData, descriptor->numberOfKeys),
        .nulls_only = wants_only_nulls(scan, descriptor),
        .memory_limit = memory / 2,
    };
    read_query(scan, descriptor);
    finder_start(&scan->finder);
    rows_open(&scan->cursor, &scan->index, &(RowGroup){0});
    scan->taken = 0;
    scan->ready_count = scan->ready_position = 0;
    scan->floor = SORT_KEY_FIRST;
    scan->started = true;
}

static int64
next_rank(const HnswScan *scan)
{
    return scan->taken + scan->ranking.discarded + 1;
}

/* At the threshold, ends the search and leaves only the rows at NaN, if those are wanted. */
static bool
is_past_threshold(HnswScan *scan)
{
    if (ranking_lowest(&scan->ranking) > scan->ceiling && scan->control->wants_nan)
    {
        scan->finder.state = FINDER_FINISHED;
        scan->ceiling = SORT_KEY_NAN;
        ranking_drop_below(&scan->ranking, SORT_KEY_NAN);
    }
    return ranking_lowest(&scan->ranking) > scan->ceiling;
}

static bool
take_group(HnswScan *scan, RowGroup *rows)
{
    for (;;)
    {
        CHECK_FOR_INTERRUPTS();
        finder_cover(&scan->finder, next_rank(scan));
        if (scan->finder.state == FINDER_STOPPED || is_past_threshold(scan) ||
            finder_is_capped(&scan->finder, scan->taken))
            return false;

        RankingStep step = ranking_take(&scan->ranking, scan->floor, rows);

        if (step == RANKING_EMPTY)
            return false;
        if (step == RANKING_AGAIN)
            continue;
        scan->taken++;
        if (rows->low >= scan->floor)
        {
            scan->floor = scan->mode == SCAN_RELAXED ? SORT_KEY_FIRST : rows->high;
            return true;
        }
        scan->control->rows_skipped++;
    }
}

/* Reads ahead only as far as the search has gone, and as rows are likely to be pulled. */
static const RowGroup *
next_group(HnswScan *scan, Relation heap)
{
    if (scan->ready_position < scan->ready_count)
        return &scan->ready[scan->ready_position++];

    int64 wanted = Min(Max(scan->control->rows_wanted - scan->taken, scan->taken / 4), READ_AHEAD);
    int count = 0;

    while (take_group(scan, &scan->ready[count]) && ++count < wanted &&
           finder_covers(&scan->finder, next_rank(scan)))
        ;
    for (int i = 0; i < count; i++)
    {
        ItemPointerData pointer = tid_to_pointer(scan->ready[i].tids[0]);

        if (ItemPointerIsValid(&pointer))
            buffer_locate(heap, ItemPointerGetBlockNumber(&pointer), 0, BLCKSZ);
    }
    scan->ready_count = count;
    scan->ready_position = 1;
    return count > 0 ? &scan->ready[0] : NULL;
}

bool
hnsw_get_tuple(IndexScanDesc descriptor, ScanDirection direction)
{
    HnswScan *scan = descriptor->opaque;
    MemoryContext caller = MemoryContextSwitchTo(scan->memory);
    bool found;
    const RowGroup *rows;
    Tid tid;

    if (!scan->started)
        start(scan, descriptor);
    while (!(found = rows_next(&scan->cursor, &tid)) &&
           (rows = next_group(scan, descriptor->heapRelation)) != NULL)
        rows_open(&scan->cursor, &scan->index, rows);
    MemoryContextSwitchTo(caller);
    if (!found)
        return false;
    scan->control->rows_returned++;
    descriptor->xs_heaptid = tid_to_pointer(tid);
    descriptor->xs_recheck = descriptor->numberOfKeys > 0;
    descriptor->xs_recheckorderby = false;
    return true;
}
