/* Checks that each cell is on exactly one list: a chain, the directory or the free list. */
#include "postgres.h"

#include "miscadmin.h"

#include "inspect/check.h"
#include "storage/directory.h"
#include "storage/reader.h"

static void
follow_cell(Check *check, SlotId from, SlotId to, AnyCell *copy)
{
    if (slot_block(to) >= check->blocks)
        slot_damaged(check, from, "has a link past the end of the index");
    cell_copy(check->index, to, copy);
    ledger_add(check->cells, to, SIDE_LISTED, (Facts){0});
}

static int
list_items(Check *check, const Cell *cell, Facts facts)
{
    int count = 0;

    for (const Tid *item = cell->items; item < cell->items + CELL_ITEMS; item++)
    {
        if (!tid_is_used(item))
            continue;
        if (cell->kind == SLOT_MEMBERS)
            ledger_add(check->members, tid_to_member(*item), SIDE_LISTED, facts);
        else
            check_list_row(check, *item, facts);
        count++;
    }
    return count;
}

int64
check_chain(Check *check, ChainRef ref, Chain chain, Facts facts)
{
    bool has_open = chain.head == NO_SLOT && chain.open == NO_SLOT;
    LoopGuard guard = {0};
    int64 items = 0;
    AnyCell cell;

    for (SlotId from = ref.owner, id = chain.head; id != NO_SLOT; from = id, id = cell.link.next)
    {
        loop_guard_step(check->index, &guard, id);
        follow_cell(check, from, id, &cell);
        if (cell.kind != ref.cell_kind || cell.link.owner != ref.owner)
            slot_damaged(check, id, "is not part of the list that leads to it");
        has_open |= id == chain.open;
        items += list_items(check, &cell.link, facts);
    }
    if (!has_open)
        slot_damaged(check, ref.owner, "has a list whose open cell is not on it");
    return items;
}

static void
check_graph(Check *check, SlotId id, const GraphCell *cell)
{
    Graph found;

    if (!directory_find(check->index, cell->key, &found) || found.id != id)
        slot_damaged(check, id, "is a graph that its key does not lead to");
    check_graph_starts(check, id, cell);
    check_chain(check, chain_of_members(id, cell->key), cell->members, (Facts){.graph = cell->key});
    for (int placement = 0; placement < PLACE_GRAPH; placement++)
        check_chain(check, chain_of_outside(id, cell->key, placement), cell->outside[placement],
                    (Facts){.graph = cell->key, .placement = placement});
}

void
check_cell(SlotId id, const AnyCell *cell, void *context)
{
    Check *check = context;

    ledger_add(check->cells, id, SIDE_EXISTS, (Facts){0});
    if (cell->kind == SLOT_GRAPH)
        check_graph(check, id, &cell->graph);
}

static void
check_directory(Check *check, SlotId from, SlotId id, LoopGuard guard)
{
    AnyCell cell;

    check_stack_depth();
    loop_guard_step(check->index, &guard, id);
    follow_cell(check, from, id, &cell);
    if (cell.kind != SLOT_DIRECTORY && cell.kind != SLOT_GRAPH)
        slot_damaged(check, id, "is in the directory of keys but is not a graph");
    for (int i = 0; cell.kind == SLOT_DIRECTORY && i < DIRECTORY_FANOUT; i++)
        if (cell.directory.children[i] != NO_SLOT)
            check_directory(check, id, cell.directory.children[i], guard);
}

static void
check_free_list(Check *check)
{
    LoopGuard guard = {0};
    SlotId from = slot_id(META_BLOCK, 0);
    AnyCell cell;

    for (SlotId id = check->meta.free_cell; id != NO_SLOT; from = id, id = cell.link.next)
    {
        loop_guard_step(check->index, &guard, id);
        follow_cell(check, from, id, &cell);
        if (cell.kind != SLOT_FREE)
            slot_damaged(check, id, "is both free and in use");
    }
}

static void
audit_cell(const Account *account, void *context)
{
    if (account->count[SIDE_LISTED] == 0)
        slot_damaged(context, (SlotId) account->subject, "is a cell that nothing leads to");
    if (account->count[SIDE_LISTED] > 1)
        slot_damaged(context, (SlotId) account->subject, "is a cell that two links lead to");
}

static void
audit_member(const Account *account, void *context)
{
    SlotId id = (SlotId) account->subject;

    if (account->count[SIDE_LISTED] == 0)
    {
        if (!account->facts[SIDE_EXISTS].unfinished)
            slot_damaged(context, id, "is missing from its graph's members");
    }
    else if (account->count[SIDE_LISTED] > 1)
        slot_damaged(context, id, "is listed as a member twice");
    else if (account->count[SIDE_EXISTS] == 0 ||
             account->facts[SIDE_EXISTS].graph != account->facts[SIDE_LISTED].graph)
        slot_damaged(context, id, "is listed as a member of a graph that it is not in");
}

void
check_cell_links(Check *check)
{
    check_directory(check, TOP_SLOT, TOP_SLOT, (LoopGuard){0});
    check_free_list(check);
    ledger_audit(check->cells, audit_cell, check);
    ledger_audit(check->members, audit_member, check);
}
