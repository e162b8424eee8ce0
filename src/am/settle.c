#include "postgres.h"

#include "access/relscan.h"
#include "access/tableam.h"
#include "catalog/index.h"
#include "executor/executor.h"
#include "miscadmin.h"

#include "am/settle.h"

static AttrNumber
heap_column(const Settler *settler)
{
    return settler->index->relation->rd_index->indkey.values[settler->index->key_columns];
}

static void
start(Settler *settler)
{
    MemoryContext caller = MemoryContextSwitchTo(settler->memory);

    settler->fetch = table_index_fetch_begin(settler->scan->heapRelation);
    settler->slot = table_slot_create(settler->scan->heapRelation, NULL);
    settler->row_memory =
        AllocSetContextCreate(settler->memory, "hnsw settled row", ALLOCSET_DEFAULT_SIZES);
    if (heap_column(settler) == InvalidAttrNumber)
    {
        settler->info = BuildIndexInfo(settler->index->relation);
        settler->estate = CreateExecutorState();
        GetPerTupleExprContext(settler->estate)->ecxt_scantuple = settler->slot;
    }
    MemoryContextSwitchTo(caller);
}

static Datum
indexed_value(Settler *settler, bool *isnull)
{
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];

    if (settler->estate == NULL)
        return slot_getattr(settler->slot, heap_column(settler), isnull);
    ResetPerTupleExprContext(settler->estate);
    FormIndexDatum(settler->info, settler->slot, settler->estate, values, nulls);
    *isnull = nulls[settler->index->key_columns];
    return values[settler->index->key_columns];
}

static SortKey
exact_distance(Settler *settler, Datum query)
{
    ScanKey order = &settler->scan->orderByData[0];
    MemoryContext caller = MemoryContextSwitchTo(settler->row_memory);
    SortKey key = SORT_KEY_NULL;
    bool isnull;
    Datum value = indexed_value(settler, &isnull);

    if (!isnull)
        key = sort_key(
            DatumGetFloat8(FunctionCall2Coll(&order->sk_func, order->sk_collation, value, query)));
    MemoryContextSwitchTo(caller);
    MemoryContextReset(settler->row_memory);
    return key;
}

static bool
fetch_visible(Settler *settler, Tid tid)
{
    ItemPointerData pointer = tid_to_pointer(tid);
    bool call_again = false;

    CHECK_FOR_INTERRUPTS();
    return table_index_fetch_tuple(settler->fetch, &pointer, settler->scan->xs_snapshot,
                                   settler->slot, &call_again, NULL);
}

bool
settle(Settler *settler, ScanControl *control, Datum query, RowGroup *rows)
{
    RowCursor cursor;
    int64 rejected = 0;
    Tid tid;

    if (settler->fetch == NULL)
        start(settler);
    rows_open(&cursor, settler->index, rows);
    while (rows_next(&cursor, &tid))
    {
        if (!fetch_visible(settler, tid))
            continue;
        if (control->row_passes == NULL || control->row_passes(control, settler->slot))
        {
            control->rows_settled++;
            rows->low = rows->high = exact_distance(settler, query);
            return true;
        }
        rejected++;
    }
    control->rows_rejected += rejected;
    return false;
}

void
settler_reset(Settler *settler)
{
    if (settler->fetch == NULL)
        return;
    ExecClearTuple(settler->slot);
    table_index_fetch_reset(settler->fetch);
}

void
settler_end(Settler *settler)
{
    if (settler->fetch == NULL)
        return;
    ExecDropSingleTupleTableSlot(settler->slot);
    table_index_fetch_end(settler->fetch);
    MemoryContextDelete(settler->row_memory);
    if (settler->estate != NULL)
        FreeExecutorState(settler->estate);
}
