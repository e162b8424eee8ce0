#include "postgres.h"

#include "inspect/walk.h"
#include "storage/page.h"
#include "storage/reader.h"

static void
walk_page(const HnswIndex *index, Page page, BlockNumber block, int nodes, SlotVisitor visitor)
{
    if (page_kind(index, page, block) == PAGE_CELLS)
    {
        int cells = visitor.cell == NULL ? 0 : page_slot_count(index, page, block, PAGE_CELLS);

        for (SlotId id = slot_id(block, 0); cells-- > 0; id++)
            visitor.cell(id, page_cell(index, page, id), visitor.context);
        return;
    }
    for (int position = 0; position < Max(nodes, index->layout.slots_per_page); position++)
    {
        SlotId id = slot_id(block, position);

        visitor.node(id, position < nodes ? page_node(index, page, id) : NULL, visitor.context);
    }
}

void
walk_slots(const HnswIndex *index, BlockNumber blocks, SlotVisitor visitor)
{
    BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
    PGAlignedBlock copy;

    for (BlockNumber block = TOP_BLOCK; block < blocks; block++)
        walk_page(index, copy.data, block, page_copy_nodes(index, block, strategy, &copy), visitor);
    FreeAccessStrategy(strategy);
}

/* The stack holds pairs: a node, and the parent that it must name. */
int64
walk_tree(const HnswIndex *index, SlotId top, int64 limit)
{
    List *stack = top == NO_SLOT ? NIL : list_make2_oid(top, NO_SLOT);
    int64 count = 0;
    Reader reader;

    reader_init(&reader, index);
    while (stack != NIL && count < limit)
    {
        SlotId parent = llast_oid(stack);
        SlotId id = list_nth_oid(stack, list_length(stack) - 2);
        const GraphNode *node = reader_node(&reader, id);
        bool joins = node != NULL && !node_is_dead(node) && node->level == 0 &&
                     (parent == NO_SLOT || (node->parent == parent && id != top));

        stack = list_delete_last(list_delete_last(stack));
        count += joins;
        for (int i = 0; joins && i < node->degree; i++)
        {
            const Edge *edge = node_edge(&index->layout, node, i);

            if (edge->flags & EDGE_PINNED)
                stack = lappend_oid(lappend_oid(stack, edge->target), id);
        }
        reader_release(&reader);
    }
    list_free(stack);
    return count;
}
