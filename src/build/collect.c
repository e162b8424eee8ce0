/* Scans the table into ROWS and CODES. */
#include "postgres.h"

#include "access/parallel.h"
#include "access/tableam.h"
#include "utils/memutils.h"

#include "am/input.h"
#include "am/key.h"
#include "build/team.h"
#include "graph/edges.h"
#include "kernels/rotation.h"

#define BUFFERED_ROWS 128

typedef struct Collector
{
    Build *build;
    MemoryContext row_memory;
    char *codes;
    int code_count;
    int row_count;
    Row rows[BUFFERED_ROWS];
} Collector;

static void
flush(Collector *collector)
{
    Build *build = collector->build;
    uint64 first_row = pg_atomic_fetch_add_u64(&build->shared->rows, collector->row_count);
    uint64 first_code = pg_atomic_fetch_add_u64(&build->shared->codes, collector->code_count);

    for (int i = 0; i < collector->row_count; i++)
        collector->rows[i].code += first_code;
    scratch_write(&build->arrays[ROWS], first_row, collector->row_count, collector->rows);
    scratch_write(&build->arrays[CODES], first_code, collector->code_count, collector->codes);
    team_advance(build, collector->row_count);
    collector->row_count = collector->code_count = 0;
}

static void
encode_value(Collector *collector, Row *row, const struct varlena *value)
{
    HnswIndex *index = &collector->build->index;

    if (collector->codes == NULL)
    {
        input_fix_layout(index, value);
        build_load_layout(collector->build);
        collector->codes = MemoryContextAlloc(GetMemoryChunkContext(collector),
                                              (Size) BUFFERED_ROWS * index->layout.edges_offset);
    }

    Probe *probe = input_new_probe(index, value);

    row->draw = input_set_probe(index, probe, value, false);
    if (row->draw != PLACE_GRAPH)
        return;
    row->code = collector->code_count++;

    GraphNode *node = (GraphNode *) (collector->codes + row->code * index->layout.edges_offset);

    input_make_node(probe, value, row->graph, node);
    node->tids[0] = row->tid;
    row->level = (uint16) level_for_hash(&index->layout, node->hash);

    /* Higher levels come first, and in each an order that owes nothing to the table's. */
    row->draw = (uint64) (MAX_LEVEL + 1 - row->level) << 56 | scramble(~node->hash) >> 8;
}

static void
add_row(Relation relation, ItemPointer tid, Datum *values, bool *isnull, bool alive, void *state)
{
    Collector *collector = state;
    const HnswIndex *index = &collector->build->index;
    MemoryContext caller = MemoryContextSwitchTo(collector->row_memory);
    Row *row = &collector->rows[collector->row_count++];

    *row = (Row){key_of_row(index, values, isnull), PLACE_NULL, tid_from_pointer(tid)};
    if (!isnull[index->key_columns])
        encode_value(collector, row, PG_DETOAST_DATUM(values[index->key_columns]));
    MemoryContextSwitchTo(caller);
    MemoryContextReset(collector->row_memory);
    if (collector->row_count == BUFFERED_ROWS)
        flush(collector);
}

void
collect_rows(Build *build)
{
    Collector *collector = palloc0(sizeof(Collector));
    TableScanDesc scan = build->scan ? table_beginscan_parallel(build->heap, build->scan) : NULL;

    collector->build = build;
    collector->row_memory =
        AllocSetContextCreate(CurrentMemoryContext, "hnsw build row", (Size) 64 * 1024,
                              ALLOCSET_DEFAULT_INITSIZE, ALLOCSET_DEFAULT_MAXSIZE);

    /* A scan from the first block meets the same first value each time, which sets the layout. */
    double heap_rows =
        table_index_build_scan(build->heap, build->index.relation, build->info, scan != NULL,
                               !IsParallelWorker(), add_row, collector, scan);

    flush(collector);
    pg_atomic_fetch_add_u64(&build->shared->heap_rows, (int64) heap_rows);
    if (build->info->ii_BrokenHotChain)
        pg_atomic_write_u32(&build->shared->broken_hot_chain, 1);
}
