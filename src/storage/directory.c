/*
 * Directory cells are never freed, and a graph only moves down, atomically, so a look-up needs one
 * lock at a time.  A leaf may be freed and reused under a reader; the key then does not match.
 */
#include "postgres.h"

#include "storage/directory.h"
#include "storage/reader.h"
#include "storage/space.h"

/* A 64-bit key has this many digits. */
#define MAX_DEPTH 11

static int
digit(uint64 key, int depth)
{
    for (; depth > 0; depth--)
        key /= DIRECTORY_FANOUT;
    return (int) (key % DIRECTORY_FANOUT);
}

/* Where a key's digits lead. */
typedef struct Leaf
{
    SlotId parent;
    int depth; /* of the parent */
    SlotId id; /* may be NO_SLOT */
    AnyCell cell;
} Leaf;

static void
read_top(const HnswIndex *index, AnyCell *cell)
{
    cell_copy(index, TOP_SLOT, cell);
    if (cell->kind != (index->key_columns > 0 ? SLOT_DIRECTORY : SLOT_GRAPH) ||
        (cell->kind == SLOT_GRAPH && cell->graph.key != 0))
        index_damaged(index, "block %u does not start with the index's top cell", TOP_BLOCK);
}

static void
check_depth(const HnswIndex *index, int depth)
{
    if (depth >= MAX_DEPTH)
        index_damaged(index, "the directory of keys is too deep");
}

static bool
descend(const HnswIndex *index, uint64 key, Leaf *leaf)
{
    leaf->id = TOP_SLOT;
    leaf->depth = -1;
    read_top(index, &leaf->cell);
    while (leaf->cell.kind == SLOT_DIRECTORY)
    {
        check_depth(index, ++leaf->depth);
        leaf->parent = leaf->id;
        leaf->id = leaf->cell.directory.children[digit(key, leaf->depth)];
        if (leaf->id == NO_SLOT)
            return false;
        cell_copy(index, leaf->id, &leaf->cell);
    }
    return leaf->cell.kind == SLOT_GRAPH && leaf->cell.graph.key == key;
}

bool
directory_find(const HnswIndex *index, uint64 key, Graph *graph)
{
    Leaf leaf;

    if (!descend(index, key, &leaf))
        return false;
    *graph = (Graph){leaf.id, leaf.cell.graph};
    return true;
}

/* The draft of the pointer to the leaf, or NULL if it has changed. */
static SlotId *
edit_pointer(Change *change, const Leaf *leaf, uint64 key)
{
    SlotId *pointer =
        &change_edit_cell(change, leaf->parent)->directory.children[digit(key, leaf->depth)];

    return *pointer == leaf->id ? pointer : NULL;
}

/* Puts the key's graph in an empty place, or else moves the graph that is there a level down. */
static void
grow(Change *change, const Leaf *leaf, uint64 key, SlotId fresh)
{
    SlotId *pointer = edit_pointer(change, leaf, key);

    if (pointer == NULL)
        return;

    const AnyCell *other = leaf->id == NO_SLOT ? NULL : change_edit_cell(change, leaf->id);

    if (other != NULL && other->kind != SLOT_GRAPH && other->kind != SLOT_DIRECTORY)
        index_damaged(change->index, "the directory of keys leads to no graph in block %u",
                      slot_block(leaf->id));
    if (other != NULL && (other->kind == SLOT_DIRECTORY || other->graph.key == key))
        return;

    AnyCell *cell = space_take_cell(change, fresh, other == NULL ? SLOT_GRAPH : SLOT_DIRECTORY);

    if (cell == NULL)
        return;
    if (other == NULL)
        cell->graph.key = key;
    else
        cell->directory.children[digit(other->graph.key, leaf->depth + 1)] = leaf->id;
    *pointer = fresh;
}

/* A stale pointer can lead into another branch, which a second descent does not repeat. */
static bool
descent_repeats(const HnswIndex *index, uint64 key, const Leaf *leaf)
{
    Leaf again;

    descend(index, key, &again);
    return again.parent == leaf->parent && again.depth == leaf->depth;
}

void
directory_find_or_add(const HnswIndex *index, uint64 key, Graph *graph)
{
    Leaf leaf;

    while (!descend(index, key, &leaf))
    {
        SlotId fresh = space_find_cell(index);
        Change change;

        if (!descent_repeats(index, key, &leaf))
            continue;
        CHANGE_BEGIN(&change, index, META_SLOT, fresh, leaf.parent, leaf.id);
        grow(&change, &leaf, key, fresh);
        change_commit(&change);
    }
    *graph = (Graph){leaf.id, leaf.cell.graph};
}

typedef struct Walk
{
    const HnswIndex *index;
    GraphVisitor visitor;
    void *context;
    int path[MAX_DEPTH];
} Walk;

static void
walk_cell(Walk *walk, SlotId id, const AnyCell *cell, int depth)
{
    if (cell->kind == SLOT_GRAPH)
    {
        for (int i = 0; i < depth; i++)
            if (digit(cell->graph.key, i) != walk->path[i])
                return;
        walk->visitor(&(Graph){id, cell->graph}, walk->context);
    }
    for (int i = 0; cell->kind == SLOT_DIRECTORY && i < DIRECTORY_FANOUT; i++)
    {
        SlotId child_id = cell->directory.children[i];
        AnyCell child;

        if (child_id == NO_SLOT)
            continue;
        check_depth(walk->index, depth);
        walk->path[depth] = i;
        cell_copy(walk->index, child_id, &child);
        walk_cell(walk, child_id, &child, depth + 1);
    }
}

void
directory_visit(const HnswIndex *index, GraphVisitor visitor, void *context)
{
    Walk walk = {index, visitor, context};
    AnyCell top;

    read_top(index, &top);
    walk_cell(&walk, TOP_SLOT, &top, 0);
}

GraphCell *
directory_edit(Change *change, const Graph *graph)
{
    GraphCell *cell = &change_edit_cell(change, graph->id)->graph;

    return cell->kind == SLOT_GRAPH && cell->key == graph->cell.key ? cell : NULL;
}

bool
graph_is_empty(const GraphCell *cell)
{
    for (int placement = 0; placement < PLACE_GRAPH; placement++)
        if (cell->outside[placement].head != NO_SLOT)
            return false;
    return cell->root == NO_SLOT && cell->members.head == NO_SLOT;
}

void
directory_remove_if_empty(const HnswIndex *index, const Graph *graph)
{
    uint64 key = graph->cell.key;
    Leaf leaf;

    while (index->key_columns > 0 && graph_is_empty(&graph->cell) && descend(index, key, &leaf) &&
           graph_is_empty(&leaf.cell.graph))
    {
        Change change;

        CHANGE_BEGIN(&change, index, META_SLOT, leaf.parent, leaf.id);

        SlotId *pointer = edit_pointer(&change, &leaf, key);

        if (pointer != NULL && graph_is_empty(&change_edit_cell(&change, leaf.id)->graph))
        {
            *pointer = NO_SLOT;
            space_free_cell(&change, leaf.id);
        }
        change_commit(&change);
    }
}
