#include "graph/search.h"

#include <math.h>

#include "graph/estimate.h"

/* The window on the way down. */
#define DESCENT_WIDTH 1

/* Without sketches, so many codes load while one is measured. */
#define CODES_AHEAD 2

/* About how many nodes a search expands beyond its width. */
#define EXTRA_HOPS 24

static bool
has_sketches(const Search *search)
{
    return search->probe->layout->sketch_bytes > 0;
}

void
search_init(Search *search, NodeSource *source, Allocator allocator, const Probe *probe, int width)
{
    int hops = (width < 256 ? width : 256) + EXTRA_HOPS;

    *search = (Search){.source = source, .allocator = allocator, .probe = probe};
    pool_init(&search->pool, probe->layout->max_degree, hops, &search->allocator);
    visits_init(&search->expanded, &search->allocator, 2 * hops);
    visits_init(&search->measured, &search->allocator, has_sketches(search) ? 0 : 8 * hops);
}

void
search_begin(Search *search, uint64_t graph, int level, int width)
{
    search->visitor = NULL;
    search->stopped = false;
    search->taken_count = 0;
    search->graph = graph;
    search->level = level;
    search->width = width;
    search->window.count = 0;
    search->outside.count = 0;
    search->nearest = NO_SLOT;
    search->nearest_down = NO_SLOT;
    search->nearest_is_live = false;
    pool_clear(&search->pool);
    if (search->expanded.count > 0)
        visits_clear(&search->expanded);
    if (search->measured.count > 0)
        visits_clear(&search->measured);
}

void
search_seed(Search *search, SlotId id)
{
    const float first = -INFINITY;

    pool_add(&search->pool, &search->allocator, &id, &first, 1);
}

void
search_skip(Search *search, SlotId id)
{
    if (!visits_has(&search->expanded, id))
        visits_add(&search->expanded, &search->allocator, id, NAN);
}

const GraphNode *
search_read(const Search *search, SlotId id)
{
    const GraphNode *node = search->source->read(search->source, id);

    if (node == NULL || node->level != search->level ||
        (node->graph != search->graph && !search->any_graph))
        return NULL;
    return node;
}

/*
 * Takes a few of the best candidates at once, so that their pages are located side by side.  The
 * first steps go alone, since each is likely to find something better than all the others.
 */
static void
take_candidates(Search *search)
{
    NodeSource *source = search->source;
    int wanted = 1 + search->window.count / 2;

    while (search->taken_count < wanted && search->taken_count < SEARCH_BATCH)
    {
        SlotId id = pool_best(&search->pool, &search->expanded);

        if (id == NO_SLOT || !search_admits(search, pool_best_key(&search->pool)))
            break;
        search_skip(search, id);
        search->taken[search->taken_count++] = id;
    }
    if (search->taken_count == 0)
        return;
    source->locate(source, search->taken, search->taken_count);
    source->prefetch(source, search->taken[0], search->probe->layout->slot_size);
}

static void
enter_window(Search *search, float distance)
{
    int64_t key = ordered_bits(distance);

    if (search->window.count < search->width)
    {
        heap_push(&search->window, &search->allocator, ~key);
        return;
    }

    int64_t farthest = ~search->window.items[0];

    if (key < farthest)
        heap_replace_top(&search->window, ~key);
    heap_push(&search->outside, &search->allocator, key < farthest ? farthest : key);
}

static void
note_node(Search *search, SlotId id, const GraphNode *node, float distance)
{
    bool live = !node_is_dead(node);

    if (search->nearest == NO_SLOT || live > search->nearest_is_live ||
        (live == search->nearest_is_live && distance < search->nearest_distance))
    {
        search->nearest = id;
        search->nearest_down = node->down;
        search->nearest_distance = distance;
        search->nearest_is_live = live;
    }
    if (live)
        enter_window(search,
                     search->visitor ? search->visitor(search, id, node, distance) : distance);
}

/* Reads the neighbours not yet measured, leaving them and their distances in the arrays. */
static int
measure_neighbours(Search *search, SlotId *ids, int degree, float *distances)
{
    int code_end = search->probe->layout->edges_offset;
    int fresh = 0;
    int count = 0;

    for (int i = 0; i < degree; i++)
    {
        ids[fresh] = ids[i];
        fresh += !visits_has(&search->measured, ids[i]);
    }
    search->source->locate(search->source, ids, fresh);
    for (int i = 0, requested = 0; i < fresh; i++)
    {
        for (; requested < fresh && requested <= i + CODES_AHEAD; requested++)
            search->source->prefetch(search->source, ids[requested], code_end);

        const GraphNode *node = search_read(search, ids[i]);

        if (node == NULL || visits_has(&search->measured, ids[i]))
            continue;
        distances[count] = probe_distance(search->probe, node);
        visits_add(&search->measured, &search->allocator, ids[i], distances[count]);
        ids[count++] = ids[i];
    }
    return count;
}

static float
expand(Search *search, SlotId id, const GraphNode *node)
{
    const Layout *layout = search->probe->layout;
    SlotId ids[MAX_DEGREE];
    float distances[MAX_DEGREE];
    float distance = probe_distance(search->probe, node);
    int count = node->degree;

    note_node(search, id, node, distance);
    for (int i = 0; i < count; i++)
        ids[i] = node_edge(layout, node, i)->target;
    if (has_sketches(search))
        estimate_neighbours(search->probe, node, distance, distances);
    else
        count = measure_neighbours(search, ids, count, distances);
    pool_add(&search->pool, &search->allocator, ids, distances, count);
    return distance;
}

bool
search_step(Search *search)
{
    if (search->stopped)
        return false;
    if (search->taken_count == 0)
        take_candidates(search);
    if (search->taken_count == 0)
        return false;

    SlotId id = search->taken[0];

    search->taken_count--;
    memmove(search->taken, search->taken + 1, sizeof(search->taken) - sizeof(SlotId));
    if (search->taken_count > 0)
        search->source->prefetch(search->source, search->taken[0],
                                 search->probe->layout->slot_size);

    const GraphNode *node = search_read(search, id);

    if (node != NULL)
        visits_place(&search->expanded, id)->distance = expand(search, id, node);
    search->source->release(search->source);
    search->hops++;
    return true;
}

void
search_run(Search *search)
{
    while (search_step(search))
        ;
}

void
search_widen(Search *search, int width)
{
    search->width = width;
    while (search->window.count < width && search->outside.count > 0)
        heap_push(&search->window, &search->allocator, ~heap_pop(&search->outside));
}

/* Within a ball of d dimensions, a point's mean squared distance is d / (d + 2) of the largest. */
float
search_local_dimensions(const Search *search)
{
    const Heap *window = &search->window;
    float farthest = window->count > 0 ? float_of_ordered((int32_t) ~window->items[0]) : 0;
    float sum = 0;
    float shortfall = 0;

    for (int i = 1; i < window->count; i++)
    {
        float distance = float_of_ordered((int32_t) ~window->items[i]);

        sum += distance;
        shortfall += farthest - distance;
    }
    return shortfall > 0 ? 2 * sum / shortfall : INFINITY;
}

SlotId
search_descend(Search *search, uint64_t graph, SlotId entry, int from_level, int to_level)
{
    for (int level = from_level; level > to_level && entry != NO_SLOT; level--)
    {
        search_begin(search, graph, level, DESCENT_WIDTH);
        search_seed(search, entry);
        search_run(search);
        entry = search->nearest_down;
    }
    return entry;
}

float
search_known_distance(const Search *search, SlotId id, float unknown)
{
    const Visit *visit = visits_place(&search->expanded, id);

    if (visit->id == NO_SLOT)
        visit = visits_place(&search->measured, id);
    return visit->id == NO_SLOT || isnan(visit->distance) ? unknown : visit->distance;
}
