#include "postgres.h"

#include <float.h>
#include <math.h>

#include "storage/page.h"

#define SPECIAL_OFFSET (BLCKSZ - sizeof(PageSpecial))

void
page_init(Page page, PageKind kind)
{
    PageInit(page, BLCKSZ, sizeof(PageSpecial));
    *page_special(page) = (PageSpecial){.kind = kind, .id = PAGE_ID};
}

PageKind
page_kind(const HnswIndex *index, Page page, BlockNumber block)
{
    PageHeader header = (PageHeader) page;
    const PageSpecial *special = page_special(page);

    if (PageIsNew(page))
        return PAGE_NODES;
    if (header->pd_special != SPECIAL_OFFSET || header->pd_upper != SPECIAL_OFFSET ||
        header->pd_lower < SLOTS_OFFSET || header->pd_lower > SLOTS_OFFSET + PAGE_SLOT_BYTES ||
        special->id != PAGE_ID || special->kind < PAGE_META || special->kind > PAGE_CELLS ||
        (special->kind == PAGE_META) != (block == META_BLOCK))
        index_damaged(index, "block %u is not an hnsw page", block);
    return special->kind;
}

int
page_slot_count(const HnswIndex *index, Page page, BlockNumber block, PageKind kind)
{
    if (page_kind(index, page, block) != kind)
        index_damaged(index, "block %u holds no %s", block, kind == PAGE_NODES ? "nodes" : "cells");

    int size = slot_size(index, kind);
    int used = PageIsNew(page) ? 0 : ((PageHeader) page)->pd_lower - SLOTS_OFFSET;

    if (used == 0)
        return 0;
    if (size == 0 || used % size != 0 || used / size > MAX_PAGE_SLOTS)
        index_damaged(index, "block %u does not hold a whole number of slots", block);
    return used / size;
}

static const void *
page_slot(const HnswIndex *index, Page page, SlotId id, PageKind kind)
{
    if (slot_position(id) >= page_slot_count(index, page, slot_block(id), kind))
        index_damaged(index, "a link leads to slot %d of block %u, which does not exist",
                      slot_position(id), slot_block(id));
    return page + slot_offset(index, kind, id);
}

static bool
node_is_sound(const Layout *layout, const GraphNode *node)
{
    return node->kind == SLOT_NODE && node->degree <= layout->max_degree &&
           node->level <= MAX_LEVEL && node->nonzeros <= layout->code_length &&
           node->parent > META_SLOT && fabsf(node->scale) <= FLT_MAX && node->error >= 0 &&
           node->squared_norm >= 0;
}

const GraphNode *
page_node(const HnswIndex *index, Page page, SlotId id)
{
    const Layout *layout = &index->layout;

    /* The page's own fields would cost a search two more cache misses for each node. */
    if (slot_position(id) < layout->slots_per_page)
    {
        const GraphNode *node = (const GraphNode *) (page + slot_offset(index, PAGE_NODES, id));

        if (node_is_sound(layout, node))
            return node;
    }
    if (*(const uint8 *) page_slot(index, page, id, PAGE_NODES) != SLOT_FREE)
        index_damaged(index, "slot %d of block %u is not a valid node", slot_position(id),
                      slot_block(id));
    return NULL;
}

const AnyCell *
page_cell(const HnswIndex *index, Page page, SlotId id)
{
    const AnyCell *cell = page_slot(index, page, id, PAGE_CELLS);

    if (cell->kind == SLOT_NODE || cell->kind > SLOT_MEMBERS ||
        (cell->kind == SLOT_GRAPH && cell->graph.entry_level > MAX_LEVEL))
        index_damaged(index, "slot %d of block %u is not a valid cell", slot_position(id),
                      slot_block(id));
    return cell;
}
