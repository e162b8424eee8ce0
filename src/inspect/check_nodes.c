/* Checks nodes: their rows, edges and towers, and the trees of pinned edges. */
#include "postgres.h"

#include "am/input.h"
#include "graph/edges.h"
#include "inspect/check.h"
#include "inspect/walk.h"
#include "storage/directory.h"
#include "storage/reader.h"

/* Even a stale link leads to a slot that has held a node. */
static void
check_link(Check *check, SlotId from, SlotId to)
{
    BlockNumber block = slot_block(to);
    PGAlignedBlock copy;

    if (block < check->blocks && check->node_slots[block] == 0)
        check->node_slots[block] = (uint8) (1 + page_copy_nodes(check->index, block, NULL, &copy));
    if (block >= check->blocks || slot_position(to) >= check->node_slots[block] - 1)
        slot_damaged(check, from, "has a link that leads to no node slot");
}

/* Returns a copy of the linked node, or NULL unless it is on this level of this graph. */
static const GraphNode *
follow(Check *check, SlotId from, SlotId to, uint64 graph, int level, PGAlignedBlock *copy)
{
    GraphNode *node = (GraphNode *) copy->data;

    check_link(check, from, to);
    if (!node_copy(check->index, to, node, check->index->layout.slot_size))
        return NULL;
    return node->graph == graph && node->level == level ? node : NULL;
}

static void
check_node_rows(Check *check, SlotId id, const GraphNode *node)
{
    Facts facts = facts_of_node(&check->index->layout, node);
    int64 rows = check_chain(check, chain_of_node(id, node), node->more_tids, facts);

    for (int i = 0; i < NODE_TIDS; i++)
    {
        if (!tid_is_used(&node->tids[i]))
            continue;
        check_list_row(check, node->tids[i], facts);
        rows++;
    }
    if (node->level > 0 || node_is_dead(node))
    {
        if (rows > 0 || node->more_tids.head != NO_SLOT)
            slot_damaged(check, id, "holds rows but is not a live ground node");
    }
    else if (rows == 0 && !check->meta.repair_wanted)
        slot_damaged(check, id, "is a live node with no row");
}

static void
check_child(Check *check, SlotId id, const GraphNode *node, SlotId child_id)
{
    PGAlignedBlock copy;
    const GraphNode *child = follow(check, id, child_id, node->graph, 0, &copy);

    if (node->level > 0 || child == NULL || child->parent != id || child_id == id)
        slot_damaged(check, id, "has a pinned edge to a node that is not its child");
}

/* An unpinned edge may be stale, and so may any edge of a dead node. */
static void
check_edges(Check *check, SlotId id, const GraphNode *node)
{
    const Layout *layout = &check->index->layout;

    for (int i = 0; i < node->degree; i++)
    {
        const Edge *edge = node_edge(layout, node, i);

        check_link(check, id, edge->target);
        if (edges_find(layout, node, edge->target) != i)
            slot_damaged(check, id, "has two edges to one node");
        if (edge->flags & ~EDGE_PINNED)
            slot_damaged(check, id, "has an edge with unknown flags");
        if ((edge->flags & EDGE_PINNED) && !node_is_dead(node))
            check_child(check, id, node, edge->target);
    }
}

/* VACUUM kills a tower from the ground up, and frees none of it until all of it is dead. */
static void
check_tower(Check *check, SlotId id, const GraphNode *node)
{
    const Layout *layout = &check->index->layout;
    PGAlignedBlock copy;

    if (node->level > 0)
    {
        const GraphNode *below = follow(check, id, node->down, node->graph, node->level - 1, &copy);

        if (below == NULL || below->up != id || !input_same_value(layout, node, below))
            slot_damaged(check, id, "is a node that is missing from the level below");
        if (node->level > level_for_hash(layout, node->hash))
            slot_damaged(check, id, "is on a higher level than its value allows");
    }
    if (node->up != NO_SLOT)
    {
        const GraphNode *above = follow(check, id, node->up, node->graph, node->level + 1, &copy);

        if (above == NULL || above->down != id || node_is_dead(above))
            slot_damaged(check, id, "has an upward link that does not lead to its own copy");
    }
}

/* Returns whether the node is the top of a tree: its graph's root, or an orphan. */
static bool
check_parent(Check *check, SlotId id, const GraphNode *node)
{
    const Layout *layout = &check->index->layout;
    PGAlignedBlock copy;
    const GraphNode *parent = follow(check, id, node->parent, node->graph, 0, &copy);
    int position = parent == NULL ? -1 : edges_find(layout, parent, id);
    Graph graph;

    if (node->parent != id &&
        (position < 0 || !(node_edge(layout, parent, position)->flags & EDGE_PINNED)))
        slot_damaged(check, id, "has no pinned edge from its parent");
    if (node->parent != id && !node_is_dead(parent))
        return false;
    if (!directory_find(check->index, node->graph, &graph))
        slot_damaged(check, id, "belongs to no graph");
    if (node->parent == id && graph.cell.root != id)
        slot_damaged(check, id, "has no parent but is not its graph's root");
    return true;
}

void
check_node(SlotId id, const GraphNode *node, void *context)
{
    Check *check = context;

    if (node == NULL)
        return;
    if (node->flags & ~(NODE_DEAD | NODE_SHARABLE))
        slot_damaged(check, id, "has unknown flags");
    if (node_is_dead(node) && !check->meta.repair_wanted)
        slot_damaged(check, id, "is dead, but no VACUUM is pending");
    check_node_rows(check, id, node);
    check_edges(check, id, node);

    /* Only the members that an exact scan needs must be listed. */
    if (node->level == 0 && check->index->key_columns > 0)
        ledger_add(check->members, id, SIDE_EXISTS,
                   (Facts){.graph = node->graph,
                           .unfinished = node_is_dead(node) || !(node->flags & NODE_SHARABLE)});
    if (node_is_dead(node))
        return;
    check_tower(check, id, node);
    if (node->level > 0)
        return;
    check->ground_nodes++;
    if (check_parent(check, id, node))
        check->tree_nodes += walk_tree(check->index, id, (int64) check->blocks * MAX_PAGE_SLOTS);
}

void
check_graph_starts(Check *check, SlotId id, const GraphCell *graph)
{
    PGAlignedBlock copy;

    if (graph->root != NO_SLOT)
    {
        const GraphNode *root = follow(check, id, graph->root, graph->key, 0, &copy);

        if (root == NULL || root->parent != graph->root)
            slot_damaged(check, id, "is a graph whose root is not a root");
    }
    if ((graph->entry == NO_SLOT) != (graph->entry_level == 0) ||
        (graph->entry != NO_SLOT &&
         follow(check, id, graph->entry, graph->key, graph->entry_level, &copy) == NULL))
        slot_damaged(check, id, "is a graph whose entry point is not on the level that it names");
}

/* Every node has been seen to have a parent, so those outside the trees hang from a loop. */
void
check_trees(Check *check)
{
    if (check->tree_nodes != check->ground_nodes)
        index_damaged(check->index, "%lld nodes cannot be reached from a root",
                      (long long) (check->ground_nodes - check->tree_nodes));
}
