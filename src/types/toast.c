/*
 * Keeps one scan of a TOAST table open for as long as the executor runs.  Values that were stored
 * one after another are then found without descending the index again.
 *
 * Only the TOAST tables of the running query's own tables are kept open, since nothing that it
 * calls may drop or rewrite those.  Whatever is unusual is left to PostgreSQL, errors included.
 */
#include "postgres.h"

#include <limits.h>

#include "access/detoast.h"
#include "access/genam.h"
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/relscan.h"
#include "access/toast_internals.h"
#include "executor/executor.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/resowner.h"

#include "compat.h"
#include "types/toast.h"

/* Reading past this many values in the index costs less than a descent. */
#define NEARBY_VALUES 8

#define LISTED_VALUES 48
#define MAX_LISTED 256

enum
{
    COLUMN_VALUE = 1,
    COLUMN_CHUNK,
    COLUMN_BYTES,
};

typedef struct Chunk
{
    Oid value;
    ItemPointerData tid;
} Chunk;

typedef struct ToastReader
{
    EState *executor;
    ResourceOwner owner; /* a subtransaction has another, and could end without telling us */

    Relation table; /* NULL until one is needed */
    Relation *indexes;
    int index_count;
    SnapshotData snapshot;
    SysScanDesc scan;
    ScanKeyData range[2];
    Oid last_value;

    /* In order: the last value's chunks and, if values are being read in order, those after it. */
    Chunk *chunks;
    int count;
    int next;
} ToastReader;

static ExecutorRun_hook_type next_run_hook;
static ToastReader *reader_in_effect;

static void
close_table(ToastReader *reader)
{
    if (reader->table == NULL)
        return;
    systable_endscan_ordered(reader->scan);
    toast_close_indexes(reader->indexes, reader->index_count, AccessShareLock);
    table_close(reader->table, AccessShareLock);
    pfree(reader->chunks);
    reader->table = NULL;
}

static bool
belongs_to_query(const EState *executor, Oid toast_table)
{
    for (Index i = 0; i < executor->es_range_table_size; i++)
    {
        Relation table = executor->es_relations[i];

        if (table != NULL && table->rd_rel->reltoastrelid == toast_table)
            return table->rd_tableam == GetHeapamTableAmRoutine();
    }
    return false;
}

static bool
open_table(ToastReader *reader, Oid toast_table)
{
    if (reader->table != NULL && RelationGetRelid(reader->table) == toast_table)
        return true;
    if (!belongs_to_query(reader->executor, toast_table))
        return false;
    close_table(reader);
    reader->table = table_open(toast_table, AccessShareLock);

    int valid =
        toast_open_indexes(reader->table, AccessShareLock, &reader->indexes, &reader->index_count);

    copy_toast_snapshot(&reader->snapshot);
    ScanKeyInit(&reader->range[0], COLUMN_VALUE, BTGreaterEqualStrategyNumber, F_OIDGE, InvalidOid);
    ScanKeyInit(&reader->range[1], COLUMN_VALUE, BTLessEqualStrategyNumber, F_OIDLE, InvalidOid);
    reader->scan = systable_beginscan_ordered(reader->table, reader->indexes[valid],
                                              &reader->snapshot, 2, reader->range);
    reader->scan->iscan->xs_want_itup = true;
    reader->chunks = palloc(MAX_LISTED * sizeof(Chunk));
    reader->last_value = InvalidOid;
    reader->count = reader->next = 0;
    return true;
}

/* Lists the chunks of these values, and leaves no page pinned for VACUUM to wait on. */
static void
list_chunks(ToastReader *reader, Oid first, Oid last)
{
    IndexScanDesc scan = reader->scan->iscan;
    ItemPointer tid;
    bool is_null;

    reader->range[0].sk_argument = ObjectIdGetDatum(first);
    reader->range[1].sk_argument = ObjectIdGetDatum(last);
    index_rescan(scan, reader->range, 2, NULL, 0);
    reader->count = reader->next = 0;
    while (reader->count < MAX_LISTED && (tid = index_getnext_tid(scan, ForwardScanDirection)))
        reader->chunks[reader->count++] = (Chunk){
            DatumGetObjectId(
                index_getattr(scan->xs_itup, COLUMN_VALUE, scan->xs_itupdesc, &is_null)),
            *tid,
        };
    if (reader->count == MAX_LISTED)
        index_rescan(scan, reader->range, 2, NULL, 0);
}

/* Whether the list goes on with this many chunks of the value, once earlier ones are skipped. */
static bool
is_listed(ToastReader *reader, Oid value, int chunks)
{
    while (reader->next < reader->count && reader->chunks[reader->next].value < value)
        reader->next++;
    return reader->next + chunks <= reader->count && reader->chunks[reader->next].value == value;
}

/* The list may be stale, so the row must say that it is the chunk wanted. */
static bool
copy_chunk(ToastReader *reader, Oid value, int32 number, char *bytes, Size length)
{
    HeapTupleData row = {.t_self = reader->chunks[reader->next++].tid};
    Datum columns[COLUMN_BYTES];
    bool nulls[COLUMN_BYTES];
    Buffer buffer;

    if (!heap_fetch(reader->table, &reader->snapshot, &row, &buffer, false))
        return false;
    heap_deform_tuple(&row, RelationGetDescr(reader->table), columns, nulls);

    const struct varlena *chunk = (struct varlena *) DatumGetPointer(columns[COLUMN_BYTES - 1]);
    bool is_wanted = !HeapTupleHasNulls(&row) &&
                     DatumGetObjectId(columns[COLUMN_VALUE - 1]) == value &&
                     DatumGetInt32(columns[COLUMN_CHUNK - 1]) == number &&
                     !VARATT_IS_EXTENDED(chunk) && VARSIZE(chunk) - VARHDRSZ == length;

    if (is_wanted)
        memcpy(bytes, VARDATA(chunk), length);
    ReleaseBuffer(buffer);
    return is_wanted;
}

static bool
read_value(ToastReader *reader, Oid value, char *bytes, Size size)
{
    int chunks = (int) ((size - 1) / TOAST_MAX_CHUNK_SIZE + 1);
    bool nearby = value > reader->last_value && value - reader->last_value <= NEARBY_VALUES;

    reader->last_value = value;
    if (!is_listed(reader, value, chunks))
        list_chunks(reader, value, nearby ? value + Min(LISTED_VALUES, OID_MAX - value) : value);
    if (!is_listed(reader, value, chunks))
        return false;
    for (Size done = 0; done < size; done += TOAST_MAX_CHUNK_SIZE)
        if (!copy_chunk(reader, value, (int32) (done / TOAST_MAX_CHUNK_SIZE), bytes + done,
                        Min(size - done, TOAST_MAX_CHUNK_SIZE)))
            return false;
    return true;
}

struct varlena *
toast_fetch(struct varlena *value)
{
    ToastReader *reader = reader_in_effect;
    varatt_external pointer;

    if (!VARATT_IS_EXTERNAL_ONDISK(value) || reader == NULL ||
        reader->owner != CurrentResourceOwner)
        return detoast_attr(value);
    VARATT_EXTERNAL_GET_POINTER(pointer, value);
    if (VARATT_EXTERNAL_IS_COMPRESSED(pointer))
        return detoast_attr(value);

    Size size = VARATT_EXTERNAL_GET_EXTSIZE(pointer);
    struct varlena *result = palloc(VARHDRSZ + size);
    MemoryContext caller = MemoryContextSwitchTo(reader->executor->es_query_cxt);
    bool complete = open_table(reader, pointer.va_toastrelid) &&
                    read_value(reader, pointer.va_valueid, VARDATA(result), size);

    MemoryContextSwitchTo(caller);
    SET_VARSIZE(result, VARHDRSZ + size);
    if (complete)
        return result;
    pfree(result);
    return detoast_attr(value);
}

/* After an error, the resource owner closes what is open. */
static void
run_with_reader(EXECUTOR_RUN_PARAMETERS)
{
    ToastReader reader = {.executor = query->estate, .owner = CurrentResourceOwner};
    ToastReader *outer = reader_in_effect;

    reader_in_effect = &reader;
    PG_TRY();
    {
        (next_run_hook != NULL ? next_run_hook : standard_ExecutorRun)(EXECUTOR_RUN_ARGUMENTS);
    }
    PG_FINALLY();
    {
        reader_in_effect = outer;
    }
    PG_END_TRY();
    close_table(&reader);
}

void
toast_init(void)
{
    next_run_hook = ExecutorRun_hook;
    ExecutorRun_hook = run_with_reader;
}
