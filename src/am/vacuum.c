/*
 * VACUUM runs in four steps, and what remains to be done is always recorded in the index:
 *   1. a sweep clears dead TIDs, and marks nodes that have none left as dead;
 *   2. live nodes replace their edges to the dead;
 *   3. the dead give up their children, and their places as entry points and members;
 *   4. the dead are freed, and so are graphs with nothing left.
 */
#include "postgres.h"

#include "commands/vacuum.h"
#include "miscadmin.h"
#include "postmaster/autovacuum.h"
#include "storage/freespace.h"
#include "utils/memutils.h"

#include "am/am.h"
#include "am/detach.h"
#include "am/repair.h"
#include "compat.h"
#include "storage/chain.h"
#include "storage/directory.h"
#include "storage/page.h"
#include "storage/reader.h"
#include "storage/space.h"

/* Kept between nodes, so that a usual repair never reaches malloc. */
#define REPAIR_MEMORY ((Size) 256 * 1024)

typedef struct Vacuum
{
    HnswIndex index;
    BufferAccessStrategy strategy;
    IndexBulkDeleteResult *stats;
    IndexBulkDeleteCallback is_dead; /* NULL when only finishing earlier repairs */
    void *callback_state;
    bool repair_wanted;   /* as in the metapage */
    bool saw_empty_graph; /* left by an insert that failed before its first row was in */
    DeadSet dead;
    MemoryContext node_memory;
} Vacuum;

/* Each TID must pass here exactly once: CREATE INDEX CONCURRENTLY collects them this way. */
static bool
row_is_gone(Tid tid, void *context)
{
    Vacuum *vacuum = context;
    ItemPointerData pointer = tid_to_pointer(tid);
    bool gone = vacuum->is_dead != NULL && vacuum->is_dead(&pointer, vacuum->callback_state);

    if (gone && !vacuum->repair_wanted)
    {
        index_set_repair_wanted(&vacuum->index, true);
        vacuum->repair_wanted = true;
    }
    vacuum->stats->tuples_removed += gone;
    vacuum->stats->num_index_tuples += !gone;
    return gone;
}

static bool
node_has_rows(const GraphNode *node)
{
    for (int i = 0; i < NODE_TIDS; i++)
        if (tid_is_used(&node->tids[i]))
            return true;
    return node->more_tids.head != NO_SLOT;
}

/* Returns whether the node died.  An insert that joins it first, under the lock, saves it. */
static bool
clear_rows(Vacuum *vacuum, SlotId id, const GraphNode *copy)
{
    ChainRef chain = chain_of_node(id, copy);
    bool is_gone[NODE_TIDS];
    int kept = 0;
    int gone = 0;
    Change change;

    for (int i = 0; i < NODE_TIDS; i++)
    {
        is_gone[i] = tid_is_used(&copy->tids[i]) && row_is_gone(copy->tids[i], vacuum);
        gone += is_gone[i];
        kept += tid_is_used(&copy->tids[i]) && !is_gone[i];
    }
    chain_vacuum(&vacuum->index, &chain, copy->more_tids.head, row_is_gone, vacuum);
    if (gone == 0 && (kept > 0 || !vacuum->repair_wanted))
        return false;
    CHANGE_BEGIN(&change, &vacuum->index, id);

    GraphNode *node = change_edit_node(&change, id);

    for (int i = 0; node != NULL && i < NODE_TIDS; i++)
        if (is_gone[i])
            node->tids[i] = (Tid){0};

    bool died = node != NULL && !node_has_rows(node);

    if (died)
        node->flags |= NODE_DEAD;
    change_commit(&change);
    return died;
}

/* After an interrupted VACUUM, `up` may lead to a slot that was freed and has a new node. */
static void
kill_tower(Vacuum *vacuum, SlotId id)
{
    GraphNode header;

    for (int level = 1;
         node_copy(&vacuum->index, id, &header, sizeof(GraphNode)) && header.up != NO_SLOT; level++)
    {
        Change change;

        CHANGE_BEGIN(&change, &vacuum->index, header.up);

        GraphNode *above = change_edit_node(&change, header.up);
        bool is_ours = above != NULL && above->level == level && above->down == id;

        if (is_ours)
            above->flags |= NODE_DEAD;
        change_commit(&change);
        if (!is_ours)
            return;
        id = header.up;
        dead_set_add(&vacuum->dead, id);
    }
}

static void
sweep_node(Vacuum *vacuum, SlotId id, GraphNode *node)
{
    if (!node_is_dead(node) && (node->level > 0 || !clear_rows(vacuum, id, node)))
    {
        dead_set_note_edges(&vacuum->dead, slot_block(id), node);
        return;
    }
    dead_set_add(&vacuum->dead, id);
    if (node->level == 0)
        kill_tower(vacuum, id);
}

static void
repair_node(Vacuum *vacuum, SlotId id, GraphNode *node)
{
    if (node_is_dead(node))
        return;
    repair_edges(&vacuum->dead, id, node);
    MemoryContextReset(vacuum->node_memory);
}

static void
visit_block(Vacuum *vacuum, BlockNumber block, PGAlignedBlock *copy,
            void (*visit)(Vacuum *, SlotId, GraphNode *))
{
    vacuum_pause();

    int count = page_copy_nodes(&vacuum->index, block, vacuum->strategy, copy);

    for (SlotId id = slot_id(block, 0); count-- > 0; id++)
    {
        GraphNode *node = (GraphNode *) page_node(&vacuum->index, copy->data, id);

        if (node != NULL)
            visit(vacuum, id, node);
    }
}

static void
clear_outside_rows(const Graph *graph, void *context)
{
    Vacuum *vacuum = context;

    vacuum_pause();
    vacuum->saw_empty_graph |= graph_is_empty(&graph->cell);
    for (int placement = 0; placement < PLACE_GRAPH; placement++)
    {
        ChainRef chain = chain_of_outside(graph->id, graph->cell.key, placement);

        chain_vacuum(&vacuum->index, &chain, graph->cell.outside[placement].head, row_is_gone,
                     vacuum);
    }
}

static void
sweep(Vacuum *vacuum)
{
    PGAlignedBlock copy;

    for (BlockNumber block = TOP_BLOCK; block < vacuum->dead.blocks; block++)
    {
        visit_block(vacuum, block, &copy, sweep_node);
        if (space_page_has_room(&vacuum->index, copy.data, block))
            space_record(&vacuum->index, block, true);
    }
    directory_visit(&vacuum->index, clear_outside_rows, vacuum);
}

static bool
member_is_dead(Tid item, void *context)
{
    return dead_set_has(context, tid_to_member(item));
}

static void
clear_dead_members(const Graph *graph, void *context)
{
    Vacuum *vacuum = context;
    ChainRef chain = chain_of_members(graph->id, graph->cell.key);

    vacuum_pause();
    chain_vacuum(&vacuum->index, &chain, graph->cell.members.head, member_is_dead, &vacuum->dead);
}

static void
remove_dead_nodes(Vacuum *vacuum)
{
    const DeadSet *dead = &vacuum->dead;
    Detacher *detacher = palloc0(sizeof(Detacher));
    MemoryContext caller = MemoryContextSwitchTo(vacuum->node_memory);
    BlockNumber blocks = RelationGetNumberOfBlocks(vacuum->index.relation);
    PGAlignedBlock copy;

    for (BlockNumber block = TOP_BLOCK; block < blocks; block++)
        if (dead_set_may_touch(dead, block))
            visit_block(vacuum, block, &copy, repair_node);

    detacher->index = &vacuum->index;
    for (SlotId id = dead_set_next(dead, NO_SLOT); id != NO_SLOT; id = dead_set_next(dead, id))
    {
        vacuum_pause();
        detach_node(detacher, id);
        MemoryContextReset(vacuum->node_memory);
    }
    directory_visit(&vacuum->index, clear_dead_members, vacuum);

    for (SlotId id = dead_set_next(dead, NO_SLOT); id != NO_SLOT; id = dead_set_next(dead, id))
    {
        vacuum_pause();
        detach_free(&vacuum->index, id);
    }
    MemoryContextSwitchTo(caller);
}

static void
remove_if_empty(const Graph *graph, void *context)
{
    vacuum_pause();
    directory_remove_if_empty(context, graph);
}

static size_t
memory_limit(void)
{
    bool has_own = is_autovacuum_worker() && autovacuum_work_mem != -1;

    return (size_t) (has_own ? autovacuum_work_mem : maintenance_work_mem) * 1024;
}

IndexBulkDeleteResult *
hnsw_bulk_delete(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
                 IndexBulkDeleteCallback is_dead, void *state)
{
    Vacuum vacuum = {
        .strategy = info->strategy,
        .stats = stats != NULL ? stats : palloc0(sizeof(IndexBulkDeleteResult)),
        .is_dead = is_dead,
        .callback_state = state,
    };
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "hnsw vacuum", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);

    vacuum.node_memory = AllocSetContextCreate(memory, "hnsw repair", REPAIR_MEMORY,
                                               ALLOCSET_DEFAULT_INITSIZE, ALLOCSET_DEFAULT_MAXSIZE);
    vacuum.stats->num_index_tuples = 0;
    index_load(&vacuum.index, info->index);
    vacuum.repair_wanted = index_read_meta(&vacuum.index).repair_wanted;
    dead_set_init(&vacuum.dead, &vacuum.index, RelationGetNumberOfBlocks(info->index),
                  memory_limit());

    sweep(&vacuum);
    if (vacuum.dead.count > 0)
        remove_dead_nodes(&vacuum);
    if (vacuum.repair_wanted || vacuum.saw_empty_graph)
        directory_visit(&vacuum.index, remove_if_empty, &vacuum.index);
    if (vacuum.repair_wanted)
        index_set_repair_wanted(&vacuum.index, false);
    FreeSpaceMapVacuum(info->index);

    vacuum.stats->num_pages = RelationGetNumberOfBlocks(info->index);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    return vacuum.stats;
}

IndexBulkDeleteResult *
hnsw_vacuum_cleanup(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
    HnswIndex index;

    if (info->analyze_only || stats != NULL)
        return stats;
    index_load(&index, info->index);
    return index_read_meta(&index).repair_wanted ? hnsw_bulk_delete(info, NULL, NULL, NULL) : NULL;
}
