/*
 * A live node whose parent is dead is an orphan, and the top of a tree of its own.  Each orphan
 * is pinned under a node of some other tree, which cannot close a loop and leaves one tree in the
 * end.  Inserts add only leaves, and never under a dead node, so they cannot interfere.
 */
#include "postgres.h"

#include "am/detach.h"
#include "am/input.h"
#include "am/linker.h"
#include "kernels/rotation.h"
#include "storage/directory.h"
#include "storage/space.h"

typedef struct Orphan
{
    Detacher *detacher;
    SlotId id;
    GraphNode *node; /* a copy */
    Linker linker;
} Orphan;

static bool
copy_live_header(const HnswIndex *index, SlotId id, GraphNode *header)
{
    return id != NO_SLOT && node_copy(index, id, header, sizeof(GraphNode)) &&
           !node_is_dead(header);
}

static SlotId
take_shortcut(const Detacher *detacher, SlotId id)
{
    uint64 place = scramble(id) % SHORTCUTS;

    return detacher->shortcuts[place].id == id ? detacher->shortcuts[place].ancestor : id;
}

static void
add_shortcut(Detacher *detacher, SlotId id, SlotId ancestor)
{
    uint64 place = scramble(id) % SHORTCUTS;

    detacher->shortcuts[place].id = id;
    detacher->shortcuts[place].ancestor = ancestor;
}

/* The root or the orphan at the top of a live node's tree. */
static SlotId
tree_top(Detacher *detacher, SlotId start)
{
    LoopGuard guard = {0};
    SlotId top = start;
    GraphNode header;

    for (SlotId id = start; copy_live_header(detacher->index, id, &header);)
    {
        SlotId ancestor = take_shortcut(detacher, id);

        loop_guard_step(detacher->index, &guard, id);
        top = id;
        if (header.parent == id)
            break;
        id = ancestor != id ? ancestor : header.parent;
    }
    add_shortcut(detacher, start, top);
    return top;
}

static bool
is_in_other_tree(SlotId id, void *context)
{
    Orphan *orphan = context;

    return tree_top(orphan->detacher, id) != orphan->id;
}

static int
compare_lengths(const void *a, const void *b)
{
    float left = ((const Candidate *) a)->length;
    float right = ((const Candidate *) b)->length;

    return (left > right) - (left < right);
}

static SlotId
nearest_parent(Orphan *orphan, SlotId root)
{
    Linker *linker = &orphan->linker;

    qsort(linker->candidates, linker->count, sizeof(Candidate), compare_lengths);
    return linker_find_parent(linker, root, is_in_other_tree, orphan);
}

/* Tries the orphan's neighbours, then what a search from the root finds, then the root's tree. */
static SlotId
find_parent(Orphan *orphan, SlotId root)
{
    const Layout *layout = &orphan->detacher->index->layout;
    Linker *linker = &orphan->linker;

    linker_begin(linker, 0, linker_width(linker->index));
    for (int i = 0; i < orphan->node->degree; i++)
        linker_consider(linker, node_edge(layout, orphan->node, i)->target);

    SlotId parent = nearest_parent(orphan, NO_SLOT);

    if (parent != NO_SLOT)
        return parent;
    linker_begin(linker, 0, linker_width(linker->index));
    search_skip(&linker->search, orphan->id);
    linker_search(linker, root);
    return nearest_parent(orphan, root);
}

static GraphNode *
edit_orphan(Orphan *orphan, Change *change)
{
    GraphNode *draft = change_edit_node(change, orphan->id);

    if (draft == NULL)
        index_damaged(change->index, "a live node in block %u has vanished",
                      slot_block(orphan->id));
    return draft;
}

static bool
make_root(Orphan *orphan, const Graph *graph)
{
    Change change;

    CHANGE_BEGIN(&change, orphan->linker.index, graph->id, orphan->id);

    GraphCell *cell = directory_edit(&change, graph);
    bool done = cell != NULL && cell->root == graph->cell.root;

    if (done)
        cell->root = edit_orphan(orphan, &change)->parent = orphan->id;
    change_commit(&change);
    return done;
}

static bool
pin_under(Orphan *orphan, SlotId parent_id)
{
    const HnswIndex *index = orphan->linker.index;
    Change change;

    CHANGE_BEGIN(&change, index, parent_id, orphan->id);

    GraphNode *parent = linker_edit(&orphan->linker, &change, parent_id);
    bool done = parent != NULL && edges_can_pin(&index->layout, parent);

    if (done)
    {
        linker_offer(&orphan->linker, parent, orphan->id, EDGE_PINNED);
        edit_orphan(orphan, &change)->parent = parent_id;
    }
    change_commit(&change);
    if (done)
        add_shortcut(orphan->detacher, orphan->id, take_shortcut(orphan->detacher, parent_id));
    return done;
}

static void
find_graph(const HnswIndex *index, const GraphNode *live, Graph *graph)
{
    if (!directory_find(index, live->graph, graph))
        index_damaged(index, "a node belongs to no graph");
}

static bool
try_adopt(Orphan *orphan)
{
    const HnswIndex *index = orphan->linker.index;
    Graph graph;
    GraphNode root;

    find_graph(index, orphan->node, &graph);
    if (!copy_live_header(index, graph.cell.root, &root))
        return make_root(orphan, &graph);
    if (root.level != 0 || root.graph != graph.cell.key || root.parent != graph.cell.root)
        index_damaged(index, "the root in block %u is not a root", slot_block(graph.cell.root));

    SlotId parent = find_parent(orphan, graph.cell.root);

    return parent != NO_SLOT && pin_under(orphan, parent);
}

static void
adopt_if_orphan(Detacher *detacher, SlotId id, SlotId dead_parent)
{
    const HnswIndex *index = detacher->index;
    Orphan orphan = {.detacher = detacher, .id = id, .node = palloc(index->layout.slot_size)};

    if (!node_copy(index, id, orphan.node, index->layout.slot_size) || node_is_dead(orphan.node) ||
        orphan.node->level != 0 || orphan.node->parent != dead_parent)
        return;

    Probe *probe = input_new_probe(index, NULL);

    probe_set_node(probe, orphan.node);
    linker_init(&orphan.linker, index, orphan.node, probe);
    while (!try_adopt(&orphan))
        ;
}

/* Takes the highest live node that the dead entry point leads to. */
static void
replace_entry(const HnswIndex *index, const Graph *graph, const GraphNode *dead)
{
    Probe *probe = input_new_probe(index, NULL);
    SlotId entry = graph->cell.entry;
    int level = graph->cell.entry_level;
    Reader reader;
    Search search;
    Change change;

    probe_set_node(probe, dead);
    reader_init(&reader, index);
    reader_start_search(&reader, &search, probe, 1);
    for (; level > 0; level--)
    {
        entry = search_descend(&search, dead->graph, entry, level, level - 1);
        if (search.nearest_is_live)
            break;
    }
    CHANGE_BEGIN(&change, index, graph->id);

    GraphCell *cell = directory_edit(&change, graph);

    if (cell != NULL && cell->entry == graph->cell.entry)
    {
        cell->entry = level > 0 ? search.nearest : NO_SLOT;
        cell->entry_level = (uint8) level;
    }
    change_commit(&change);
}

void
detach_node(Detacher *detacher, SlotId id)
{
    const HnswIndex *index = detacher->index;
    GraphNode *node = palloc(index->layout.slot_size);
    Graph graph;

    if (!node_copy(index, id, node, index->layout.slot_size))
        return;
    if (node->level > 0 && directory_find(index, node->graph, &graph) && graph.cell.entry == id)
        replace_entry(index, &graph, node);
    for (int i = 0; i < node->degree; i++)
    {
        const Edge *edge = node_edge(&index->layout, node, i);

        if (edge->flags & EDGE_PINNED)
            adopt_if_orphan(detacher, edge->target, id);
    }
}

void
detach_free(const HnswIndex *index, SlotId id)
{
    Graph graph = {0};
    GraphNode header;
    Change change;

    if (!node_copy(index, id, &header, sizeof(GraphNode)))
        return;

    /* A root that no orphan replaced was the last of its graph. */
    bool was_root = header.parent == id && directory_find(index, header.graph, &graph);

    CHANGE_BEGIN(&change, index, id, was_root ? graph.id : NO_SLOT);

    GraphCell *cell = was_root ? directory_edit(&change, &graph) : NULL;
    GraphNode *draft = change_edit_node(&change, id);

    if (cell != NULL && cell->root == id)
        cell->root = NO_SLOT;
    if (draft != NULL)
        space_free_node(draft);
    change_commit(&change);
    space_record(index, slot_block(id), true);
}
