#include "postgres.h"

#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/freespace.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"

#include "storage/buffers.h"
#include "storage/page.h"
#include "storage/space.h"
#include "storage/stop_points.h"

/* The free space map holds only "has room" or "is full". */
#define ROOM (BLCKSZ / 2)

void
space_check_size(const HnswIndex *index, uint64 blocks)
{
    if (blocks > MAX_INDEX_BLOCKS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("index \"%s\" cannot grow beyond %u pages",
                       RelationGetRelationName(index->relation), MAX_INDEX_BLOCKS),
                errhint("Partition the table."));
}

/* The file may end in pages of zeroes, left by a crash or by a backend that is extending it. */
static void
init_if_new(const HnswIndex *index, Buffer buffer)
{
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);

    bool is_new = PageIsNew(BufferGetPage(buffer));

    if (is_new)
    {
        START_CRIT_SECTION();
        page_init(BufferGetPage(buffer), PAGE_NODES);
        MarkBufferDirty(buffer);
        if (RelationNeedsWAL(index->relation))
            log_newpage_buffer(buffer, true);
        END_CRIT_SECTION();
    }
    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    if (is_new)
        stop_point();
}

/* Adds a page of no nodes, which any backend may start to fill. */
static BlockNumber
extend(const HnswIndex *index)
{
    Relation relation = index->relation;

    LockRelationForExtension(relation, ExclusiveLock);
    space_check_size(index, (uint64) RelationGetNumberOfBlocks(relation) + 1);

    Buffer buffer = ReadBuffer(relation, P_NEW);
    BlockNumber block = BufferGetBlockNumber(buffer);

    UnlockRelationForExtension(relation, ExclusiveLock);
    init_if_new(index, buffer);
    ReleaseBuffer(buffer);
    return block;
}

static SlotId
first_free_node(const HnswIndex *index, Page page, BlockNumber block)
{
    if (page_kind(index, page, block) != PAGE_NODES)
        return NO_SLOT;

    int count = page_slot_count(index, page, block, PAGE_NODES);

    for (int position = 0; position < count; position++)
        if (page_node(index, page, slot_id(block, position)) == NULL)
            return slot_id(block, position);
    return count < index->layout.slots_per_page ? slot_id(block, count) : NO_SLOT;
}

bool
space_page_has_room(const HnswIndex *index, Page page, BlockNumber block)
{
    return index_has_layout(index) && first_free_node(index, page, block) != NO_SLOT;
}

static SlotId
try_block(const HnswIndex *index, BlockNumber block)
{
    Buffer buffer = buffer_pin(index->relation, block);
    Page page = BufferGetPage(buffer);

    LockBuffer(buffer, BUFFER_LOCK_SHARE);

    SlotId id = first_free_node(index, page, block);
    bool is_new = PageIsNew(page);

    LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
    if (is_new)
        init_if_new(index, buffer);
    ReleaseBuffer(buffer);
    if (id != NO_SLOT)
        RelationSetTargetBlock(index->relation, block);
    return id;
}

/* Tries the backend's last page, those in the map, the file's last page, and then a new one. */
SlotId
space_find_node(const HnswIndex *index)
{
    Relation relation = index->relation;
    BlockNumber block = RelationGetTargetBlock(relation);
    SlotId id = block == InvalidBlockNumber ? NO_SLOT : try_block(index, block);

    while (id == NO_SLOT)
    {
        CHECK_FOR_INTERRUPTS();
        block = block == InvalidBlockNumber
                    ? GetPageWithFreeSpace(relation, ROOM)
                    : RecordAndGetPageWithFreeSpace(relation, block, 0, ROOM);

        /* The map is not logged: after a crash it can name blocks that are gone. */
        BlockNumber blocks = RelationGetNumberOfBlocks(relation);

        if (block < blocks)
            id = try_block(index, block);
        else if (block == InvalidBlockNumber && (id = try_block(index, blocks - 1)) == NO_SLOT)
            id = try_block(index, extend(index));
    }
    return id;
}

GraphNode *
space_take_node(Change *change, SlotId id)
{
    BlockNumber block = slot_block(id);

    if (first_free_node(change->index, change_page(change, block), block) != id)
        return NULL;
    return change_claim_slot(change, id, PAGE_NODES);
}

void
space_free_node(GraphNode *draft)
{
    draft->kind = SLOT_FREE;
}

void
space_record(const HnswIndex *index, BlockNumber block, bool has_room)
{
    RecordPageWithFreeSpace(index->relation, block, has_room ? ROOM : 0);
}

static void
push_free_cell(Meta *meta, SlotId id, AnyCell *draft)
{
    memset(draft, 0, sizeof(AnyCell));
    draft->link.next = meta->free_cell;
    meta->free_cell = id;
}

/* Turns a new page into free cells, unless another backend has put a node there already. */
static void
add_cell_page(const HnswIndex *index)
{
    BlockNumber block = extend(index);
    Change change;

    CHANGE_BEGIN(&change, index, META_SLOT, slot_id(block, 0));
    if (((PageHeader) change_page(&change, block))->pd_lower == SLOTS_OFFSET)
    {
        for (int position = CELLS_PER_PAGE - 1; position >= 0; position--)
        {
            SlotId id = slot_id(block, position);

            push_free_cell(change_edit_meta(&change), id,
                           change_claim_slot(&change, id, PAGE_CELLS));
        }
    }
    change_commit(&change);
}

SlotId
space_find_cell(const HnswIndex *index)
{
    SlotId id;

    while ((id = index_read_meta(index).free_cell) == NO_SLOT)
        add_cell_page(index);
    return id;
}

AnyCell *
space_take_cell(Change *change, SlotId id, SlotKind kind)
{
    Meta *meta = change_edit_meta(change);

    if (meta->free_cell != id)
        return NULL;

    AnyCell *cell = change_edit_cell(change, id);

    if (cell->kind != SLOT_FREE)
        index_damaged(change->index, "slot %d of block %u is both free and in use",
                      slot_position(id), slot_block(id));
    meta->free_cell = cell->link.next;
    memset(cell, 0, sizeof(AnyCell));
    cell->kind = kind;
    return cell;
}

void
space_free_cell(Change *change, SlotId id)
{
    push_free_cell(change_edit_meta(change), id, change_edit_cell(change, id));
}
