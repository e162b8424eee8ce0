#include "postgres.h"

#include "am/input.h"
#include "am/linker.h"
#include "am/repair.h"
#include "storage/directory.h"

/* New candidates to look for, for each lost edge. */
#define CANDIDATES_PER_LOSS 2

typedef struct Losses
{
    bool is_lost[MAX_DEGREE];
    int count;
    bool any_diverse;
} Losses;

static void
find_losses(const DeadSet *dead, const GraphNode *node, Losses *losses)
{
    *losses = (Losses){0};
    for (int i = 0; i < node->degree; i++)
    {
        const Edge *edge = node_edge(&dead->index->layout, node, i);

        losses->is_lost[i] = dead_set_has(dead, edge->target);
        losses->count += losses->is_lost[i];
        losses->any_diverse |= losses->is_lost[i] && edge->score == 0;
    }
}

/*
 * The candidates are the remaining neighbours and the best finds of a search that starts from the
 * dead ones.  It stays local unless they too lead only to the dead.
 */
static void
gather_candidates(Linker *linker, SlotId id, const GraphNode *node, const Losses *losses)
{
    const Layout *layout = &linker->index->layout;
    NodeSource *source = &linker->reader.source;
    int missing = layout->max_degree - node->degree;
    SlotId targets[MAX_DEGREE];
    Graph graph;

    linker_begin(linker, node->level, CANDIDATES_PER_LOSS * losses->count + missing);
    search_skip(&linker->search, id);
    for (int i = 0; i < node->degree; i++)
        targets[i] = node_edge(layout, node, i)->target;
    source->locate(source, targets, node->degree);
    for (int i = 0; i < node->degree; i++)
    {
        const Edge *edge = node_edge(layout, node, i);

        if (i + 2 < node->degree)
            source->prefetch(source, targets[i + 2], layout->edges_offset);

        Candidate *candidate = losses->is_lost[i] ? NULL : linker_consider(linker, edge->target);

        if (candidate != NULL)
            candidate->pinned = (edge->flags & EDGE_PINNED) != 0;
        else
            search_seed(&linker->search, edge->target);
    }
    search_run(&linker->search);
    if (linker->count < layout->max_degree / 2 && node->level == 0 &&
        directory_find(linker->index, node->graph, &graph))
        linker_search(linker, graph.cell.root);
}

/* Edges that stay keep their places, which keeps the WAL record small. */
static void
rechoose_edges(const HnswIndex *index, SlotId id, GraphNode *node, Losses *losses)
{
    const Layout *layout = &index->layout;
    Probe *probe = input_new_probe(index, NULL);
    int positions[MAX_DEGREE];
    Linker linker;

    probe_set_node(probe, node);
    linker_init(&linker, index, node, probe);
    gather_candidates(&linker, id, node, losses);

    int chosen = linker_choose(&linker);

    memset(losses->is_lost, true, sizeof(losses->is_lost));
    for (int i = 0; i < chosen; i++)
    {
        positions[i] = edges_find(layout, node, linker.candidates[i].id);
        if (positions[i] < 0)
            continue;
        losses->is_lost[positions[i]] = false;
        node_edge(layout, node, positions[i])->score = linker.candidates[i].score;
    }
    for (int i = 0, place = 0; i < chosen; i++)
    {
        if (positions[i] >= 0)
            continue;
        while (!losses->is_lost[place])
            place++;
        linker_make_edge(&linker, &linker.candidates[i], node_edge(layout, node, place));
        losses->is_lost[place] = false;
        node->degree = (uint8) Max(node->degree, place + 1);

        /* The node has lost edges from the dead as well. */
        if (linker.candidates[i].score == 0)
            linker_link_back(&linker, &linker.candidates[i].id, 1, id);
    }
}

/* Returns false if an insert changed the edges meanwhile. */
static bool
store_edges(const HnswIndex *index, SlotId id, const GraphNode *before, const GraphNode *after)
{
    const Layout *layout = &index->layout;
    Change change;

    CHANGE_BEGIN(&change, index, id);

    GraphNode *draft = change_edit_node(&change, id);
    bool unchanged = draft != NULL && draft->degree == before->degree &&
                     memcmp(node_edge(layout, draft, 0), node_edge(layout, before, 0),
                            (size_t) before->degree * layout->edge_size) == 0;

    if (unchanged)
    {
        draft->degree = after->degree;
        memcpy(node_edge(layout, draft, 0), node_edge(layout, after, 0),
               (size_t) after->degree * layout->edge_size);
    }
    change_commit(&change);
    return unchanged;
}

void
repair_edges(const DeadSet *dead, SlotId id, GraphNode *node)
{
    const HnswIndex *index = dead->index;
    const Layout *layout = &index->layout;
    PGAlignedBlock copy;
    GraphNode *repaired = (GraphNode *) copy.data;
    Losses losses;

    do
    {
        find_losses(dead, node, &losses);
        if (losses.count == 0)
            return;
        memcpy(repaired, node, layout->slot_size);

        /* An occluded edge hid no other, and later inserts will fill its place. */
        if (losses.any_diverse || node->degree - losses.count < layout->max_degree * 3 / 4)
            rechoose_edges(index, id, repaired, &losses);
        for (int i = repaired->degree - 1; i >= 0; i--)
            if (losses.is_lost[i])
                edges_remove(layout, repaired, i);
    } while (!store_edges(index, id, node, repaired) &&
             node_copy(index, id, node, layout->slot_size));
}
