#include "postgres.h"

#include "common/pg_prng.h"
#include "utils/datum.h"

#include "inspect/sample.h"

typedef struct Reservoir
{
    List *samples;
    int wanted;
    uint64 seen;
    pg_prng_state random;
    const Target *target;
    MemoryContext memory;
} Reservoir;

static Form_pg_attribute
column_of(const Sample *sample, int column)
{
    return TupleDescAttr(RelationGetDescr(sample->target->index.relation), column);
}

static void
free_sample(Sample *sample)
{
    for (int i = 0; i <= sample->target->index.key_columns; i++)
        if (!sample->isnull[i] && !column_of(sample, i)->attbyval)
            pfree(DatumGetPointer(sample->values[i]));
    pfree(sample);
}

static Sample *
make_sample(const Target *target, ItemPointer tid, const Datum *values, const bool *isnull)
{
    Sample *sample = palloc(sizeof(Sample));

    *sample = (Sample){.target = target, .tid = *tid};
    for (int i = 0; i <= target->index.key_columns; i++)
    {
        Form_pg_attribute column = column_of(sample, i);

        sample->isnull[i] = isnull[i];
        if (!isnull[i])
            sample->values[i] = column->attlen == -1
                                    ? PointerGetDatum(PG_DETOAST_DATUM_COPY(values[i]))
                                    : datumCopy(values[i], column->attbyval, column->attlen);
    }
    return sample;
}

static void
offer_row(Relation relation, ItemPointer tid, Datum *values, bool *isnull, bool alive,
          void *context)
{
    Reservoir *reservoir = context;

    if (isnull[reservoir->target->index.key_columns])
        return;

    uint64 place = pg_prng_uint64_range(&reservoir->random, 0, reservoir->seen++);
    MemoryContext caller = MemoryContextSwitchTo(reservoir->memory);

    if (list_length(reservoir->samples) < reservoir->wanted)
        reservoir->samples =
            lappend(reservoir->samples, make_sample(reservoir->target, tid, values, isnull));
    else if (place < (uint64) reservoir->wanted)
    {
        ListCell *cell = list_nth_cell(reservoir->samples, (int) place);

        free_sample(lfirst(cell));
        lfirst(cell) = make_sample(reservoir->target, tid, values, isnull);
    }
    MemoryContextSwitchTo(caller);
}

List *
sample_rows(const List *targets, Snapshot snapshot, int wanted)
{
    Reservoir reservoir = {.wanted = wanted, .memory = CurrentMemoryContext};
    ListCell *cell;

    pg_prng_seed(&reservoir.random, 0);
    foreach (cell, targets)
    {
        reservoir.target = lfirst(cell);
        target_scan_rows(lfirst(cell), snapshot, offer_row, &reservoir);
    }
    return reservoir.samples;
}
