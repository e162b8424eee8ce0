/*
 * Records are generic WAL, so recovery and standbys need no library.  They are assembled here
 * because GenericXLogFinish copies and compares whole pages a byte at a time, which would be most
 * of an insert's cost.  A block's data is a series of (offset, length, bytes) fragments.
 */
#include "postgres.h"

#include "access/rmgr.h"
#include "access/xloginsert.h"
#include "miscadmin.h"

#include "storage/buffers.h"
#include "storage/change.h"
#include "storage/page.h"
#include "storage/stop_points.h"

#define WORD ((int) sizeof(uint64))
#define FRAGMENT_HEADER (2 * (int) sizeof(OffsetNumber))

/* Every fragment but an edit's first follows an equal word, which is longer than its header. */
typedef struct Delta
{
    int size;
    char data[BLCKSZ + CHANGE_MAX_EDITS * FRAGMENT_HEADER];
} Delta;

static PGAlignedBlock drafts[MAX_GENERIC_XLOG_PAGES];
static Delta deltas[MAX_GENERIC_XLOG_PAGES];

/* The lowest block of these slots that is at least `from`. */
static BlockNumber
next_block(const SlotId *slots, int count, BlockNumber from)
{
    BlockNumber lowest = InvalidBlockNumber;

    for (int i = 0; i < count; i++)
        if (slots[i] != NO_SLOT && slot_block(slots[i]) >= from)
            lowest = Min(lowest, slot_block(slots[i]));
    return lowest;
}

void
change_begin(Change *change, const HnswIndex *index, const SlotId *slots, int count)
{
    Assert(count <= MAX_GENERIC_XLOG_PAGES);
    CHECK_FOR_INTERRUPTS();
    change->index = index;
    change->page_count = 0;

    /* Pinning may read from disk, so it comes before the first lock. */
    for (BlockNumber block = next_block(slots, count, 0); block != InvalidBlockNumber;
         block = next_block(slots, count, block + 1))
    {
        ChangedPage *page = &change->pages[change->page_count];

        page->block = block;
        page->buffer = buffer_pin(index->relation, block);
        page->page = BufferGetPage(page->buffer);
        page->draft = drafts[change->page_count++].data;
        page->edit_count = 0;
    }
    for (int i = 0; i < change->page_count; i++)
        LockBuffer(change->pages[i].buffer, BUFFER_LOCK_EXCLUSIVE);
}

static ChangedPage *
find_page(Change *change, BlockNumber block)
{
    for (int i = 0; i < change->page_count; i++)
        if (change->pages[i].block == block)
            return &change->pages[i];
    index_damaged(change->index, "a link leads to block %u, where it cannot", block);
}

Page
change_page(Change *change, BlockNumber block)
{
    return find_page(change, block)->page;
}

/* Ranges are whole words, and either equal or apart. */
static void *
edit_range(ChangedPage *page, int offset, int size)
{
    Assert(offset % WORD == 0 && size % WORD == 0);
    for (int i = 0; i < page->edit_count; i++)
        if (page->edits[i].offset == offset)
            return page->draft + offset;
    Assert(page->edit_count < CHANGE_MAX_EDITS);
    page->edits[page->edit_count].offset = (uint16) offset;
    page->edits[page->edit_count++].size = (uint16) size;
    return memcpy(page->draft + offset, page->page + offset, size);
}

static void *
edit_slot(Change *change, SlotId id, PageKind kind)
{
    return edit_range(find_page(change, slot_block(id)), slot_offset(change->index, kind, id),
                      slot_size(change->index, kind));
}

GraphNode *
change_edit_node(Change *change, SlotId id)
{
    if (page_node(change->index, change_page(change, slot_block(id)), id) == NULL)
        return NULL;
    return edit_slot(change, id, PAGE_NODES);
}

AnyCell *
change_edit_cell(Change *change, SlotId id)
{
    page_cell(change->index, change_page(change, slot_block(id)), id);
    return edit_slot(change, id, PAGE_CELLS);
}

Meta *
change_edit_meta(Change *change)
{
    ChangedPage *page = find_page(change, META_BLOCK);

    if (page_kind(change->index, page->page, META_BLOCK) != PAGE_META)
        index_damaged(change->index, "block %u is not a metapage", META_BLOCK);
    return edit_range(page, SLOTS_OFFSET, sizeof(Meta));
}

void *
change_claim_slot(Change *change, SlotId id, PageKind kind)
{
    ChangedPage *page = find_page(change, slot_block(id));
    PageHeader header = (PageHeader) page->draft;
    int end = slot_offset(change->index, kind, id) + slot_size(change->index, kind);

    edit_range(page, offsetof(PageHeaderData, pd_lower) & -WORD, WORD);
    edit_range(page, BLCKSZ - sizeof(PageSpecial), sizeof(PageSpecial));
    header->pd_lower = Max(header->pd_lower, end);
    page_special(page->draft)->kind = kind;
    return edit_slot(change, id, kind);
}

static bool
word_differs(const ChangedPage *page, int offset)
{
    return memcmp(page->page + offset, page->draft + offset, WORD) != 0;
}

static void
add_fragment(Delta *delta, const ChangedPage *page, int start, int end)
{
    while (page->page[start] == page->draft[start])
        start++;
    while (page->page[end - 1] == page->draft[end - 1])
        end--;

    OffsetNumber header[2] = {(OffsetNumber) start, (OffsetNumber) (end - start)};

    memcpy(delta->data + delta->size, header, FRAGMENT_HEADER);
    memcpy(delta->data + delta->size + FRAGMENT_HEADER, page->draft + start, end - start);
    delta->size += FRAGMENT_HEADER + end - start;
}

static void
compute_delta(Delta *delta, const ChangedPage *page)
{
    delta->size = 0;
    for (int i = 0; i < page->edit_count; i++)
    {
        int end = page->edits[i].offset + page->edits[i].size;

        for (int at = page->edits[i].offset; at < end; at += WORD)
        {
            int start = at;

            while (at < end && word_differs(page, at))
                at += WORD;
            if (at > start)
                add_fragment(delta, page, start, at);
        }
    }
}

static void
apply_delta(const Delta *delta, Page page)
{
    for (int at = 0; at < delta->size;)
    {
        OffsetNumber header[2];

        memcpy(header, delta->data + at, FRAGMENT_HEADER);
        memcpy(page + header[0], delta->data + at + FRAGMENT_HEADER, header[1]);
        at += FRAGMENT_HEADER + header[1];
    }
}

static void
log_deltas(ChangedPage **pages, int count)
{
    XLogBeginInsert();
    for (int i = 0; i < count; i++)
    {
        XLogRegisterBuffer((uint8) i, pages[i]->buffer, REGBUF_STANDARD);
        XLogRegisterBufData((uint8) i, deltas[i].data, deltas[i].size);
    }

    XLogRecPtr lsn = XLogInsert(RM_GENERIC_ID, 0);

    for (int i = 0; i < count; i++)
        PageSetLSN(pages[i]->page, lsn);
}

void
change_commit(Change *change)
{
    ChangedPage *changed[MAX_GENERIC_XLOG_PAGES];
    int count = 0;

    for (int i = 0; i < change->page_count; i++)
    {
        compute_delta(&deltas[count], &change->pages[i]);
        if (deltas[count].size > 0)
            changed[count++] = &change->pages[i];
    }

    START_CRIT_SECTION();
    for (int i = 0; i < count; i++)
    {
        apply_delta(&deltas[i], changed[i]->page);
        MarkBufferDirty(changed[i]->buffer);
    }
    if (count > 0 && RelationNeedsWAL(change->index->relation))
        log_deltas(changed, count);
    END_CRIT_SECTION();

    change_abort(change);
    if (count > 0)
        stop_point();
}

void
change_abort(Change *change)
{
    for (int i = 0; i < change->page_count; i++)
        UnlockReleaseBuffer(change->pages[i].buffer);
    change->page_count = 0;
}
