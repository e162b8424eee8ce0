/*
 * An insert is a series of changes, and the graph is sound after each:
 *   1. the ground node, with the pinned edge from its parent;
 *   2. with key columns, its entry among the graph's members;
 *   3. its neighbours' edges back to it;
 *   4. for each higher level, a node with the link from the one below, then the edges back;
 *   5. the graph's entry point.
 * VACUUM cannot remove the node meanwhile, because its row is not dead.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "am/am.h"
#include "am/input.h"
#include "am/key.h"
#include "am/linker.h"
#include "storage/chain.h"
#include "storage/directory.h"
#include "storage/space.h"

/* A usual insert fits the block that the context keeps, and never reaches malloc. */
#define INSERT_MEMORY ((Size) 512 * 1024)

typedef struct Insert
{
    const HnswIndex *index;
    Graph graph;
    GraphNode *node; /* the whole slot, as it will be stored */
    Linker linker;
} Insert;

/* Adds a row that has no node. */
static void
insert_outside(const HnswIndex *index, uint64 key, Placement placement, Tid tid)
{
    ChainRef chain;

    do
    {
        Graph graph;

        directory_find_or_add(index, key, &graph);
        chain = chain_of_outside(graph.id, key, placement);
    } while (!chain_append(index, &chain, tid));
}

static void
search_level(Insert *insert, int level)
{
    const GraphCell *graph = &insert->graph.cell;
    Linker *linker = &insert->linker;
    SlotId start = NO_SLOT;

    if (level <= graph->entry_level)
        start =
            search_descend(&linker->search, graph->key, graph->entry, graph->entry_level, level);
    linker_begin(linker, level, linker_width(insert->index));
    linker->wants_twin = level == 0;
    if (level == 0)
        search_seed(&linker->search, graph->root);
    linker_search(linker, start);
}

static void
choose_edges(Insert *insert)
{
    Linker *linker = &insert->linker;
    GraphNode *node = insert->node;

    node->degree = (uint8) linker_choose(linker);
    for (int i = 0; i < node->degree; i++)
        linker_make_edge(linker, &linker->candidates[i],
                         node_edge(&insert->index->layout, node, i));
}

/* Stores the node in the slot, unless another backend took it. */
static bool
store_node(Insert *insert, Change *change, SlotId id)
{
    const Layout *layout = &insert->index->layout;
    GraphNode *draft = space_take_node(change, id);

    if (draft != NULL)
        memcpy(draft, insert->node,
               layout->edges_offset + (size_t) insert->node->degree * layout->edge_size);
    return draft != NULL;
}

/* Returns NO_SLOT if the graph has gone or has a live root after all. */
static SlotId
add_root(Insert *insert)
{
    SlotId old_root = insert->graph.cell.root;
    SlotId id = space_find_node(insert->index);
    Change change;

    CHANGE_BEGIN(&change, insert->index, insert->graph.id, old_root, id);

    GraphCell *graph = directory_edit(&change, &insert->graph);

    insert->node->parent = id;
    if (graph != NULL && graph->root == old_root &&
        (old_root == NO_SLOT || linker_edit(&insert->linker, &change, old_root) == NULL) &&
        store_node(insert, &change, id))
        graph->root = id;
    else
        id = NO_SLOT;
    change_commit(&change);
    return id;
}

static SlotId
add_ground_node(Insert *insert)
{
    Linker *linker = &insert->linker;
    bool stored = false;
    SlotId id = NO_SLOT;

    while (!stored)
    {
        SlotId parent_id = linker_find_parent(linker, insert->graph.cell.root, NULL, NULL);
        Change change;

        if (parent_id == NO_SLOT)
            return add_root(insert);
        id = space_find_node(insert->index);
        CHANGE_BEGIN(&change, insert->index, parent_id, id);

        GraphNode *parent = linker_edit(linker, &change, parent_id);

        insert->node->parent = parent_id;
        stored = parent != NULL && edges_can_pin(&insert->index->layout, parent) &&
                 store_node(insert, &change, id);
        if (stored)
            linker_offer(linker, parent, id, EDGE_PINNED);
        change_commit(&change);
    }
    return id;
}

static GraphNode *
edit_own_node(Change *change, SlotId id)
{
    GraphNode *node = change_edit_node(change, id);

    if (node == NULL)
        index_damaged(change->index, "a new node in block %u has vanished", slot_block(id));
    return node;
}

static SlotId
add_upper_node(Insert *insert, SlotId below)
{
    bool stored = false;
    SlotId id = NO_SLOT;

    insert->node->down = below;
    while (!stored)
    {
        Change change;

        id = space_find_node(insert->index);
        CHANGE_BEGIN(&change, insert->index, below, id);
        stored = store_node(insert, &change, id);
        if (stored)
            edit_own_node(&change, below)->up = id;
        change_commit(&change);
    }
    return id;
}

/* An exact scan of one key reads only its members, so rows may join the node only after this. */
static void
enrol_member(Insert *insert, SlotId id)
{
    ChainRef members = chain_of_members(insert->graph.id, insert->node->graph);
    Graph graph;
    Change change;

    /* The graph that was found at first may have been emptied and removed before the node came. */
    while (!chain_append(insert->index, &members, tid_from_member(id)))
    {
        directory_find_or_add(insert->index, members.graph, &graph);
        members.owner = graph.id;
    }
    CHANGE_BEGIN(&change, insert->index, id);
    edit_own_node(&change, id)->flags |= NODE_SHARABLE;
    change_commit(&change);
}

/* The most occluded quarter of the neighbours gain little from an edge back, and it costs WAL. */
static void
link_back(Insert *insert, SlotId id)
{
    int offered = Min(insert->node->degree, insert->index->layout.max_degree * 3 / 4);
    SlotId neighbours[MAX_DEGREE];
    int count = 0;

    for (int i = 0; i < offered; i++)
        if (insert->linker.candidates[i].id != insert->node->parent)
            neighbours[count++] = insert->linker.candidates[i].id;
    linker_link_back(&insert->linker, neighbours, count, id);
}

static void
raise_entry(Insert *insert, SlotId id, int level)
{
    Change change;

    CHANGE_BEGIN(&change, insert->index, insert->graph.id);

    GraphCell *graph = directory_edit(&change, &insert->graph);

    if (graph != NULL && graph->entry_level < level)
    {
        graph->entry = id;
        graph->entry_level = (uint8) level;
    }
    change_commit(&change);
}

static void
add_tower(Insert *insert, SlotId id)
{
    GraphNode *node = insert->node;
    int top = level_for_hash(&insert->index->layout, node->hash);

    node->flags = 0;
    node->tids[0] = (Tid){0};
    for (node->level = 1; node->level <= top; node->level++)
    {
        search_level(insert, node->level);
        choose_edges(insert);
        id = add_upper_node(insert, id);
        link_back(insert, id);
    }
    if (top > insert->graph.cell.entry_level)
        raise_entry(insert, id, top);
}

/* Returns false if VACUUM or another insert changed what it relied on. */
static bool
try_insert(Insert *insert)
{
    GraphNode *node = insert->node;

    directory_find_or_add(insert->index, node->graph, &insert->graph);
    search_level(insert, 0);
    if (insert->linker.twin != NO_SLOT)
    {
        ChainRef tids = chain_of_node(insert->linker.twin, node);

        return chain_append(insert->index, &tids, node->tids[0]);
    }
    choose_edges(insert);

    SlotId id = add_ground_node(insert);

    if (id == NO_SLOT)
        return false;
    if (insert->index->key_columns > 0)
        enrol_member(insert, id);
    link_back(insert, id);
    add_tower(insert, id);
    return true;
}

/* Returns where the row belongs, having added it if that is the graph. */
static Placement
insert_value(HnswIndex *index, uint64 key, const struct varlena *value, Tid tid)
{
    input_fix_layout(index, value);

    Probe *probe = input_new_probe(index, value);
    Placement placement = input_set_probe(index, probe, value, false);

    if (placement != PLACE_GRAPH)
        return placement;

    Insert insert = {.index = index, .node = palloc(index->layout.slot_size)};

    input_make_node(probe, value, key, insert.node);
    insert.node->tids[0] = tid;
    insert.node->flags = index->key_columns > 0 ? 0 : NODE_SHARABLE;
    linker_init(&insert.linker, index, insert.node, probe);
    while (!try_insert(&insert))
        CHECK_FOR_INTERRUPTS();
    return PLACE_GRAPH;
}

bool
hnsw_insert(Relation relation, Datum *values, bool *isnull, ItemPointer tid, Relation heap,
            IndexUniqueCheck unique, bool unchanged, IndexInfo *info)
{
    static MemoryContext memory;
    HnswIndex index;

    if (memory == NULL)
        memory = AllocSetContextCreate(TopMemoryContext, "hnsw insert", INSERT_MEMORY,
                                       ALLOCSET_DEFAULT_INITSIZE, ALLOCSET_DEFAULT_MAXSIZE);
    index_load(&index, relation);

    /* A key's hash function is the only foreign code here, so it runs before `memory` is in use. */
    uint64 key = key_of_row(&index, values, isnull);
    Placement placement = PLACE_NULL;

    MemoryContextReset(memory);

    MemoryContext caller = MemoryContextSwitchTo(memory);

    if (!isnull[index.key_columns])
        placement = insert_value(&index, key, PG_DETOAST_DATUM(values[index.key_columns]),
                                 tid_from_pointer(tid));
    if (placement != PLACE_GRAPH)
        insert_outside(&index, key, placement, tid_from_pointer(tid));
    MemoryContextSwitchTo(caller);
    MemoryContextReset(memory);
    return false;
}
