/* Reads the visible rows of an Index Scan or a Bitmap Heap Scan. */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"

#include "compat.h"
#include "kernels/prefetch.h"
#include "planner/fetcher.h"
#include "storage/buffers.h"

/* While one row is read, so many pages are being found, and so many rows load from them. */
#define PAGES_LOCATING 16
#define ROWS_LOADING 4

/* A TID with no row for anyone adds to the deadness, and any other takes one from it. */
#define DEAD_TID_WEIGHT 4
#define HIGH_DEADNESS 16

typedef struct BitmapCursor
{
    BitmapIterator *iterator;
    QueuedRow page;
    int position;
    int count;
    OffsetNumber offsets[MaxHeapTuplesPerPage];
} BitmapCursor;

bool
fetcher_supports(const PlanState *node)
{
    bool by_index = IsA(node, IndexScanState) && ((IndexScan *) node->plan)->indexorderby == NIL;

    return (by_index || IsA(node, BitmapHeapScanState)) && !node->plan->parallel_aware &&
           !node->state->es_epq_active && IsMVCCSnapshot(node->state->es_snapshot) &&
           ((const ScanState *) node)->ss_currentRelation->rd_tableam == GetHeapamTableAmRoutine();
}

bool
fetcher_is_ready(const Fetcher *fetcher)
{
    return !IsA(fetcher->node, IndexScanState) || ((IndexScanState *) fetcher->node)->iss_ScanDesc;
}

/* Runs when the node is rescanned, and when the query ends.  The node frees the bitmap itself. */
static void
stop(Datum argument)
{
    Fetcher *fetcher = (Fetcher *) DatumGetPointer(argument);

    if (BufferIsValid(fetcher->buffer))
        ReleaseBuffer(fetcher->buffer);
    if (fetcher->bitmap)
    {
        bitmap_end(fetcher->bitmap->iterator);
        pfree(fetcher->bitmap);
    }
    memset(&fetcher->tuple, 0, offsetof(Fetcher, queue) - offsetof(Fetcher, tuple));
}

static void
start(Fetcher *fetcher)
{
    PlanState *node = &fetcher->node->ps;

    RegisterExprContextCallback(node->ps_ExprContext, stop, PointerGetDatum(fetcher));
    fetcher->started = true;
    if (!IsA(node, BitmapHeapScanState))
        return;

    TIDBitmap *bitmap = (TIDBitmap *) MultiExecProcNode(outerPlanState(node));

    ((BitmapHeapScanState *) node)->tbm = bitmap;
    fetcher->bitmap = palloc0(sizeof(BitmapCursor));
    fetcher->bitmap->iterator = bitmap_begin(bitmap);
}

static bool
next_in_index(IndexScanState *node, QueuedRow *row)
{
    bool backward = ScanDirectionIsBackward(((IndexScan *) node->ss.ps.plan)->indexorderdir);
    ItemPointer tid = index_getnext_tid(node->iss_ScanDesc,
                                        backward ? BackwardScanDirection : ForwardScanDirection);

    if (tid)
        *row = (QueuedRow){ItemPointerGetBlockNumber(tid), ItemPointerGetOffsetNumber(tid),
                           node->iss_ScanDesc->xs_recheck};
    return tid != NULL;
}

static bool
next_in_bitmap(BitmapCursor *cursor, QueuedRow *row)
{
    while (cursor->position == cursor->count)
    {
        TBMIterateResult room;
        TBMIterateResult *page = bitmap_next_page(cursor->iterator, &room);

        if (!page)
            return false;

        int count = bitmap_page_offsets(page, cursor->offsets);

        cursor->page = *row = (QueuedRow){page->blockno, InvalidOffsetNumber, page->recheck};
        cursor->position = 0;
        cursor->count = Max(count, 0);
        if (count < 0)
            return true;
    }
    *row = cursor->page;
    row->offset = cursor->offsets[cursor->position++];
    return true;
}

/* The page is neither pinned nor locked, so its line pointer serves only as a hint. */
static void
start_loading(Relation table, const QueuedRow *row)
{
    const PageHeaderData *page = (const PageHeaderData *) buffer_guess_page(table, row->block);

    if (!page || row->offset == InvalidOffsetNumber || row->offset > MaxHeapTuplesPerPage)
        return;

    ItemIdData item = page->pd_linp[row->offset - 1];

    if (item.lp_off + item.lp_len <= BLCKSZ)
        prefetch_bytes((const char *) page + item.lp_off, item.lp_len);
}

static void
fill_queue(Fetcher *fetcher)
{
    Relation table = fetcher->node->ss_currentRelation;

    /* An index can mark only its last TID as dead. */
    uint64 depth = fetcher->deadness > HIGH_DEADNESS ? 1
                   : fetcher->counts_ahead           ? FETCHER_CAPACITY
                                                     : PAGES_LOCATING;

    while (!fetcher->ended && fetcher->queued - fetcher->taken < depth)
    {
        QueuedRow *row = &fetcher->queue[fetcher->queued % FETCHER_CAPACITY];

        fetcher->ended = !(fetcher->bitmap ? next_in_bitmap(fetcher->bitmap, row)
                                           : next_in_index((IndexScanState *) fetcher->node, row));
        fetcher->queued += !fetcher->ended;
    }
    while (fetcher->located < Min(fetcher->queued, fetcher->taken + PAGES_LOCATING))
        buffer_locate(table, fetcher->queue[fetcher->located++ % FETCHER_CAPACITY].block, 0, 1);
    while (fetcher->loading < Min(fetcher->queued, fetcher->taken + ROWS_LOADING))
        start_loading(table, &fetcher->queue[fetcher->loading++ % FETCHER_CAPACITY]);
}

/* Moves to the next TID, and pins its page. */
static bool
advance(Fetcher *fetcher)
{
    BlockNumber pinned = fetcher->row.block;

    if (fetcher->row.offset < fetcher->last_offset)
    {
        fetcher->row.offset++;
        return true;
    }
    fill_queue(fetcher);
    if (fetcher->taken == fetcher->queued)
        return false;
    fetcher->row = fetcher->queue[fetcher->taken++ % FETCHER_CAPACITY];
    fetcher->last_offset = InvalidOffsetNumber;
    if (BufferIsValid(fetcher->buffer) && fetcher->row.block == pinned)
        return true;
    if (BufferIsValid(fetcher->buffer))
        ReleaseBuffer(fetcher->buffer);
    fetcher->buffer = InvalidBuffer;
    fetcher->buffer = buffer_pin(fetcher->node->ss_currentRelation, fetcher->row.block);
    heap_page_prune_opt(fetcher->node->ss_currentRelation, fetcher->buffer);
    return true;
}

static void
tell_index(Fetcher *fetcher, bool all_dead)
{
    IndexScanDesc scan = ((IndexScanState *) fetcher->node)->iss_ScanDesc;

    if (scan->xactStartedInRecovery)
        return;
    fetcher->deadness = all_dead ? Min(fetcher->deadness + DEAD_TID_WEIGHT, 2 * HIGH_DEADNESS)
                                 : Max(fetcher->deadness - 1, 0);
    scan->kill_prior_tuple = all_dead && !fetcher->ended && fetcher->taken == fetcher->queued;
}

/* A whole page is read as if each of its items were a TID.  Only a chain's first finds its row. */
static bool
find_visible_version(Fetcher *fetcher)
{
    ScanState *node = fetcher->node;
    ItemPointerData tid;
    bool all_dead;

    LockBuffer(fetcher->buffer, BUFFER_LOCK_SHARE);
    if (fetcher->row.offset == InvalidOffsetNumber)
    {
        fetcher->row.offset = FirstOffsetNumber;
        fetcher->last_offset = PageGetMaxOffsetNumber(BufferGetPage(fetcher->buffer));
    }
    ItemPointerSet(&tid, fetcher->row.block, fetcher->row.offset);

    bool found =
        heap_hot_search_buffer(&tid, node->ss_currentRelation, fetcher->buffer,
                               node->ps.state->es_snapshot, &fetcher->tuple, &all_dead, true);

    LockBuffer(fetcher->buffer, BUFFER_LOCK_UNLOCK);
    if (!fetcher->bitmap)
        tell_index(fetcher, !found && all_dead);
    return found;
}

bool
fetcher_next(Fetcher *fetcher)
{
    ScanState *node = fetcher->node;

    if (!fetcher->started)
        start(fetcher);
    do
    {
        CHECK_FOR_INTERRUPTS();
        if (!advance(fetcher))
            return false;
    } while (!find_visible_version(fetcher));
    pgstat_count_heap_fetch(fetcher->bitmap ? node->ss_currentRelation
                                            : ((IndexScanState *) node)->iss_RelationDesc);
    return true;
}

TupleTableSlot *
fetcher_store(Fetcher *fetcher)
{
    ScanState *node = fetcher->node;
    ExprContext *context = node->ps.ps_ExprContext;
    ExprState *conditions = fetcher->bitmap ? ((BitmapHeapScanState *) node)->bitmapqualorig
                                            : ((IndexScanState *) node)->indexqualorig;
    BufferHeapTupleTableSlot *slot = (BufferHeapTupleTableSlot *) node->ss_ScanTupleSlot;

    slot->base.tupdata = fetcher->tuple;
    context->ecxt_scantuple =
        ExecStoreBufferHeapTuple(&slot->base.tupdata, node->ss_ScanTupleSlot, fetcher->buffer);
    if (!fetcher->row.recheck || ExecQualAndReset(conditions, context))
        return node->ss_ScanTupleSlot;
    InstrCountFiltered2(node, 1);
    return NULL;
}
