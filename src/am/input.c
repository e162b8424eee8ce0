#include "postgres.h"

#include "common/hashfn.h"
#include "utils/varbit.h"

#include "am/input.h"
#include "am/options.h"
#include "compat.h"

static int
value_nonzeros(ValueKind kind, const struct varlena *value)
{
    return kind == VALUE_SPARSEVEC && value != NULL ? ((const Sparse *) value)->count : 0;
}

void
input_fix_layout(HnswIndex *index, const struct varlena *value)
{
    if (index_has_layout(index))
        return;

    Options options = options_of(index->relation);
    Layout layout = layout_choose(&(LayoutRequest){
        .metric = index->metric,
        .is_sparse = index->value_kind == VALUE_SPARSEVEC,
        .compact = options.storage == STORAGE_COMPACT,
        .dimensions = value_dimensions(index->value_kind, value),
        .nonzeros = value_nonzeros(index->value_kind, value),
        .m = options.m,
        .page_bytes = PAGE_SLOT_BYTES,
        .max_slots = MAX_PAGE_SLOTS,
    });

    if (!layout_is_sound(&layout, PAGE_SLOT_BYTES, MAX_PAGE_SLOTS))
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a node with m = %d does not fit a page of %d bytes", options.m, BLCKSZ));
    index_fix_layout(index, &layout);
}

Probe *
input_new_probe(const HnswIndex *index, const struct varlena *value)
{
    int nonzeros = value_nonzeros(index->value_kind, value);

    return probe_init(palloc(probe_size(&index->layout, nonzeros)), &index->layout, nonzeros);
}

static void
check_dimensions(const HnswIndex *index, int dimensions, bool is_query)
{
    const char *name = RelationGetRelationName(index->relation);

    if (dimensions == index->layout.dimensions)
        return;
    if (is_query)
        ereport(
            ERROR, errcode(ERRCODE_DATA_EXCEPTION),
            errmsg("different vector dimensions %d and %d", index->layout.dimensions, dimensions),
            errdetail("The query must have the dimensions of index \"%s\".", name));
    ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
            errmsg("expected %d dimensions, not %d", index->layout.dimensions, dimensions),
            errdetail("Index \"%s\" took its dimensions from the first value that it held.", name),
            errhint("Give each size a partial index, or REINDEX once the old size is gone."));
}

Placement
input_set_probe(const HnswIndex *index, Probe *probe, const struct varlena *value, bool is_query)
{
    check_dimensions(index, value_dimensions(index->value_kind, value), is_query);
    if (index->value_kind == VALUE_BIT)
        return probe_set_bits(probe, VARBITS(value));
    if (index->value_kind == VALUE_SPARSEVEC)
    {
        const Sparse *sparse = (const Sparse *) value;

        return probe_set_sparse(probe, is_query, sparse->count, sparse->indices,
                                sparse_values(sparse));
    }
    dense_to_floats(index->value_kind, (const Dense *) value, probe->coordinates);
    return probe_set_dense(probe, is_query);
}

void
input_make_node(const Probe *probe, const struct varlena *value, uint64 key, GraphNode *node)
{
    memset(node, 0, probe->layout->edges_offset);
    node->kind = SLOT_NODE;
    node->graph = key;
    node->hash = hash_bytes_extended((const unsigned char *) VARDATA(value),
                                     (int) (VARSIZE(value) - VARHDRSZ), 0);
    probe_encode(probe, node);
}

bool
input_same_value(const Layout *layout, const GraphNode *a, const GraphNode *b)
{
    return a->hash == b->hash && a->graph == b->graph && a->scale == b->scale &&
           memcmp(node_code(a), node_code(b), layout->edges_offset - sizeof(GraphNode)) == 0;
}
