#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"

#include "am/ranking.h"

/* A spilled group is a row of bigints, of which the first is RowGroup.low. */
#define SPILL_COLUMNS ((int) (sizeof(RowGroup) / sizeof(int64)))

#define MIN_SORT_KILOBYTES 64

typedef struct Entry
{
    pairingheap_node link;
    RowGroup rows;
} Entry;

/* With the allocator's header and rounding. */
#define ENTRY_BYTES (sizeof(Entry) + 16)

static void
spill_begin(Spill *spill, size_t memory_limit)
{
    TupleDesc columns = CreateTemplateTupleDesc(SPILL_COLUMNS);
    AttrNumber first = 1;
    Oid less = Int8LessOperator;
    Oid collation = InvalidOid;
    bool nulls_first = false;

    for (int column = 1; column <= SPILL_COLUMNS; column++)
        TupleDescInitBuiltinEntry(columns, (AttrNumber) column, "word", INT8OID, -1, 0);
    *spill = (Spill){
        .sort = tuplesort_begin_heap(
            columns, 1, &first, &less, &collation, &nulls_first,
            (int) Min(Max(memory_limit / 1024, MIN_SORT_KILOBYTES), PG_INT32_MAX), NULL,
            TUPLESORT_NONE),
        .in = MakeSingleTupleTableSlot(columns, &TTSOpsVirtual),
        .out = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple),
    };
}

static void
spill_put(Spill *spill, const RowGroup *rows)
{
    int64 words[SPILL_COLUMNS];

    Assert(!spill->is_sorted);
    memcpy(words, rows, sizeof(RowGroup));
    ExecClearTuple(spill->in);
    for (int i = 0; i < SPILL_COLUMNS; i++)
    {
        spill->in->tts_values[i] = Int64GetDatum(words[i]);
        spill->in->tts_isnull[i] = false;
    }
    tuplesort_puttupleslot(spill->sort, ExecStoreVirtualTuple(spill->in));
}

static void
spill_advance(Spill *spill)
{
    int64 words[SPILL_COLUMNS];

    spill->has_head = tuplesort_gettupleslot(spill->sort, true, false, spill->out, NULL);
    if (!spill->has_head)
        return;
    slot_getallattrs(spill->out);
    for (int i = 0; i < SPILL_COLUMNS; i++)
        words[i] = DatumGetInt64(spill->out->tts_values[i]);
    memcpy(&spill->head, words, sizeof(RowGroup));
}

static const RowGroup *
spill_peek(Spill *spill)
{
    if (spill->sort != NULL && !spill->is_sorted)
    {
        tuplesort_performsort(spill->sort);
        spill->is_sorted = true;
        spill_advance(spill);
    }
    return spill->has_head ? &spill->head : NULL;
}

static void
spill_end(Spill *spill)
{
    if (spill->sort != NULL)
        tuplesort_end(spill->sort);
    *spill = (Spill){0};
}

/* A pairingheap has its greatest entry on top. */
static int
compare_entries(const pairingheap_node *a, const pairingheap_node *b, void *argument)
{
    SortKey left = ((const Entry *) a)->rows.low;
    SortKey right = ((const Entry *) b)->rows.low;

    return (left < right) - (left > right);
}

void
ranking_init(Ranking *ranking, size_t memory_limit, SettleFunction settle, void *context)
{
    *ranking = (Ranking){
        .settle = settle,
        .context = context,
        .memory_limit = memory_limit,
        .heap = {.ph_compare = compare_entries},
    };
}

void
ranking_end(Ranking *ranking)
{
    spill_end(&ranking->spill);
}

static bool
heap_is_full(const Ranking *ranking)
{
    return ranking->count * ENTRY_BYTES >= ranking->memory_limit / 2;
}

static void
heap_add(Ranking *ranking, const RowGroup *rows)
{
    Entry *entry = palloc(sizeof(Entry));

    entry->rows = *rows;
    pairingheap_add(&ranking->heap, &entry->link);
    ranking->count++;
}

void
ranking_add(Ranking *ranking, const RowGroup *rows)
{
    if (!heap_is_full(ranking))
    {
        heap_add(ranking, rows);
        return;
    }
    if (!ranking_has_spilled(ranking))
        spill_begin(&ranking->spill, ranking->memory_limit / 2);
    spill_put(&ranking->spill, rows);
}

static const RowGroup *
peek(Ranking *ranking)
{
    const RowGroup *spilled = spill_peek(&ranking->spill);
    const Entry *first = (const Entry *) ranking->heap.ph_root;

    return first == NULL || (spilled != NULL && spilled->low < first->rows.low) ? spilled
                                                                                : &first->rows;
}

static bool
pop(Ranking *ranking, RowGroup *rows)
{
    const RowGroup *first = peek(ranking);

    if (first == NULL)
        return false;
    *rows = *first;
    if (first == &ranking->spill.head)
        spill_advance(&ranking->spill);
    else
    {
        pfree(pairingheap_remove_first(&ranking->heap));
        ranking->count--;
    }
    return true;
}

SortKey
ranking_lowest(Ranking *ranking)
{
    const RowGroup *first = peek(ranking);

    return first == NULL ? SORT_KEY_NULL : first->low;
}

void
ranking_drop_below(Ranking *ranking, SortKey key)
{
    RowGroup rows;

    while (ranking_lowest(ranking) < key && pop(ranking, &rows))
        CHECK_FOR_INTERRUPTS();
}

static bool
settle_or_discard(Ranking *ranking, RowGroup *rows)
{
    bool usable = rows->low == rows->high || ranking->settle(ranking->context, rows);

    ranking->discarded += !usable;
    return usable;
}

/* When more intervals overlap than memory holds, sorts every group by its exact distance. */
static void
settle_all(Ranking *ranking)
{
    Spill exact;
    RowGroup rows;

    spill_begin(&exact, ranking->memory_limit / 2);
    while (pop(ranking, &rows))
    {
        CHECK_FOR_INTERRUPTS();
        if (settle_or_discard(ranking, &rows))
            spill_put(&exact, &rows);
    }
    spill_end(&ranking->spill);
    ranking->spill = exact;
}

RankingStep
ranking_take(Ranking *ranking, SortKey floor, RowGroup *rows)
{
    if (!pop(ranking, rows))
        return RANKING_EMPTY;
    if (rows->low == rows->high)
        return RANKING_TAKEN;

    /* Only graph rows still to be found could follow the last one before the NaNs. */
    SortKey next = ranking_lowest(ranking);

    if (rows->low >= floor && rows->high <= next && next < SORT_KEY_NAN)
        return RANKING_TAKEN;
    if (settle_or_discard(ranking, rows))
        heap_add(ranking, rows);
    if (ranking->count * ENTRY_BYTES >= ranking->memory_limit / 4 * 3)
        settle_all(ranking);
    return RANKING_AGAIN;
}
