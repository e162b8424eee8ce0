#include "postgres.h"

#include <math.h>

#include "am/input.h"
#include "am/linker.h"
#include "am/options.h"
#include "graph/estimate.h"
#include "kernels/rotation.h"

int
linker_width(const HnswIndex *index)
{
    return Max(options_of(index->relation).ef_construction, index->layout.max_degree);
}

void
linker_init(Linker *linker, const HnswIndex *index, const GraphNode *node, const Probe *probe)
{
    *linker = (Linker){
        .index = index,
        .node = node,
        .probe = probe,
        .other = input_new_probe(index, NULL),
        .capacity = 2 * linker_width(index),
    };
    linker->candidates = palloc(linker->capacity * sizeof(Candidate));
    reader_init(&linker->reader, index);
    reader_start_search(&linker->reader, &linker->search, probe, linker_width(index));
}

static Candidate *
add_candidate(Linker *linker, SlotId id, const GraphNode *node, float distance)
{
    int size = linker->index->layout.edges_offset;

    if (linker->count == linker->capacity)
    {
        linker->capacity *= 2;
        linker->candidates = repalloc(linker->candidates, linker->capacity * sizeof(Candidate));
    }
    linker->candidates[linker->count] =
        (Candidate){.item = memcpy(palloc(size), node, size), .id = id, .length = distance};
    return &linker->candidates[linker->count++];
}

static float
visit(Search *search, SlotId id, const GraphNode *node, float distance)
{
    Linker *linker = search->owner;

    if (linker->wants_twin && (node->flags & NODE_SHARABLE) &&
        input_same_value(&linker->index->layout, node, linker->node))
    {
        linker->twin = id;
        search->stopped = true;
    }
    else if (search_admits(search, ordered_bits(distance)))
        add_candidate(linker, id, node, distance);
    return distance;
}

void
linker_begin(Linker *linker, int level, int width)
{
    while (linker->count > 0)
        pfree((void *) linker->candidates[--linker->count].item);
    linker->twin = NO_SLOT;
    search_begin(&linker->search, linker->node->graph, level, width);
    linker->search.visitor = visit;
    linker->search.owner = linker;
}

void
linker_search(Linker *linker, SlotId start)
{
    Search *search = &linker->search;
    int64 last_hop = search->hops + search->width * 3 / 2;

    /* Where all distances are alike, estimates would keep the search going for little gain. */
    search_seed(search, start);
    while ((search->hops < last_hop || search->window.count < search->width) && search_step(search))
        ;
}

/* The node stays locked until the reader is released. */
static const GraphNode *
read_live(Linker *linker, SlotId id)
{
    const GraphNode *node = search_read(&linker->search, id);

    return node == NULL || node_is_dead(node) ? NULL : node;
}

Candidate *
linker_consider(Linker *linker, SlotId id)
{
    if (visits_has(&linker->search.expanded, id))
        return NULL;

    const GraphNode *node = read_live(linker, id);
    Candidate *candidate = NULL;

    if (node != NULL)
    {
        candidate = add_candidate(linker, id, node, probe_distance(linker->probe, node));
        search_skip(&linker->search, id);
    }
    reader_release(&linker->reader);
    return candidate;
}

static void
candidate_distances(void *context, const Candidate *from, const Candidate *others, int count,
                    float *distances)
{
    Probe *probe = context;

    probe_set_node(probe, from->item);
    for (int i = 0; i < count; i++)
        distances[i] = probe_distance(probe, others[i].item);
}

int
linker_choose(Linker *linker)
{
    return edges_choose(linker->candidates, linker->count, linker->index->layout.max_degree,
                        candidate_distances, linker->other);
}

void
linker_make_edge(const Linker *linker, const Candidate *candidate, Edge *edge)
{
    edge_make(linker->probe, candidate->item, candidate->id, candidate->length, edge);
    edge->score = candidate->score;
}

GraphNode *
linker_edit(const Linker *linker, Change *change, SlotId id)
{
    GraphNode *node = change_edit_node(change, id);

    if (node == NULL || node_is_dead(node) || node->level != linker->search.level ||
        node->graph != linker->search.graph)
        return NULL;
    return node;
}

/* No other page may be read here, so what the search did not measure comes from the sketches. */
static void
neighbour_distances(const Linker *linker, const GraphNode *from, float length, float *distances)
{
    const Layout *layout = &linker->index->layout;

    if (layout->sketch_bytes > 0)
        estimate_neighbours(linker->probe, from, length, distances);
    for (int i = 0; i < from->degree; i++)
        distances[i] = search_known_distance(&linker->search, node_edge(layout, from, i)->target,
                                             layout->sketch_bytes > 0 ? distances[i] : INFINITY);
}

void
linker_offer(const Linker *linker, GraphNode *from, SlotId id, uint8 flags)
{
    const Layout *layout = &linker->index->layout;
    float length = probe_distance(linker->probe, from);
    float distances[MAX_DEGREE];
    PGAlignedBlock back;
    Edge *edge = (Edge *) back.data;

    edge_make_back(from, linker->probe, id, length, edge);
    edge->flags = flags;

    /* The edge may be there already, or be left from the slot's last node. */
    int present = edges_find(layout, from, id);

    if (present >= 0)
    {
        edge->flags |= node_edge(layout, from, present)->flags;
        edge->score = node_edge(layout, from, present)->score;
        memcpy(node_edge(layout, from, present), edge, layout->edge_size);
        return;
    }
    neighbour_distances(linker, from, length, distances);
    edges_offer(layout, from, edge, distances);
}

/* Several to a change, since a record's header is nearly as long as an edge. */
void
linker_link_back(const Linker *linker, const SlotId *neighbours, int count, SlotId id)
{
    for (int first = 0; first < count; first += MAX_GENERIC_XLOG_PAGES)
    {
        int batch = Min(count - first, MAX_GENERIC_XLOG_PAGES);
        Change change;

        change_begin(&change, linker->index, neighbours + first, batch);
        for (int i = first; i < first + batch; i++)
        {
            GraphNode *neighbour = linker_edit(linker, &change, neighbours[i]);

            if (neighbour != NULL && neighbours[i] != id)
                linker_offer(linker, neighbour, id, 0);
        }
        change_commit(&change);
    }
}

typedef enum ParentState
{
    PARENT_GONE,
    PARENT_FULL,
    PARENT_HAS_ROOM,
} ParentState;

/* For a full node, also picks a child by `draw`, so that descents spread over the tree. */
static ParentState
inspect_parent(Linker *linker, SlotId id, uint64 draw, SlotId *child)
{
    const Layout *layout = &linker->index->layout;
    const GraphNode *node = read_live(linker, id);
    ParentState state = node == NULL                  ? PARENT_GONE
                        : edges_can_pin(layout, node) ? PARENT_HAS_ROOM
                                                      : PARENT_FULL;

    for (int i = 0; state == PARENT_FULL && i < node->degree; i++)
    {
        const Edge *edge = node_edge(layout, node, (int) ((draw + i) % node->degree));

        if (edge->flags & EDGE_PINNED)
            *child = edge->target;
    }
    reader_release(&linker->reader);
    return state;
}

/* VACUUM finds a dead node's children from the node itself, so the pin on it can go. */
static void
unpin_dead_child(Linker *linker, SlotId id, SlotId child)
{
    const Layout *layout = &linker->index->layout;
    Change change;

    CHANGE_BEGIN(&change, linker->index, id, child);

    GraphNode *node = linker_edit(linker, &change, id);
    bool is_stale = node != NULL && linker_edit(linker, &change, child) == NULL;

    /* A damaged node may have several such edges, and the caller tries again until none is left. */
    for (int i = 0; is_stale && i < node->degree; i++)
        if (node_edge(layout, node, i)->target == child)
            node_edge(layout, node, i)->flags &= ~EDGE_PINNED;
    change_commit(&change);
}

static SlotId
descend_to_room(Linker *linker, SlotId id)
{
    LoopGuard guard = {0};
    SlotId above = NO_SLOT;

    for (uint64 draw = linker->node->hash;; draw = scramble(draw + 1))
    {
        SlotId child = NO_SLOT;
        ParentState state = inspect_parent(linker, id, draw >> 1, &child);

        if (state == PARENT_HAS_ROOM)
            return id;
        if (state == PARENT_GONE)
        {
            if (above != NO_SLOT)
                unpin_dead_child(linker, above, id);
            return above;
        }
        loop_guard_step(linker->index, &guard, id);
        above = id;
        id = child;
    }
}

SlotId
linker_find_parent(Linker *linker, SlotId root, ParentTest accepts, void *context)
{
    SlotId full = NO_SLOT;

    for (int i = 0; i < linker->count; i++)
    {
        SlotId id = linker->candidates[i].id;
        SlotId child;
        ParentState state = inspect_parent(linker, id, 0, &child);

        if (state == PARENT_GONE || (accepts != NULL && !accepts(id, context)))
            continue;
        if (state == PARENT_HAS_ROOM)
            return id;
        full = full == NO_SLOT ? id : full;
    }
    if (full != NO_SLOT && (full = descend_to_room(linker, full)) != NO_SLOT)
        return full;
    return root == NO_SLOT ? NO_SLOT : descend_to_room(linker, root);
}
