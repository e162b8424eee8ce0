/* The pool and the search, on a graph in memory, against brute force. */
#include "graph/search.h"

#include "graph/estimate.h"
#include "nodes.h"

#define NODES 400
#define DIMENSIONS 12
#define QUERIES 20
#define K 10

/* Indexed by SlotId, so the first is unused. */
static GraphNode *nodes[NODES + 1];
static int visits[NODES + 1];

/* Like a memory context, it frees everything at once. */
static _Alignas(64) char arena[1 << 22];
static size_t arena_used;

static void *
allocate(void *context, size_t size)
{
    void *memory = arena + arena_used;

    arena_used += (size + 63) & ~(size_t) 63;
    REQUIRE(arena_used <= sizeof(arena), "%zu", size);
    return memset(memory, 0xA5, size);
}

static void
keep(void *memory)
{
}

static Allocator
fresh_allocator(void)
{
    arena_used = 0;
    return (Allocator){.allocate = allocate, .free = keep};
}

/* Each id is offered many times, and must leave once, at its least distance. */
static void
check_pool(void)
{
    Allocator allocator = fresh_allocator();
    float least[NODES + 1];
    float last = -INFINITY;
    Visits taken;
    Pool pool;

    pool_init(&pool, MAX_DEGREE, 1, &allocator);
    visits_init(&taken, &allocator, 0);
    for (int id = 0; id <= NODES; id++)
        least[id] = INFINITY;
    for (int count = 0; count <= MAX_DEGREE; count += 4)
    {
        SlotId ids[MAX_DEGREE];
        float distances[MAX_DEGREE];

        for (int i = 0; i < count; i++)
        {
            ids[i] = 1 + draw_bits() % NODES;
            distances[i] = (float) ((int) (draw_bits() % 2000) - 300);
            least[ids[i]] = fminf(least[ids[i]], distances[i]);
        }
        pool_add(&pool, &allocator, ids, distances, count);
    }
    for (SlotId id; (id = pool_best(&pool, &taken)) != NO_SLOT;)
    {
        REQUIRE(least[id] >= last, "%g after %g", least[id], last);
        visits_add(&taken, &allocator, id, 0);
        last = least[id];
    }
    REQUIRE(taken.count == NODES, "%u", taken.count);
}

/* A pool at its memory limit keeps the nearest candidates, in order. */
static void
check_full_pool(void)
{
    enum
    {
        DEGREE = 32,
        OFFERED = 64000,
        KEPT = 500,
        LIMIT = 32768
    };
    Allocator allocator = fresh_allocator();
    Visits taken;
    Pool pool;

    pool_init(&pool, DEGREE, 1, &allocator);
    pool.memory_limit = LIMIT;
    for (int first = 0; first < OFFERED; first += DEGREE)
    {
        SlotId ids[DEGREE];
        float distances[DEGREE];

        for (int i = 0; i < DEGREE; i++)
        {
            ids[i] = 1 + (SlotId) (first + i) * 7919 % OFFERED;
            distances[i] = (float) ids[i];
        }
        pool_add(&pool, &allocator, ids, distances, DEGREE);
    }
    REQUIRE(allocator.used < LIMIT + 4096, "%zu", allocator.used);
    visits_init(&taken, &allocator, 0);
    for (SlotId id = 1; id <= KEPT; id++)
    {
        REQUIRE(pool_best(&pool, &taken) == id, "%u is missing", id);
        visits_add(&taken, &allocator, id, 0);
    }
}

static const GraphNode *
read_node(NodeSource *source, SlotId id)
{
    return nodes[id]->kind == SLOT_NODE ? nodes[id] : NULL;
}

static void
release(NodeSource *source)
{
}

static void
locate(NodeSource *source, const SlotId *ids, int count)
{
}

static void
prefetch(NodeSource *source, SlotId id, int bytes)
{
}

static NodeSource source = {
    .read = read_node, .release = release, .locate = locate, .prefetch = prefetch};

static void
draw_probe(Probe *probe, bool is_query)
{
    float vector[DIMENSIONS];

    for (int i = 0; i < DIMENSIONS; i++)
        vector[i] = draw_normal();
    set_probe(probe, vector, is_query);
}

/* Edges lead to the nearest nodes, and to the next in a ring so that all can be reached. */
static void
link_node(Probe *probe, SlotId id)
{
    const Layout *layout = probe->layout;
    GraphNode *node = nodes[id];
    float lengths[NODES + 1];

    probe_set_node(probe, node);
    for (SlotId other = 1; other <= NODES; other++)
        lengths[other] = other == id ? INFINITY : probe_distance(probe, nodes[other]);
    for (SlotId next = id % NODES + 1; node->degree < layout->max_degree;)
    {
        edge_make(probe, nodes[next], next, lengths[next], node_edge(layout, node, node->degree++));
        lengths[next] = INFINITY;
        for (SlotId other = 1; other <= NODES; other++)
            next = lengths[other] < lengths[next] ? other : next;
    }
}

static float
note_visit(Search *search, SlotId id, const GraphNode *node, float distance)
{
    visits[id]++;
    return distance;
}

static void
search_from_first(Search *search, Probe *probe, int width)
{
    memset(visits, 0, sizeof(visits));
    draw_probe(probe, true);
    search_init(search, &source, fresh_allocator(), probe, width);
    search_begin(search, 0, 0, width);
    search->visitor = note_visit;
    search_seed(search, 1);
    search_run(search);
}

static int
count_nearest_visited(const Probe *probe)
{
    float distances[NODES + 1];
    int found = 0;

    for (SlotId id = 1; id <= NODES; id++)
        distances[id] = probe_distance(probe, nodes[id]);
    for (SlotId id = 1; id <= NODES; id++)
    {
        int nearer = 0;

        for (SlotId other = 1; other <= NODES && nearer < K; other++)
            nearer += distances[other] < distances[id];
        found += nearer < K && visits[id] > 0;
    }
    return found;
}

static void
check_recall_and_resuming(Probe *probe)
{
    int found = 0;
    int64_t hops = 0;
    Search search;

    for (int query = 0; query < QUERIES; query++)
    {
        search_from_first(&search, probe, 3 * K);
        found += count_nearest_visited(probe);
        hops += search.hops;
    }
    REQUIRE(found >= 0.95 * K * QUERIES && hops < QUERIES * NODES / 3,
            "%d found in %d hops, metric %d", found, (int) hops, probe->layout->metric);
    search_widen(&search, NODES + 1);
    search_run(&search);
    for (SlotId id = 1; id <= NODES; id++)
        REQUIRE(visits[id] == 1, "node %u seen %d times", id, visits[id]);
}

/* Slots that were freed or reused are passed over, and dead nodes lead on but are not seen. */
static void
check_stale_links(Probe *probe)
{
    int seen = 0;
    Search search;

    nodes[1]->flags = NODE_DEAD;
    nodes[2]->kind = SLOT_FREE;
    nodes[3]->level = 1;
    nodes[4]->graph = 7;
    search_from_first(&search, probe, NODES + 1);
    for (SlotId id = 1; id <= NODES; id++)
    {
        REQUIRE(id > 4 || visits[id] == 0, "node %u", id);
        seen += visits[id];
    }
    REQUIRE(seen > 0.9 * NODES && search.nearest > 4, "%d", seen);
}

static void
check_graph(Metric metric, bool compact)
{
    Layout layout = choose(
        (LayoutRequest){.metric = metric, .dimensions = DIMENSIONS, .m = 8, .compact = compact});
    Probe *probe = new_probe(&layout);

    for (SlotId id = 1; id <= NODES; id++)
    {
        draw_probe(probe, false);
        encode_node(probe, nodes[id] = new_node(&layout));
    }
    for (SlotId id = 1; id <= NODES; id++)
        link_node(probe, id);
    check_recall_and_resuming(probe);
    check_stale_links(probe);
    for (SlotId id = 1; id <= NODES; id++)
        free(nodes[id]);
    free(probe);
}

/* The share of a ball that lies within a radius is that radius to the power of the dimensions. */
static void
check_local_dimensions(int dimensions)
{
    int64_t items[200];
    Search search = {.window = {.items = items, .count = 200}};

    for (int i = 0; i < 200; i++)
        items[i] = ~(int64_t) ordered_bits(7 * powf(1 - i / 200.0F, 2.0F / dimensions));

    float found = search_local_dimensions(&search);

    REQUIRE(fabsf(found / dimensions - 1) < 0.05, "%g for %d", found, dimensions);
}

static void
check_all(void)
{
    check_local_dimensions(3);
    check_local_dimensions(40);
    check_pool();
    check_full_pool();
    for (Metric metric = METRIC_L2; metric <= METRIC_L1; metric++)
    {
        check_graph(metric, false);
        check_graph(metric, true);
    }
}

int
main(void)
{
    return on_every_path(check_all);
}
