#include "postgres.h"

#include "storage/chain.h"
#include "storage/page.h"
#include "storage/reader.h"
#include "storage/space.h"

ChainRef
chain_of_node(SlotId id, const GraphNode *node)
{
    return (ChainRef){id, SLOT_NODE, SLOT_TIDS, PLACE_GRAPH, node->graph, node->hash};
}

ChainRef
chain_of_members(SlotId graph_id, uint64 key)
{
    return (ChainRef){graph_id, SLOT_GRAPH, SLOT_MEMBERS, PLACE_GRAPH, key, 0};
}

ChainRef
chain_of_outside(SlotId graph_id, uint64 key, Placement placement)
{
    return (ChainRef){graph_id, SLOT_GRAPH, SLOT_TIDS, placement, key, 0};
}

/* Returns the draft of the owner's Chain, or NULL if the owner is dead or gone. */
static Chain *
edit_chain(Change *change, const ChainRef *ref)
{
    if (ref->owner_kind == SLOT_NODE)
    {
        GraphNode *node = change_edit_node(change, ref->owner);

        /* The slot may have a new node with the same value, which its graph does not list yet. */
        if (node == NULL || node_is_dead(node) || node->level != 0 || node->graph != ref->graph ||
            node->hash != ref->hash || !(node->flags & NODE_SHARABLE))
            return NULL;
        return &node->more_tids;
    }

    GraphCell *graph = &change_edit_cell(change, ref->owner)->graph;

    if (graph->kind != SLOT_GRAPH || graph->key != ref->graph)
        return NULL;
    return ref->cell_kind == SLOT_MEMBERS ? &graph->members : &graph->outside[ref->placement];
}

/* For a cell that a locked owner names, or that VACUUM reached: such a link is never stale. */
static void
check_cell(const HnswIndex *index, const ChainRef *ref, SlotId id, const Cell *cell)
{
    if (cell->kind != ref->cell_kind || cell->owner != ref->owner)
        index_damaged(index, "slot %d of block %u is not part of the list that leads to it",
                      slot_position(id), slot_block(id));
}

static Cell *
edit_link(Change *change, const ChainRef *ref, SlotId id)
{
    Cell *cell = &change_edit_cell(change, id)->link;

    check_cell(change->index, ref, id, cell);
    return cell;
}

static bool
fill_hole(Tid *items, int count, Tid item)
{
    for (int i = 0; i < count; i++)
    {
        if (!tid_is_used(&items[i]))
        {
            items[i] = item;
            return true;
        }
    }
    return false;
}

/* What an append has learnt of the cells that it must lock. */
typedef struct Append
{
    SlotId open;
    bool needs_cell;
    LoopGuard guard;
} Append;

/* Returns whether the item is in.  Otherwise the drafts may hold progress along the chain. */
static bool
try_append(Change *change, const ChainRef *ref, Chain *chain, Append *append, SlotId fresh,
           Tid item)
{
    if (ref->owner_kind == SLOT_NODE &&
        fill_hole(change_edit_node(change, ref->owner)->tids, NODE_TIDS, item))
        return true;
    if (chain->open != append->open)
    {
        *append = (Append){.open = chain->open};
        return false;
    }

    Cell *open = chain->open == NO_SLOT ? NULL : edit_link(change, ref, chain->open);

    if (open != NULL && fill_hole(open->items, CELL_ITEMS, item))
        return true;
    append->needs_cell = open == NULL || open->next == NO_SLOT;
    if (!append->needs_cell)
    {
        loop_guard_step(change->index, &append->guard, open->next);
        append->open = chain->open = open->next;
        return false;
    }

    AnyCell *cell = fresh == NO_SLOT ? NULL : space_take_cell(change, fresh, ref->cell_kind);

    if (cell == NULL)
        return false;
    cell->link.owner = ref->owner;
    cell->link.items[0] = item;
    *(open == NULL ? &chain->head : &open->next) = chain->open = fresh;
    return true;
}

bool
chain_append(const HnswIndex *index, const ChainRef *ref, Tid item)
{
    Append append = {0};

    for (;;)
    {
        SlotId fresh = append.needs_cell ? space_find_cell(index) : NO_SLOT;
        Change change;

        CHANGE_BEGIN(&change, index, ref->owner, append.open, fresh,
                     append.needs_cell ? META_SLOT : NO_SLOT);

        Chain *chain = edit_chain(&change, ref);
        bool done = chain == NULL || try_append(&change, ref, chain, &append, fresh, item);

        change_commit(&change);
        if (done)
            return chain != NULL;
    }
}

static int
count_items(const Cell *cell)
{
    int count = 0;

    for (int i = 0; i < CELL_ITEMS; i++)
        count += tid_is_used(&cell->items[i]);
    return count;
}

static Chain *
edit_own_chain(Change *change, const ChainRef *ref)
{
    Chain *chain = edit_chain(change, ref);

    if (chain == NULL)
        index_damaged(change->index, "slot %d of block %u is dead but has a list",
                      slot_position(ref->owner), slot_block(ref->owner));
    return chain;
}

static void
reopen_chain(const HnswIndex *index, const ChainRef *ref, SlotId open)
{
    Change change;

    CHANGE_BEGIN(&change, index, ref->owner);
    edit_own_chain(&change, ref)->open = open;
    change_commit(&change);
}

/* Clears the items that are gone, in the index and in the copy.  Only VACUUM clears items. */
static void
vacuum_cell(const HnswIndex *index, const ChainRef *ref, SlotId id, Cell *copy, ItemTest is_gone,
            void *context)
{
    uint64 gone = 0;
    Change change;

    for (int i = 0; i < CELL_ITEMS; i++)
        if (tid_is_used(&copy->items[i]) && is_gone(copy->items[i], context))
            gone |= UINT64CONST(1) << i;
    if (gone == 0)
        return;
    CHANGE_BEGIN(&change, index, id);

    Cell *cell = edit_link(&change, ref, id);

    for (int i = 0; i < CELL_ITEMS; i++)
        if (gone >> i & 1)
            cell->items[i] = copy->items[i] = (Tid){0};
    change_commit(&change);
}

/*
 * Appends go to the open cell alone.  Once the head is the open cell and the chain is seen to be
 * empty, it is still empty for as long as the head is open and empty.
 */
static void
free_if_empty(const HnswIndex *index, const ChainRef *ref, SlotId head)
{
    ChainCursor cursor;
    Tid item;

    chain_open(&cursor, index, ref->owner, ref->cell_kind, head);
    if (chain_next(&cursor, &item))
        return;
    while (head != NO_SLOT)
    {
        Change change;

        CHANGE_BEGIN(&change, index, META_SLOT, ref->owner, head);

        Chain *chain = edit_own_chain(&change, ref);
        const Cell *cell = edit_link(&change, ref, head);
        SlotId next = NO_SLOT;

        if (chain->open == head && count_items(cell) == 0)
        {
            chain->head = chain->open = next = cell->next;
            space_free_cell(&change, head);
        }
        change_commit(&change);
        head = next;
    }
}

void
chain_vacuum(const HnswIndex *index, const ChainRef *ref, SlotId head, ItemTest is_gone,
             void *context)
{
    LoopGuard guard = {0};
    SlotId first_with_room = NO_SLOT;
    bool is_empty = true;
    AnyCell copy;

    for (SlotId id = head; id != NO_SLOT; id = copy.link.next)
    {
        loop_guard_step(index, &guard, id);
        cell_copy(index, id, &copy);
        check_cell(index, ref, id, &copy.link);
        vacuum_cell(index, ref, id, &copy.link, is_gone, context);

        int count = count_items(&copy.link);

        is_empty &= count == 0;
        if (count < CELL_ITEMS && first_with_room == NO_SLOT)
            first_with_room = id;
    }
    if (first_with_room == NO_SLOT)
        return;
    reopen_chain(index, ref, first_with_room);
    if (is_empty)
        free_if_empty(index, ref, head);
}

void
chain_open(ChainCursor *cursor, const HnswIndex *index, SlotId owner, SlotKind cell_kind,
           SlotId head)
{
    cursor->index = index;
    cursor->owner = owner;
    cursor->cell_kind = cell_kind;
    cursor->guard = (LoopGuard){0};
    cursor->position = CELL_ITEMS;
    cursor->cell.link.next = head;
}

bool
chain_next(ChainCursor *cursor, Tid *item)
{
    Cell *cell = &cursor->cell.link;

    for (;;)
    {
        while (cursor->position < CELL_ITEMS)
        {
            *item = cell->items[cursor->position++];
            if (tid_is_used(item))
                return true;
        }
        if (cell->next == NO_SLOT)
            return false;
        loop_guard_step(cursor->index, &cursor->guard, cell->next);
        cell_copy(cursor->index, cell->next, &cursor->cell);
        if (cell->kind == cursor->cell_kind && cell->owner == cursor->owner)
            cursor->position = 0;
        else
            cell->next = NO_SLOT;
    }
}
