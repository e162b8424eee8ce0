/* Writes each graph's cell and the chains, once the node pages stand. */
#include "postgres.h"

#include "miscadmin.h"

#include "build/team.h"
#include "storage/directory.h"
#include "storage/space.h"

/* Fills a new chain a whole cell at a time.  Nobody else can see the index yet. */
typedef struct ChainWriter
{
    const HnswIndex *index;
    SlotId owner;
    SlotKind kind;
    Chain chain;
    int count;
    Tid items[CELL_ITEMS];
} ChainWriter;

static Chain
flush_chain(ChainWriter *writer)
{
    if (writer->count == 0)
        return writer->chain;

    SlotId id = space_find_cell(writer->index);
    SlotId last = writer->chain.open;
    Change change;

    CHANGE_BEGIN(&change, writer->index, META_SLOT, id, last);

    Cell *cell = &space_take_cell(&change, id, writer->kind)->link;

    cell->owner = writer->owner;
    memcpy(cell->items, writer->items, writer->count * sizeof(Tid));
    *(last == NO_SLOT ? &writer->chain.head : &change_edit_cell(&change, last)->link.next) = id;
    change_commit(&change);
    CHECK_FOR_INTERRUPTS();
    writer->chain.open = id;
    writer->count = 0;
    return writer->chain;
}

static void
add_item(ChainWriter *writer, Tid item)
{
    writer->items[writer->count++] = item;
    if (writer->count == CELL_ITEMS)
        flush_chain(writer);
}

/* Makes a chain of a run in TIDS, or an empty one for a start of 0. */
static Chain
write_run(Build *build, SlotId owner, uint64 start)
{
    ChainWriter writer = {.index = &build->index, .owner = owner, .kind = SLOT_TIDS};

    if (start == 0)
        return writer.chain;

    Stream tids = stream_open(&build->arrays[TIDS], start, build->shared->tids - start);

    for (const Tid *tid = stream_read(&tids); tid_is_used(tid); tid = stream_read(&tids))
        add_item(&writer, *tid);
    stream_close(&tids);
    return flush_chain(&writer);
}

static void
write_more_tids(Build *build, SlotId id, uint64 start)
{
    Chain chain = write_run(build, id, start);
    Change change;

    CHANGE_BEGIN(&change, &build->index, id);
    change_edit_node(&change, id)->more_tids = chain;
    change_commit(&change);
}

/* The first node has the lowest rank, so no tower is higher. */
static void
set_entry(const Build *build, GraphCell *cell, NodeNumber root, const Entry *entry)
{
    cell->root = build_slot(build, root);
    cell->entry_level = (uint8) entry->level;
    if (entry->level > 0)
        cell->entry =
            build_slot(build, build->shared->ground_nodes + entry->tower + entry->level - 1);
}

static void
write_graph(Build *build, const GraphRows *rows, const EntryGroup *group, Stream *entries)
{
    const HnswIndex *index = &build->index;
    Graph graph;
    Change change;

    directory_find_or_add(index, rows->key, &graph);

    ChainWriter members = {.index = index, .owner = graph.id, .kind = SLOT_MEMBERS};

    for (NodeNumber number = group->first; number < group->first + group->count; number++)
    {
        const Entry *entry = stream_read(entries);

        if (number == group->first)
            set_entry(build, &graph.cell, number, entry);
        if (entry->more_tids != 0)
            write_more_tids(build, build_slot(build, number), entry->more_tids);
        if (index->key_columns > 0)
            add_item(&members, tid_from_member(build_slot(build, number)));
    }
    graph.cell.members = flush_chain(&members);
    for (int placement = 0; placement < PLACE_GRAPH; placement++)
        graph.cell.outside[placement] = write_run(build, graph.id, rows->outside[placement]);
    CHANGE_BEGIN(&change, index, graph.id);
    *directory_edit(&change, &graph) = graph.cell;
    change_commit(&change);
    team_advance(build, group->count);
}

void
write_cells(Build *build)
{
    Stream graphs = stream_open(&build->arrays[GRAPHS], 0, build->shared->graphs);
    Stream groups = stream_open(&build->arrays[GROUPS], 0, build->shared->graphs);
    Stream entries = stream_open(&build->arrays[ENTRIES], 0, build->shared->ground_nodes);
    const GraphRows *rows;

    while ((rows = stream_read(&graphs)) != NULL)
        write_graph(build, rows, stream_read(&groups), &entries);
}
