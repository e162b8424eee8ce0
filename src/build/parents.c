/*
 * The tree of pinned edges.  As in an insert, a node's parent is the nearest earlier node with room
 * for a pin.  Ranks fall along the way up, by half at each step on average, so the tree is shallow.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "build/links.h"

/* Indexed by node number, less the root's. */
typedef struct Tree
{
    NodeNumber root;
    uint32 count;
    int max_pins;
    NodeNumber *parents;
    uint8 *pins;
} Tree;

static bool
try_parent(Tree *tree, uint32 child, NodeNumber parent)
{
    if (tree->pins[parent - tree->root] == tree->max_pins)
        return false;
    tree->pins[parent - tree->root]++;
    tree->parents[child] = parent;
    return true;
}

static bool
reaches_root(const Tree *tree, NodeNumber node)
{
    while (node != tree->root && node != NO_NODE)
        node = tree->parents[node - tree->root];
    return node == tree->root;
}

/* For nodes whose nearest were all full.  The root's tree has a leaf, so some node has room. */
static void
adopt_orphans(Tree *tree)
{
    uint32 next = 0;

    for (uint32 child = 1; child < tree->count; child++)
        while (tree->parents[child] == NO_NODE)
        {
            CHECK_FOR_INTERRUPTS();
            if (!reaches_root(tree, tree->root + next) ||
                !try_parent(tree, child, tree->root + next))
                next = (next + 1) % tree->count;
        }
}

static void
grow_tree(Tree *tree, Stream *lists, int list_length)
{
    for (uint32 child = 0; child < tree->count; child++)
    {
        const NodeNumber *list = stream_read(lists);

        tree->parents[child] = child == 0 ? tree->root : NO_NODE;
        for (int i = 0; i < list_length && list[i] != NO_NODE; i++)
            if (try_parent(tree, child, list[i]))
                break;
    }
    adopt_orphans(tree);
}

void
choose_parents(Build *build)
{
    Stream graphs = stream_open(&build->arrays[GROUPS], 0, build->shared->graphs);
    Stream lists = stream_open(&build->arrays[NEAREST], 0, build->shared->ground_nodes);
    LinkWriter *links = links_begin(build);
    int list_length = build_list_length(build);
    const EntryGroup *graph;

    while ((graph = stream_read(&graphs)) != NULL)
    {
        Tree tree = {
            .root = graph->first,
            .count = graph->count,
            .max_pins = build->index.layout.max_degree / 2,
            .parents = palloc_extended(graph->count * sizeof(NodeNumber), MCXT_ALLOC_HUGE),
            .pins = palloc_extended(graph->count, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO),
        };

        grow_tree(&tree, &lists, list_length);
        scratch_write(&build->arrays[PARENTS], tree.root, tree.count, tree.parents);
        for (uint32 child = 1; child < tree.count; child++)
            links_offer(links, tree.parents[child], tree.root + child, PRIORITY_PINNED);
        pfree(tree.parents);
        pfree(tree.pins);
    }
    links_flush(links);
}
