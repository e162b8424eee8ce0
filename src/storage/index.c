#include "postgres.h"

#include "access/genam.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"

#include "storage/change.h"
#include "storage/index.h"
#include "storage/page.h"

/* The first word of the metapages of pgvector's two access methods. */
#define PGVECTOR_HNSW_MAGIC 0xA953A953
#define PGVECTOR_IVFFLAT_MAGIC 0x014FF1A7

#define MAX_RETURNS 8

#define REINDEX_HINT "Rebuild the index with REINDEX; the table's rows are not affected."

void
index_damaged(const HnswIndex *index, const char *format, ...)
{
    char damage[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(damage, sizeof(damage), format, arguments);
    va_end(arguments);
    ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
            errmsg("index \"%s\" is damaged: %s", RelationGetRelationName(index->relation), damage),
            errhint(REINDEX_HINT));
}

/*
 * Brent's method: the mark moves up to the walker after 1, 2, 4, ... steps.  A sound index can lead
 * back to a slot too, but only once for each VACUUM that frees it during the walk.
 */
void
loop_guard_step(const HnswIndex *index, LoopGuard *guard, SlotId id)
{
    if (id == guard->mark && ++guard->returns > MAX_RETURNS)
        index_damaged(index, "links through block %u form a loop", slot_block(id));
    guard->steps++;
    if ((guard->steps & (guard->steps - 1)) == 0)
        guard->mark = id;
}

/* Fills in what the catalogs say. */
static void
describe_index(HnswIndex *index, Relation relation)
{
    int columns = IndexRelationGetNumberOfKeyAttributes(relation);

    *index = (HnswIndex){.relation = relation, .key_columns = columns - 1};
    for (int column = 1; column <= columns; column++)
    {
        bool is_distance = OidIsValid(index_getprocid(relation, (AttrNumber) column, 1)) &&
                           distance_identify(index_getprocinfo(relation, column, 1)->fn_addr,
                                             &index->value_kind, &index->metric);

        if (is_distance != (column == columns))
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("an hnsw index needs exactly one vector column, in the last position"),
                    errhint("Put key columns first, as in (tenant_id, embedding vector_l2_ops)."));
    }
}

static void
check_format(const HnswIndex *index, const Meta *meta)
{
    const char *name = RelationGetRelationName(index->relation);

    if (meta->magic == PGVECTOR_HNSW_MAGIC || meta->magic == PGVECTOR_IVFFLAT_MAGIC)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("index \"%s\" is in pgvector's format", name), errhint(REINDEX_HINT));
    if (meta->magic != META_MAGIC)
        index_damaged(index, "block %u is not a metapage", META_BLOCK);
    if (meta->version != FORMAT_VERSION)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("index \"%s\" has unknown format version %u", name, meta->version),
                errdetail("This release reads format version %d.", FORMAT_VERSION),
                errhint("Install the release that wrote the index, or rebuild it with REINDEX."));
}

Meta
index_read_meta(const HnswIndex *index)
{
    Buffer buffer = ReadBuffer(index->relation, META_BLOCK);
    Meta meta;

    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    memcpy(&meta, BufferGetPage(buffer) + SLOTS_OFFSET, sizeof(meta));
    UnlockReleaseBuffer(buffer);
    check_format(index, &meta);
    return meta;
}

static bool
layout_suits(const HnswIndex *index, const Layout *layout)
{
    return layout_is_sound(layout, PAGE_SLOT_BYTES, MAX_PAGE_SLOTS) &&
           layout->metric == index->metric &&
           (layout->encoding == ENCODING_BITS) == (index->value_kind == VALUE_BIT) &&
           (layout->encoding == ENCODING_SPARSE) == (index->value_kind == VALUE_SPARSEVEC);
}

void
index_load(HnswIndex *index, Relation relation)
{
    if (relation->rd_amcache != NULL)
    {
        *index = *(HnswIndex *) relation->rd_amcache;
        index->relation = relation;
        return;
    }
    describe_index(index, relation);

    Meta meta = index_read_meta(index);

    index->layout = meta.layout;
    if (meta.value_kind != index->value_kind || meta.key_columns != index->key_columns ||
        (index_has_layout(index) && !layout_suits(index, &meta.layout)))
        index_damaged(index, "the metapage does not match the index's definition");

    /* Until the layout is fixed, another backend may fix it at any moment. */
    if (index_has_layout(index))
    {
        relation->rd_amcache = MemoryContextAlloc(relation->rd_indexcxt, sizeof(HnswIndex));
        *(HnswIndex *) relation->rd_amcache = *index;
    }
}

static void
append_page(Relation relation, ForkNumber fork, PageKind kind, const void *slot, int size)
{
    Buffer buffer = ReadBufferExtended(relation, fork, P_NEW, RBM_NORMAL, NULL);
    Page page = BufferGetPage(buffer);

    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    START_CRIT_SECTION();
    page_init(page, kind);
    memcpy(page + SLOTS_OFFSET, slot, size);
    ((PageHeader) page)->pd_lower = SLOTS_OFFSET + size;
    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(relation) || fork == INIT_FORKNUM)
        log_newpage_buffer(buffer, true);
    END_CRIT_SECTION();
    UnlockReleaseBuffer(buffer);
}

void
index_format(Relation relation, ForkNumber fork)
{
    HnswIndex index;
    AnyCell top;

    describe_index(&index, relation);
    if (RelationGetNumberOfBlocksInFork(relation, fork) != 0)
        elog(ERROR, "index \"%s\" already holds data", RelationGetRelationName(relation));

    /* A TRUNCATE in the creating transaction reuses the file, and keeps the cache. */
    if (relation->rd_amcache != NULL)
        pfree(relation->rd_amcache);
    relation->rd_amcache = NULL;

    Meta meta = {
        .magic = META_MAGIC,
        .version = FORMAT_VERSION,
        .value_kind = (uint8) index.value_kind,
        .key_columns = (uint8) index.key_columns,
    };

    memset(&top, 0, sizeof(top));
    top.kind = index.key_columns > 0 ? SLOT_DIRECTORY : SLOT_GRAPH;
    append_page(relation, fork, PAGE_META, &meta, sizeof(meta));
    append_page(relation, fork, PAGE_CELLS, &top, sizeof(top));
}

void
index_fix_layout(HnswIndex *index, const Layout *layout)
{
    Change change;

    CHANGE_BEGIN(&change, index, META_SLOT);

    Meta *meta = change_edit_meta(&change);

    if (meta->layout.slot_size == 0)
        meta->layout = *layout;
    change_commit(&change);
    index_load(index, index->relation);
}

void
index_set_repair_wanted(const HnswIndex *index, bool wanted)
{
    Change change;

    CHANGE_BEGIN(&change, index, META_SLOT);
    change_edit_meta(&change)->repair_wanted = wanted;
    change_commit(&change);
}
