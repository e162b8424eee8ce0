/* Sorts ROWS by graph and draw, which brings equal values together, and makes ENTRIES of them. */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/tuplesort.h"

#include "am/input.h"
#include "build/team.h"
#include "compat.h"
#include "storage/space.h"

#define PROGRESS_ROWS 4096

typedef struct Ranker
{
    Build *build;
    Stream entries;
    Stream tids;
    Stream graphs;
    Stream groups;
    uint64 upper_nodes;

    /* What is being gathered. */
    Row first; /* of the present value, or of the present run of rows with no node */
    Entry entry;
    GraphRows graph;
    EntryGroup group;
    bool run_is_open;
    GraphNode *codes[2];
} Ranker;

/* Makes the bytes of a row order as its fields do, or undoes that. */
static void
swap_bytes(Row *row)
{
    row->graph = pg_hton64(row->graph);
    row->draw = pg_hton64(row->draw);
    for (int i = 0; i < (int) lengthof(row->tid.parts); i++)
        row->tid.parts[i] = pg_hton16(row->tid.parts[i]);
}

/* A sort is quickest when the first bytes differ, so a graph that all rows share is left out. */
static Size
skipped_bytes(const Build *build)
{
    return build->index.key_columns > 0 ? 0 : offsetof(Row, draw);
}

static Tuplesortstate *
sort_rows(Build *build, uint64 count)
{
    Tuplesortstate *sort =
        tuplesort_begin_datum(BYTEAOID, ByteaLessOperator, InvalidOid, false,
                              (int) (build_memory(build) / 1024), NULL, TUPLESORT_NONE);
    Stream rows = stream_open(&build->arrays[ROWS], 0, count);
    Size skipped = skipped_bytes(build);
    bytea *bytes = palloc(VARHDRSZ + sizeof(Row));
    Row *row;

    SET_VARSIZE(bytes, VARHDRSZ + sizeof(Row) - skipped);
    while ((row = stream_read(&rows)) != NULL)
    {
        swap_bytes(row);
        memcpy(VARDATA(bytes), (char *) row + skipped, sizeof(Row) - skipped);
        tuplesort_putdatum(sort, PointerGetDatum(bytes), false);
    }
    tuplesort_performsort(sort);
    return sort;
}

static Row
next_row(const Build *build, Tuplesortstate *sort)
{
    Size skipped = skipped_bytes(build);
    Row row = {0};
    Datum datum;
    bool isnull;

    if (!tuplesort_copy_next_datum(sort, &datum, &isnull))
        elog(ERROR, "the sort of an index's rows ended early");
    memcpy((char *) &row + skipped, VARDATA(DatumGetPointer(datum)), sizeof(Row) - skipped);
    pfree(DatumGetPointer(datum));
    swap_bytes(&row);
    return row;
}

static void
add_to_run(Ranker *ranker, uint64 *start, Tid tid)
{
    if (!ranker->run_is_open)
        *start = ranker->tids.next;
    ranker->run_is_open = true;
    stream_write(&ranker->tids, &tid);
}

static bool
has_node(const Row *row)
{
    return row->draw >= PLACE_GRAPH;
}

static void
begin_value(Ranker *ranker, const Row *row)
{
    ranker->first = *row;
    ranker->graph.key = row->graph;
    if (!has_node(row))
    {
        add_to_run(ranker, &ranker->graph.outside[row->draw], row->tid);
        return;
    }
    ranker->entry = (Entry){
        .code = row->code,
        .rank = (uint32) ranker->entries.next,
        .root = (uint32) ranker->groups.next,
        .group = (uint32) ranker->groups.next,
        .tower = (uint32) ranker->upper_nodes,
        .level = row->level,
    };
    ranker->upper_nodes += row->level;
    ranker->group.count++;
}

/* Returns false if the row has another value. */
static bool
join_value(Ranker *ranker, const Row *row)
{
    Build *build = ranker->build;

    if (row->graph != ranker->first.graph || row->draw != ranker->first.draw)
        return false;
    if (!has_node(row))
    {
        stream_write(&ranker->tids, &row->tid);
        return true;
    }
    if (!tid_is_used(&ranker->entry.second_tid))
        scratch_read(&build->arrays[CODES], ranker->first.code, 1, ranker->codes[0]);
    scratch_read(&build->arrays[CODES], row->code, 1, ranker->codes[1]);
    if (!input_same_value(&build->index.layout, ranker->codes[0], ranker->codes[1]))
        return false;
    if (tid_is_used(&ranker->entry.second_tid))
        add_to_run(ranker, &ranker->entry.more_tids, row->tid);
    else
        ranker->entry.second_tid = row->tid;
    return true;
}

static void
end_value(Ranker *ranker, bool ends_graph)
{
    if (ranker->run_is_open)
        stream_write(&ranker->tids, &(Tid){0});
    ranker->run_is_open = false;
    if (has_node(&ranker->first))
        stream_write(&ranker->entries, &ranker->entry);
    if (!ends_graph)
        return;
    stream_write(&ranker->graphs, &ranker->graph);
    stream_write(&ranker->groups, &ranker->group);
    ranker->graph = (GraphRows){0};
    ranker->group = (EntryGroup){.first = (NodeNumber) ranker->entries.next};
}

static void
finish(Ranker *ranker)
{
    Build *build = ranker->build;
    uint64 nodes = ranker->entries.next + ranker->upper_nodes;

    /* No page has more slots than this, so the counts that pass fit their fields. */
    space_check_size(&build->index,
                     FIRST_NODE_BLOCK + Max(nodes, ranker->graphs.next) / MAX_PAGE_SLOTS);
    build->shared->tids = ranker->tids.next;
    build->shared->graphs = (uint32) ranker->graphs.next;
    build->shared->ground_nodes = (uint32) ranker->entries.next;
    build->shared->nodes = (uint32) nodes;
    stream_close(&ranker->entries);
    stream_close(&ranker->tids);
    stream_close(&ranker->graphs);
    stream_close(&ranker->groups);
}

void
rank_rows(Build *build)
{
    uint64 count = pg_atomic_read_u64(&build->shared->rows);

    if (count == 0)
        return;

    Tuplesortstate *sort = sort_rows(build, count);
    Size code_size = build->index.layout.edges_offset;
    Ranker ranker = {
        .build = build,
        .entries = stream_open(&build->arrays[ENTRIES], 0, count),
        .tids = stream_open(&build->arrays[TIDS], 1, 2 * count),
        .graphs = stream_open(&build->arrays[GRAPHS], 0, count),
        .groups = stream_open(&build->arrays[GROUPS], 0, count),
        .codes = {palloc(code_size), palloc(code_size)},
    };
    Row row = next_row(build, sort);

    begin_value(&ranker, &row);
    for (uint64 done = 1; done < count; done++)
    {
        row = next_row(build, sort);
        if (!join_value(&ranker, &row))
        {
            end_value(&ranker, row.graph != ranker.first.graph);
            begin_value(&ranker, &row);
        }
        if (done % PROGRESS_ROWS == 0)
            team_advance(build, PROGRESS_ROWS);
    }
    end_value(&ranker, true);
    finish(&ranker);
    tuplesort_end(sort);
}
