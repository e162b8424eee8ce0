/* hnsw_stats.  Writers carry on, so under writes the counts are of no single moment. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "nodes/value.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "am/rows.h"
#include "inspect/target.h"
#include "inspect/walk.h"
#include "kernels/simd.h"
#include "storage/directory.h"

PG_FUNCTION_INFO_V1(hnsw_stats);

typedef struct Stats
{
    const HnswIndex *index; /* the one being read */
    int64 unreached;        /* its live ground nodes that no tree has yet accounted for */

    int64 rows;
    int64 outside_rows;
    int64 level_nodes[MAX_LEVEL + 1];
    int64 graphs;
    int64 ground_edges;
    int64 dead_slots;
    int64 free_slots;
    int64 unreachable_nodes;
    int64 bytes;
    bool repair_wanted;
    List *layouts; /* distinct Strings */
} Stats;

static int64
count_rows(const HnswIndex *index, RowGroup rows)
{
    RowCursor cursor;
    int64 count = 0;
    Tid tid;

    for (rows_open(&cursor, index, &rows); rows_next(&cursor, &tid);)
        count++;
    return count;
}

static void
count_node(SlotId id, const GraphNode *node, void *context)
{
    Stats *stats = context;

    if (node == NULL)
        stats->free_slots++;
    else if (node_is_dead(node))
        stats->dead_slots++;
    else
    {
        stats->level_nodes[node->level]++;
        if (node->level > 0)
            return;
        stats->unreached++;
        stats->ground_edges += node->degree;
        stats->rows += count_rows(stats->index, rows_of_node(id, node, 0, 0));
    }
}

static void
count_graph(const Graph *graph, void *context)
{
    Stats *stats = context;

    stats->graphs++;
    stats->unreached -= walk_tree(stats->index, graph->cell.root, stats->unreached);
    for (int placement = 0; placement < PLACE_GRAPH; placement++)
        stats->outside_rows +=
            count_rows(stats->index,
                       (RowGroup){.owner = graph->id, .more = graph->cell.outside[placement].head});
}

static char *
describe_code(const Layout *layout)
{
    if (layout->encoding == ENCODING_BITS)
        return psprintf("%d bits", Min(8 * layout->code_length, layout->dimensions));
    if (layout->encoding == ENCODING_SPARSE)
        return psprintf("%d sparse entries", layout->code_length);
    return psprintf("%d %s %d-bit coordinates", layout->code_length,
                    layout->encoding == ENCODING_ROTATED ? "rotated" : "plain",
                    8 << layout->precision);
}

static char *
describe_layout(const Layout *layout)
{
    return psprintf(
        "%d dimensions as %s, %d edges with %d-bit sketches, %d slots of %d bytes a page",
        layout->dimensions, describe_code(layout), layout->max_degree, 8 * layout->sketch_bytes,
        layout->slots_per_page, layout->slot_size);
}

static void
count_index(Stats *stats, const HnswIndex *index)
{
    BlockNumber blocks = RelationGetNumberOfBlocks(index->relation);

    stats->index = index;
    stats->unreached = 0;
    walk_slots(index, blocks, (SlotVisitor){.node = count_node, .context = stats});
    directory_visit(index, count_graph, stats);
    stats->unreachable_nodes += stats->unreached;
    stats->bytes += (int64) blocks * BLCKSZ;
    stats->repair_wanted |= index_read_meta(index).repair_wanted;
    if (index_has_layout(index))
        stats->layouts =
            list_append_unique(stats->layouts, makeString(describe_layout(&index->layout)));
}

static NullableDatum
known(Datum value)
{
    return (NullableDatum){.value = value};
}

static NullableDatum
ratio(int64 total, int64 count)
{
    return (NullableDatum){Float8GetDatum((double) total / (double) Max(count, 1)), count == 0};
}

static NullableDatum
join_layouts(const List *layouts)
{
    StringInfoData text;
    ListCell *cell;

    initStringInfo(&text);
    foreach (cell, layouts)
        appendStringInfo(&text, "%s%s", text.len > 0 ? "; " : "", strVal(lfirst(cell)));
    return (NullableDatum){CStringGetTextDatum(text.data), layouts == NIL};
}

static Datum
make_row(const Stats *stats, TupleDesc descriptor)
{
    Datum level_nodes[MAX_LEVEL + 1];
    int64 rows = stats->rows + stats->outside_rows;
    int levels = 0;

    for (int level = 0; level <= MAX_LEVEL; level++)
    {
        level_nodes[level] = Int64GetDatum(stats->level_nodes[level]);
        levels = stats->level_nodes[level] > 0 ? level + 1 : levels;
    }

    NullableDatum columns[] = {
        known(Int64GetDatum(rows)),
        known(level_nodes[0]),
        known(Int32GetDatum(levels)),
        known(PointerGetDatum(construct_array(level_nodes, levels, INT8OID, sizeof(int64),
                                              FLOAT8PASSBYVAL, TYPALIGN_DOUBLE))),
        known(Int64GetDatum(stats->graphs)),
        ratio(stats->ground_edges, stats->level_nodes[0]),
        known(Int64GetDatum(stats->outside_rows)),
        known(Int64GetDatum(stats->dead_slots)),
        known(Int64GetDatum(stats->free_slots)),
        known(Int64GetDatum(stats->unreachable_nodes)),
        known(BoolGetDatum(stats->repair_wanted)),
        known(Int64GetDatum(stats->bytes)),
        ratio(stats->bytes, rows),
        join_layouts(stats->layouts),
        known(Int32GetDatum(FORMAT_VERSION)),
        known(CStringGetTextDatum(simd_name(simd_path))),
    };
    Datum values[lengthof(columns)];
    bool nulls[lengthof(columns)];

    if (descriptor->natts != lengthof(columns))
        elog(ERROR, "hnsw_stats is declared with the wrong columns");
    for (int i = 0; i < descriptor->natts; i++)
    {
        values[i] = columns[i].value;
        nulls[i] = columns[i].isnull;
    }
    return HeapTupleGetDatum(heap_form_tuple(descriptor, values, nulls));
}

Datum
hnsw_stats(PG_FUNCTION_ARGS)
{
    Stats stats = {0};
    TupleDesc descriptor;
    ListCell *cell;

    if (get_call_result_type(fcinfo, NULL, &descriptor) != TYPEFUNC_COMPOSITE)
        elog(ERROR, "hnsw_stats must return a row");
    foreach (cell, target_list(PG_GETARG_OID(0)))
    {
        Target target;

        if (!target_open(&target, lfirst_oid(cell), AccessShareLock))
            continue;
        count_index(&stats, &target.index);
        target_close(&target);
    }
    return make_row(&stats, BlessTupleDesc(descriptor));
}
