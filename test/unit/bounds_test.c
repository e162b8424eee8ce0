/* A node's bounds hold the operator's own result, which is what makes the order of rows exact. */
#include "kernels/distance.h"
#include "nodes.h"

typedef enum Shape
{
    SHAPE_NORMAL,
    SHAPE_FAR, /* from the origin */
    SHAPE_SPIKE,
    SHAPE_CONSTANT,
    SHAPE_WIDE_RANGE,
    SHAPE_FEW,
    SHAPE_TAIL, /* only where a prefix does not reach */
    SHAPE_COUNT,
} Shape;

/* Both sides of where values become extreme, and of where squares overflow or vanish. */
static const int exponents[] = {0,  0,  0,   0,   9,   -9,  40,  48,  52,
                                55, 62, -40, -48, -52, -66, -75, -130};

static float value[MOST_DIMENSIONS];
static float query[MOST_DIMENSIONS];
static uint64_t code_digest;

static float
draw_element(Shape shape, int position, int dimensions)
{
    switch (shape)
    {
        case SHAPE_FAR:
            return 1 + 1e-5F * draw_float();
        case SHAPE_SPIKE:
            return position == dimensions / 2 ? 1 : 1e-6F * draw_float();
        case SHAPE_CONSTANT:
            return 0.7F;
        case SHAPE_WIDE_RANGE:
            return ldexpf(draw_float(), -(position % 40));
        case SHAPE_FEW:
            return draw_bits() % 16 == 0 ? draw_float() : 0;
        case SHAPE_TAIL:
            return position >= dimensions * 7 / 8 ? draw_float() : 0;
        default:
            return draw_normal();
    }
}

static void
draw_vector(float *vector, int dimensions, Shape shape, int exponent)
{
    for (int i = 0; i < dimensions; i++)
        vector[i] = ldexpf(draw_element(shape, i, dimensions), exponent);
}

/* Unrelated, alike, equal, a few bits apart, or opposite. */
static void
draw_pair(int dimensions, int kind)
{
    Shape shape = draw_bits() % SHAPE_COUNT;
    Shape other = draw_bits() % SHAPE_COUNT;
    int exponent = exponents[draw_bits() % COUNT(exponents)];

    draw_vector(value, dimensions, shape, exponent);
    if (kind == 0)
        draw_vector(query, dimensions, other, exponents[draw_bits() % COUNT(exponents)]);
    else if (kind == 1)
        draw_vector(query, dimensions, shape, exponent);
    for (int i = 0; kind > 1 && i < dimensions; i++)
        query[i] = value[i] * (kind == 2 ? 1 : kind == 3 ? 1 + 3e-7F * draw_float() : -3);
}

static double
operator_result(const Layout *layout)
{
    static Nonzeros a;
    static Nonzeros b;

    if (layout->encoding != ENCODING_SPARSE)
        return distance_floats(layout->metric, value, query, layout->dimensions);
    find_nonzeros(value, layout->dimensions, &a);
    find_nonzeros(query, layout->dimensions, &b);
    return distance_sparse(layout->metric, (SparseElements){a.count, a.indices, a.values},
                           (SparseElements){b.count, b.indices, b.values});
}

/* Returns false, with nothing checked, if either vector has no place in the graph. */
static bool
check_pair(Probe *probe, GraphNode *node, Bounds *bounds)
{
    const Layout *layout = probe->layout;

    if (set_probe(probe, value, false) != PLACE_GRAPH)
        return false;
    encode_node(probe, node);
    code_digest = digest_bytes(code_digest, node, layout->edges_offset);
    REQUIRE(isfinite(node->scale) && node->error >= 0 && node->squared_norm >= 0, "%d",
            layout->dimensions);
    if (set_probe(probe, query, true) != PLACE_GRAPH)
        return false;

    double result = operator_result(layout);

    *bounds = probe_bounds(probe, node, probe_distance(probe, node));
    REQUIRE(bounds->low <= result && result <= bounds->high && !isnan(bounds->reach),
            "%.9g outside %.9g to %.9g: metric %d, encoding %d, precision %d, %d dimensions, from "
            "%g and %g",
            result, bounds->low, bounds->high, layout->metric, layout->encoding, layout->precision,
            layout->dimensions, value[0], query[0]);
    return true;
}

/* Bounds that always overlap would be right, and send every row to the heap. */
static void
check_width(Probe *probe, GraphNode *node)
{
    const Layout *layout = probe->layout;
    double size = layout->metric == METRIC_COSINE ? 1
                  : layout->metric == METRIC_L2   ? sqrt(layout->dimensions)
                                                  : layout->dimensions;
    Bounds bounds;

    draw_vector(value, layout->dimensions, SHAPE_NORMAL, 0);
    draw_vector(query, layout->dimensions, SHAPE_NORMAL, 0);
    REQUIRE(check_pair(probe, node, &bounds), "%d dimensions", layout->dimensions);
    if (layout->code_length == layout->width)
        REQUIRE(bounds.high - bounds.low <
                    size * (layout->precision == PRECISION_INT8 ? 0.06 : 2e-3),
                "metric %d, %d dimensions", layout->metric, layout->dimensions);
}

static void
check_layout(LayoutRequest request)
{
    Layout layout = choose(request);
    Probe *probe = new_probe(&layout);
    GraphNode *node = new_node(&layout);
    Bounds bounds;

    for (int round = 0; round < 20 + 6000 / (request.dimensions + 3); round++)
    {
        draw_pair(request.dimensions, round % 5);
        check_pair(probe, node, &bounds);
    }
    check_width(probe, node);
    free(node);
    free(probe);
}

static void
check_bits(Metric metric, int bytes)
{
    Layout layout = choose((LayoutRequest){.metric = metric, .dimensions = 8 * bytes, .m = 16});
    Probe *probe = new_probe(&layout);
    GraphNode *node = new_node(&layout);
    uint8_t *a = (uint8_t *) value;
    uint8_t *b = (uint8_t *) query;

    for (int round = 0; round < 16; round++)
    {
        for (int i = 0; i < bytes; i++)
        {
            a[i] = round & 1 ? (uint8_t) draw_bits() : 0;
            b[i] = round & 2 ? (uint8_t) draw_bits() : a[i];
        }
        probe_set_bits(probe, a);
        encode_node(probe, node);
        probe_set_bits(probe, b);

        Bounds bounds = probe_bounds(probe, node, probe_distance(probe, node));
        double result = distance_bits(metric, a, b, bytes);

        REQUIRE(bounds.low <= result && result <= bounds.high, "metric %d, %d bytes", metric,
                bytes);
    }
    free(node);
    free(probe);
}

static void
check_all(void)
{
    static const int sizes[] = {1, 2, 3, 17, 128, 129, 768, 2000, 4096, MOST_DIMENSIONS};
    static uint64_t portable_digest;

    code_digest = 0;
    for (int i = 0; i < COUNT(sizes); i++)
    {
        for (Metric metric = METRIC_L2; metric <= METRIC_L1; metric++)
            for (int form = 0; form < 3; form++)
                check_layout((LayoutRequest){.metric = metric,
                                             .dimensions = sizes[i],
                                             .m = 16,
                                             .compact = form == 1,
                                             .is_sparse = form == 2});
        check_bits(METRIC_HAMMING, sizes[i]);
        check_bits(METRIC_JACCARD, sizes[i]);
    }

    /* Equal values share a node, and hnsw_check passes, whichever CPU wrote the index. */
    if (simd_path == SIMD_PORTABLE)
        portable_digest = code_digest;
    REQUIRE(code_digest == portable_digest, "%s", "the codes differ from the portable path's");
}

int
main(void)
{
    return on_every_path(check_all);
}
