#include "postgres.h"

#include "miscadmin.h"

#include "kernels/prefetch.h"
#include "storage/buffers.h"
#include "storage/page.h"
#include "storage/reader.h"

static Page
reader_page(Reader *reader, BlockNumber block)
{
    if (reader->buffer == InvalidBuffer || reader->block != block)
    {
        reader_release(reader);
        reader->buffer = buffer_pin(reader->index->relation, block);
        reader->block = block;
        LockBuffer(reader->buffer, BUFFER_LOCK_SHARE);
    }
    return BufferGetPage(reader->buffer);
}

const GraphNode *
reader_node(Reader *reader, SlotId id)
{
    return page_node(reader->index, reader_page(reader, slot_block(id)), id);
}

void
reader_release(Reader *reader)
{
    if (reader->buffer != InvalidBuffer)
        UnlockReleaseBuffer(reader->buffer);
    reader->buffer = InvalidBuffer;
    CHECK_FOR_INTERRUPTS();
}

static const GraphNode *
source_read(NodeSource *source, SlotId id)
{
    return reader_node((Reader *) source, id);
}

static void
source_release(NodeSource *source)
{
    reader_release((Reader *) source);
}

static void
source_locate(NodeSource *source, const SlotId *ids, int count)
{
    const HnswIndex *index = ((Reader *) source)->index;

    for (int i = 0; i < count; i++)
        buffer_locate(index->relation, slot_block(ids[i]), slot_offset(index, PAGE_NODES, ids[i]),
                      index->layout.slot_size);
}

static void
source_prefetch(NodeSource *source, SlotId id, int bytes)
{
    const HnswIndex *index = ((Reader *) source)->index;
    const char *page = buffer_guess_page(index->relation, slot_block(id));

    if (page != NULL)
        prefetch_bytes(page + slot_offset(index, PAGE_NODES, id), bytes);
}

void
reader_init(Reader *reader, const HnswIndex *index)
{
    *reader = (Reader){
        .source = {source_read, source_release, source_locate, source_prefetch},
        .index = index,
    };
}

static void *
allocate(void *context, size_t size)
{
    return MemoryContextAllocHuge(context, size);
}

void
reader_start_search(Reader *reader, Search *search, const Probe *probe, int width)
{
    Allocator allocator = {.allocate = allocate, .free = pfree, .context = CurrentMemoryContext};

    search_init(search, &reader->source, allocator, probe, width);
}

bool
node_copy(const HnswIndex *index, SlotId id, GraphNode *copy, int size)
{
    Reader reader;

    reader_init(&reader, index);

    const GraphNode *node = reader_node(&reader, id);

    if (node != NULL)
        memcpy(copy, node, size);
    reader_release(&reader);
    return node != NULL;
}

void
cell_copy(const HnswIndex *index, SlotId id, AnyCell *copy)
{
    Reader reader;

    reader_init(&reader, index);
    *copy = *page_cell(index, reader_page(&reader, slot_block(id)), id);
    reader_release(&reader);
}

int
page_copy_nodes(const HnswIndex *index, BlockNumber block, BufferAccessStrategy strategy,
                PGAlignedBlock *copy)
{
    CHECK_FOR_INTERRUPTS();

    Buffer buffer = ReadBufferExtended(index->relation, MAIN_FORKNUM, block, RBM_NORMAL, strategy);

    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    memcpy(copy->data, BufferGetPage(buffer), BLCKSZ);
    UnlockReleaseBuffer(buffer);

    /* Nodes that came after the index was loaded without a layout are newer than the sweep. */
    if (page_kind(index, copy->data, block) != PAGE_NODES || !index_has_layout(index))
        return 0;
    return page_slot_count(index, copy->data, block, PAGE_NODES);
}
