/* The choice of edges, on points of a plane around a node at the origin. */
#include "graph/edges.h"

#include "nodes.h"

#define POINTS 300

typedef struct Point
{
    float x;
    float y;
} Point;

static Point points[POINTS];

static float
squared_gap(const Point *a, const Point *b)
{
    return (a->x - b->x) * (a->x - b->x) + (a->y - b->y) * (a->y - b->y);
}

static void
measure(void *context, const Candidate *from, const Candidate *others, int count, float *distances)
{
    for (int i = 0; i < count; i++)
        distances[i] = squared_gap(from->item, others[i].item);
}

static Candidate
candidate_at(int id, Point point, bool pinned)
{
    points[id] = point;
    return (Candidate){.item = &points[id],
                       .id = id,
                       .length = squared_gap(&point, &(Point){0}),
                       .pinned = pinned};
}

static void
check_preferences(void)
{
    Candidate candidates[] = {
        candidate_at(1, (Point){1.1F, 0}, false), /* hidden by 2 */
        candidate_at(2, (Point){1, 0}, false),
        candidate_at(3, (Point){-9, 0}, false), /* far, but alone in its direction */
        candidate_at(4, (Point){2, 2}, false),  /* partly hidden by 2 */
        candidate_at(5, (Point){1.2F, 0}, true),
    };
    const SlotId expected[] = {5, 2, 3, 4};

    REQUIRE(edges_choose(candidates, COUNT(candidates), 4, measure, NULL) == 4, "%s", "count");
    for (int i = 0; i < COUNT(expected); i++)
        REQUIRE(candidates[i].id == expected[i], "%u at %d", candidates[i].id, i);
}

/* The diverse edges are those that no shorter diverse edge is nearer to than the node is. */
static void
check_diversity(int count)
{
    Candidate candidates[POINTS];

    for (int i = 0; i < count; i++)
        candidates[i] = candidate_at(i, (Point){draw_float(), draw_float()}, false);

    int kept = edges_choose(candidates, count, 16, measure, NULL);

    REQUIRE(kept == (count < 16 ? count : 16), "%d of %d", kept, count);
    for (int i = 0; i < count; i++)
    {
        const Candidate *edge = &candidates[i];
        bool hidden = false;

        for (int j = 0; j < kept; j++)
            hidden |= candidates[j].score == 0 && candidates[j].length < edge->length &&
                      squared_gap(candidates[j].item, edge->item) < edge->length;
        REQUIRE(hidden == (edge->score > 0), "%d of %d", i, count);
        REQUIRE(i == 0 || edge[-1].score <= edge->score, "%d of %d", i, count);
    }
}

static bool
offer(const Layout *layout, GraphNode *node, int id, Point point, uint8_t flags)
{
    Edge edge = {
        .target = id, .length = short_float(candidate_at(id, point, false).length), .flags = flags};
    float distances[MAX_DEGREE];

    for (int i = 0; i < node->degree; i++)
        distances[i] = squared_gap(&point, &points[node_edge(layout, node, i)->target]);
    return edges_offer(layout, node, &edge, distances);
}

static void
check_offers(const Layout *layout)
{
    GraphNode *node = new_node(layout);

    offer(layout, node, 1, (Point){1, 0}, 0);
    offer(layout, node, 2, (Point){1.01F, 0}, EDGE_PINNED);
    offer(layout, node, 3, (Point){1.1F, 0}, 0);
    offer(layout, node, 4, (Point){2, 2}, 0);
    REQUIRE(node->degree == 4 && edges_can_pin(layout, node), "%d", node->degree);
    REQUIRE(!offer(layout, node, 5, (Point){1.05F, 0}, 0), "%s", "the most hidden edge came in");
    REQUIRE(offer(layout, node, 6, (Point){-9, 0}, 0), "%s", "a diverse edge stayed out");
    REQUIRE(edges_find(layout, node, 3) < 0 && edges_find(layout, node, 6) >= 0, "%s", "evicted");
    REQUIRE(offer(layout, node, 7, (Point){1.001F, 0}, EDGE_PINNED), "%s", "a pin stayed out");
    REQUIRE(!edges_can_pin(layout, node), "%s", "more than half pinned");
    for (int id = 8; id < POINTS; id++)
        offer(layout, node, id, (Point){draw_float(), draw_float()}, 0);
    edges_remove(layout, node, edges_find(layout, node, 2));
    REQUIRE(node->degree == 3 && edges_find(layout, node, 2) < 0 &&
                edges_find(layout, node, 7) >= 0,
            "%d", node->degree);
    free(node);
}

static void
check_levels(const Layout *layout)
{
    int reached[MAX_LEVEL + 1] = {0};

    for (uint64_t hash = 1; hash <= 200000; hash++)
        for (int level = level_for_hash(layout, hash); level >= 0; level--)
            reached[level]++;
    for (int level = 1; level <= 3; level++)
        REQUIRE(fabs((double) reached[level] * layout->max_degree / reached[level - 1] - 1) < 0.06,
                "level %d", level);
}

int
main(void)
{
    Layout layout = choose((LayoutRequest){.dimensions = 2, .m = 2, .compact = true});

    check_preferences();
    for (int count = 0; count <= POINTS; count += 5)
        check_diversity(count);
    check_offers(&layout);
    check_levels(&layout);
    return EXIT_SUCCESS;
}
