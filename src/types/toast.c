/*
 * Keeps one scan of a TOAST table open for as long as the executor runs.  Values that were stored
 * one after another are then found without descending the index again.
 *
 * Only the TOAST tables of the running query's own tables are kept open, since nothing that it
 * calls may drop or rewrite those.  Whatever is unusual is left to PostgreSQL, errors included.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/relscan.h"
#include "access/toast_internals.h"
#include "executor/executor.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/resowner.h"

#include "compat.h"
#include "types/toast.h"

/* Reading past this many values in the index costs less than a descent. */
#define NEARBY_VALUES 16

enum
{
    COLUMN_VALUE = 1,
    COLUMN_CHUNK,
    COLUMN_BYTES,
};

typedef struct ToastReader
{
    EState *executor;
    ResourceOwner owner; /* a subtransaction has another, and could end without telling us */

    Relation table; /* NULL until one is needed */
    Relation *indexes;
    int index_count;
    SnapshotData snapshot;
    SysScanDesc scan;
    Oid last_value;
    bool reads_on; /* the scan goes beyond last_value */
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
    ScanKeyData key;

    if (reader->table != NULL && RelationGetRelid(reader->table) == toast_table)
        return true;
    if (!belongs_to_query(reader->executor, toast_table))
        return false;
    close_table(reader);
    reader->table = table_open(toast_table, AccessShareLock);

    int valid =
        toast_open_indexes(reader->table, AccessShareLock, &reader->indexes, &reader->index_count);

    copy_toast_snapshot(&reader->snapshot);
    ScanKeyInit(&key, COLUMN_VALUE, BTEqualStrategyNumber, F_OIDEQ, InvalidOid);
    reader->scan = systable_beginscan_ordered(reader->table, reader->indexes[valid],
                                              &reader->snapshot, 1, &key);
    reader->scan->iscan->xs_want_itup = true;
    reader->last_value = InvalidOid;
    reader->reads_on = false;
    return true;
}

static void
seek(ToastReader *reader, Oid value)
{
    bool nearby = value > reader->last_value && value - reader->last_value <= NEARBY_VALUES;
    ScanKeyData key;

    reader->last_value = value;
    if (nearby && reader->reads_on)
        return;
    ScanKeyInit(&key, COLUMN_VALUE, nearby ? BTGreaterEqualStrategyNumber : BTEqualStrategyNumber,
                nearby ? F_OIDGE : F_OIDEQ, ObjectIdGetDatum(value));
    index_rescan(reader->scan->iscan, &key, 1, NULL, 0);
    reader->reads_on = nearby;
}

/* The bytes of the value's next chunk, if that has this number. */
static const struct varlena *
next_chunk(ToastReader *reader, Oid value, int32 number)
{
    IndexScanDesc scan = reader->scan->iscan;
    TupleTableSlot *row = reader->scan->slot;
    bool is_null;

    do
    {
        if (index_getnext_tid(scan, ForwardScanDirection) == NULL)
            return NULL;
    } while (DatumGetObjectId(
                 index_getattr(scan->xs_itup, COLUMN_VALUE, scan->xs_itupdesc, &is_null)) < value);
    if (!index_fetch_heap(scan, row))
        return NULL;

    Datum bytes = slot_getattr(row, COLUMN_BYTES, &is_null);

    if (is_null || DatumGetObjectId(row->tts_values[COLUMN_VALUE - 1]) != value ||
        DatumGetInt32(row->tts_values[COLUMN_CHUNK - 1]) != number)
        return NULL;
    return (const struct varlena *) DatumGetPointer(bytes);
}

static bool
read_chunks(ToastReader *reader, Oid value, char *bytes, Size size)
{
    seek(reader, value);
    for (int32 number = 0; size > 0; number++)
    {
        const struct varlena *chunk = next_chunk(reader, value, number);
        Size length = Min(size, TOAST_MAX_CHUNK_SIZE);

        if (chunk == NULL || VARATT_IS_EXTENDED(chunk) || VARSIZE(chunk) - VARHDRSZ != length)
        {
            reader->reads_on = false;
            return false;
        }
        memcpy(bytes, VARDATA(chunk), length);
        bytes += length;
        size -= length;
    }

    /* A scan that has ended holds no pin for VACUUM to wait on. */
    ExecClearTuple(reader->scan->slot);
    return reader->reads_on || !index_getnext_tid(reader->scan->iscan, ForwardScanDirection);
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
                    read_chunks(reader, pointer.va_valueid, VARDATA(result), size);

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
