/*
 * One atomic, WAL-logged change to slots on up to four pages.
 *
 * This is the only place that holds more than one page lock.  It takes them all at the start, in
 * ascending block order, so there is no deadlock.  A caller therefore reads first, then begins a
 * change, checks that what it read still holds, and tries again if not.
 *
 * Edits go to copies, so an error before change_commit leaves the pages as they were.
 */
#ifndef HNSW_STORAGE_CHANGE_H
#define HNSW_STORAGE_CHANGE_H

#include "access/generic_xlog.h"
#include "storage/bufmgr.h"

#include "storage/index.h"

#define CHANGE_MAX_EDITS (MAX_PAGE_SLOTS + 2)

typedef struct ChangedPage
{
    BlockNumber block;
    Buffer buffer;
    Page page;
    Page draft; /* only the edited ranges are meaningful */
    int edit_count;
    struct
    {
        uint16 offset;
        uint16 size;
    } edits[CHANGE_MAX_EDITS];
} ChangedPage;

typedef struct Change
{
    const HnswIndex *index;
    int page_count;
    ChangedPage pages[MAX_GENERIC_XLOG_PAGES];
} Change;

/* Locks the pages of these slots, passing over NO_SLOT.  A backend has one change at a time. */
extern void change_begin(Change *change, const HnswIndex *index, const SlotId *slots, int count);

#define CHANGE_BEGIN(change, index, ...)                                                           \
    change_begin(change, index, (SlotId[]){__VA_ARGS__}, lengthof(((SlotId[]){__VA_ARGS__})))

/* The locked page as it was before the change. */
extern Page change_page(Change *change, BlockNumber block);

/* These return the slot's draft.  change_edit_node returns NULL for a free slot. */
extern GraphNode *change_edit_node(Change *change, SlotId id);
extern AnyCell *change_edit_cell(Change *change, SlotId id);
extern Meta *change_edit_meta(Change *change);

/* The draft of a slot in any state, unchecked.  The page grows to include the slot. */
extern void *change_claim_slot(Change *change, SlotId id, PageKind kind);

/* Applies and logs whatever differs, and unlocks. */
extern void change_commit(Change *change);
extern void change_abort(Change *change);

#endif
