/* Checked access to the slots of a locked page. */
#ifndef HNSW_STORAGE_PAGE_H
#define HNSW_STORAGE_PAGE_H

#include "storage/index.h"

extern void page_init(Page page, PageKind kind);

static inline PageSpecial *
page_special(Page page)
{
    return (PageSpecial *) (page + BLCKSZ - sizeof(PageSpecial));
}

/* Raises an error unless the page is one of ours.  A page of zeroes counts as PAGE_NODES. */
extern PageKind page_kind(const HnswIndex *index, Page page, BlockNumber block);

/* The slots that the page has ever used.  It must be of this kind. */
extern int page_slot_count(const HnswIndex *index, Page page, BlockNumber block, PageKind kind);

static inline int
slot_size(const HnswIndex *index, PageKind kind)
{
    return kind == PAGE_NODES ? index->layout.slot_size : CELL_SIZE;
}

static inline int
slot_offset(const HnswIndex *index, PageKind kind, SlotId id)
{
    return SLOTS_OFFSET + slot_position(id) * slot_size(index, kind);
}

/* Returns NULL for a free slot.  Raises an error if no node could be there, or be like this. */
extern const GraphNode *page_node(const HnswIndex *index, Page page, SlotId id);

extern const AnyCell *page_cell(const HnswIndex *index, Page page, SlotId id);

#endif
