#include "postgres.h"

#include "am/input.h"
#include "build/cache.h"
#include "build/joiner.h"
#include "graph/containers.h"
#include "graph/edges.h"
#include "graph/estimate.h"

#define PREFETCH_AHEAD 3

struct Joiner
{
    Build *build;
    NodeCache cache;
    int list_length;
    Probe *probe; /* the node itself */
    Probe *other;

    /* Under squared L2, each candidate's difference from the node; otherwise NULL. */
    Rounded *differences;

    Shortlist found; /* the candidates' lengths, and their places in `numbers` */
    int pinned;      /* they come first */
    NodeNumber *numbers;
    uint32 *order;
    Candidate *candidates; /* whose ids are node numbers */
};

Joiner *
joiner_new(Build *build, int max_offers, Size cache_memory)
{
    const Layout *layout = &build->index.layout;
    int list_length = build_list_length(build);
    int most = (int) Min((uint32) (list_length + max_offers), build->shared->nodes);
    Joiner *joiner = palloc(sizeof(Joiner));

    Assert(most <= SHORTLIST_MAX_SORTED);
    *joiner = (Joiner){
        .build = build,
        .cache = cache_new(build, cache_memory),
        .list_length = list_length,
        .probe = input_new_probe(&build->index, NULL),
        .other = input_new_probe(&build->index, NULL),
        .found = shortlist_init(palloc(shortlist_size(most)), most),
        .numbers = palloc(most * sizeof(NodeNumber)),
        .order = palloc(most * sizeof(uint32)),
        .candidates = palloc(most * sizeof(Candidate)),
    };
    if (layout->width > 0 && layout->metric != METRIC_L1)
    {
        Size room = matrix_room(layout->code_length);
        int8 *elements = allocate_lines(most * room);

        joiner->differences = palloc(most * sizeof(Rounded));
        for (int i = 0; i < most; i++)
            joiner->differences[i].elements = elements + i * room;
    }
    return joiner;
}

static int
add_unless_pinned(Joiner *joiner, int count, NodeNumber number)
{
    for (int i = 0; i < joiner->pinned; i++)
        if (joiner->numbers[i] == number)
            return count;
    joiner->numbers[count] = number;
    return count + 1;
}

/* The nearest are earlier nodes and the offers come from later ones, so only pins can repeat. */
static int
gather(Joiner *joiner, const NodeNumber *nearest, Shortlist *offers)
{
    int count = 0;

    SIMD_CURRENT(shortlist_kernels)->trim(offers);
    for (int i = 0; i < offers->count; i++)
        if (link_is_pinned(offers->keys[i]))
            joiner->numbers[count++] = offers->ids[i];
    joiner->pinned = count;
    for (int i = 0; i < joiner->list_length && nearest[i] != NO_NODE; i++)
        count = add_unless_pinned(joiner, count, nearest[i]);
    for (int i = 0; i < offers->count; i++)
        count = add_unless_pinned(joiner, count, offers->ids[i]);
    return count;
}

static float
measure(Joiner *joiner, int place)
{
    const GraphNode *node = cache_node(&joiner->cache, joiner->numbers[place]);
    const Probe *probe = joiner->probe;
    int width = probe->layout->code_length;

    if (joiner->differences == NULL)
        return probe_distance(probe, node);
    probe->kernels->combine(probe->coordinates, 1, node_code(node), -node->scale, width,
                            probe->difference);
    SIMD_CURRENT(matrix_kernels)->round(probe->difference, width, &joiner->differences[place]);
    return joiner->differences[place].squared_length;
}

/* Puts them nearly in order of length, which leaves edges_choose little to sort. */
static void
make_candidates(Joiner *joiner, int count)
{
    Shortlist *found = &joiner->found;

    for (int i = 0, requested = 0; i < count; i++)
    {
        for (; requested < Min(count, i + PREFETCH_AHEAD + 1); requested++)
            cache_prefetch(&joiner->cache, joiner->numbers[requested]);
        found->keys[i] = ordered_bits(measure(joiner, i));
        found->ids[i] = i;
    }
    found->count = count;
    SIMD_CURRENT(shortlist_kernels)->sort(found, joiner->order);
    for (int i = 0; i < count; i++)
    {
        uint32 place = joiner->order[i];

        joiner->candidates[i] = (Candidate){
            .item = joiner->differences != NULL ? &joiner->differences[place] : NULL,
            .id = joiner->numbers[place],
            .length = distance_of_key(found->keys[place]),
            .pinned = place < (uint32) joiner->pinned,
        };
    }
}

static void
rounded_distances(void *context, const Candidate *from, const Candidate *others, int count,
                  float *distances)
{
    const Joiner *joiner = context;
    const Rounded *differences[SHORTLIST_MAX_SORTED];

    for (int i = 0; i < count; i++)
        differences[i] = others[i].item;
    SIMD_CURRENT(matrix_kernels)
        ->to_others(from->item, differences, count, joiner->probe->layout->code_length, distances);
}

static void
exact_distances(void *context, const Candidate *from, const Candidate *others, int count,
                float *distances)
{
    Joiner *joiner = context;

    probe_set_node(joiner->other, cache_node(&joiner->cache, from->id));
    for (int i = 0; i < count; i++)
        distances[i] = probe_distance(joiner->other, cache_node(&joiner->cache, others[i].id));
}

void
joiner_make_node(Joiner *joiner, NodeNumber number, const NodeNumber *nearest, Shortlist *offers,
                 GraphNode *slot)
{
    const Layout *layout = &joiner->build->index.layout;
    int count = gather(joiner, nearest, offers);

    memcpy(slot, cache_node(&joiner->cache, number), layout->edges_offset);
    probe_set_node(joiner->probe, slot);
    make_candidates(joiner, count);
    slot->degree = (uint8) edges_choose(
        joiner->candidates, count, layout->max_degree,
        joiner->differences != NULL ? rounded_distances : exact_distances, joiner);
    for (int i = 0; i < slot->degree; i++)
    {
        const Candidate *chosen = &joiner->candidates[i];
        Edge *edge = node_edge(layout, slot, i);

        edge_make(joiner->probe, cache_node(&joiner->cache, chosen->id),
                  build_slot(joiner->build, chosen->id), chosen->length, edge);
        edge->score = chosen->score;
        edge->flags = chosen->pinned ? EDGE_PINNED : 0;
    }
}
