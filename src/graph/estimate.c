#include "graph/estimate.h"

#include <float.h>
#include <math.h>

#include "kernels/rotation.h"
#include "kernels/sketch.h"

/* Rotated coordinates are nearly normal; weights cover this many standard deviations. */
#define WEIGHT_RANGE 2.8F

/* Leaves the sketched coordinates of a * probe + b * node in probe->difference. */
static void
combine(const Probe *probe, float a, const GraphNode *node, float b)
{
    const Layout *layout = probe->layout;
    bool rotated = layout->encoding == ENCODING_ROTATED;
    int bits = 8 * layout->sketch_bytes;

    probe->kernels->combine(probe->coordinates, a, node_code(node), node->scale * b,
                            rotated ? bits : layout->width, probe->difference);
    if (!rotated)
    {
        memset(probe->difference + layout->width, 0, (bits - layout->width) * sizeof(float));
        rotate(probe->difference, bits, layout->seed);
    }
}

/* A vector as multiple * c + rest, for a node c. */
typedef struct Split
{
    float multiple;
    float squared_rest;
} Split;

/*
 * Between unit vectors the part along c is known from the distance, so only the part at right
 * angles to c is left to the sketch.  Otherwise the rest is the whole difference.
 */
static Split
split_at(const Layout *layout, float distance)
{
    if (layout->metric == METRIC_COSINE && layout->code_length == layout->width)
        return (Split){1 - distance / 2, distance * (1 - distance / 4)};
    return (Split){1, distance};
}

static void
make_edge(const Probe *probe, const GraphNode *node, bool to_probe, SlotId target, float length,
          Edge *edge)
{
    const Layout *layout = probe->layout;
    Split split = split_at(layout, length);

    *edge = (Edge){.target = target, .length = short_float(length)};
    if (layout->sketch_bytes == 0)
        return;
    if (layout->metric == METRIC_IP)
        memcpy(edge + 1, to_probe ? &probe->squared_norm : &node->squared_norm, sizeof(float));
    combine(probe, to_probe ? 1 : -split.multiple, node, to_probe ? -split.multiple : 1);

    float magnitudes =
        SIMD_CURRENT(sketch_kernels)
            ->make(probe->difference, layout->sketch_bytes, edge_sketch(layout, edge));

    if (magnitudes > 0 && split.squared_rest > 0)
        edge->factor = short_float(split.squared_rest / magnitudes);
}

void
edge_make(const Probe *from, const GraphNode *to, SlotId target, float length, Edge *edge)
{
    make_edge(from, to, false, target, length, edge);
}

void
edge_make_back(const GraphNode *from, const Probe *to, SlotId target, float length, Edge *edge)
{
    make_edge(to, from, true, target, length, edge);
}

/*
 * With v = probe - multiple * node, of this squared length, sums v's weights under each sketch.
 * Returns the size of one unit of those sums.
 */
static float
sum_sketches(const Probe *probe, const GraphNode *node, float multiple, float squared_length,
             int32_t *sums)
{
    const Layout *layout = probe->layout;
    const SketchKernels *kernels = SIMD_CURRENT(sketch_kernels);
    int bits = 8 * layout->sketch_bytes;
    int spread = layout->encoding == ENCODING_ROTATED ? layout->code_length : bits;
    float deviation = sqrtf((squared_length > FLT_MIN ? squared_length : FLT_MIN) / (float) spread);
    float unit = deviation * (WEIGHT_RANGE / SKETCH_MAX_WEIGHT);

    combine(probe, 1, node, -multiple);
    kernels->weigh(probe->difference, 1 / unit, bits, probe->weights);
    kernels->sums(probe->weights, edge_sketch(layout, node_edge(layout, node, 0)),
                  layout->sketch_bytes, layout->edge_size, node->degree, sums);
    return unit;
}

/*
 * Splits the query q into a c + v, with v at right angles to c.  Then <q, n> = a <c, n> + <v, r>,
 * and <c, n> follows from the three lengths.
 */
static void
estimate_products(const Probe *probe, const GraphNode *node, float distance, float *estimates)
{
    int32_t sums[MAX_DEGREE];
    float along = -distance;
    float across = probe->squared_norm - along * node->squared_norm * along;
    float least = probe->squared_norm * 1e-6F;
    float unit = sum_sketches(probe, node, along, across > least ? across : least, sums);

    for (int i = 0; i < node->degree; i++)
    {
        const Edge *edge = node_edge(probe->layout, node, i);
        float squared_norm;

        memcpy(&squared_norm, edge + 1, sizeof(float));

        float shared = (node->squared_norm + squared_norm - long_float(edge->length)) / 2;
        float product = along * shared + long_float(edge->factor) * unit * (float) sums[i];

        estimates[i] = -product / squared_norm;
    }
}

/* With q = a c + v and n = b c + r: |q - n|^2 = |q - c|^2 + a |n - c|^2 - 2 <v, r>. */
static void
estimate_lengths(const Probe *probe, const GraphNode *node, float distance, float *estimates)
{
    int32_t sums[MAX_DEGREE];
    Split split = split_at(probe->layout, distance);
    float unit = 2 * sum_sketches(probe, node, split.multiple, split.squared_rest, sums);
    const char *next = (const char *) node_edge(probe->layout, node, 0);
    int edge_size = probe->layout->edge_size;
    int degree = node->degree;

    for (int i = 0; i < degree; i++, next += edge_size)
    {
        const Edge *edge = (const Edge *) next;

        estimates[i] = distance + split.multiple * long_float(edge->length) -
                       long_float(edge->factor) * unit * (float) sums[i];
    }
}

void
estimate_neighbours(const Probe *probe, const GraphNode *node, float distance, float *estimates)
{
    if (probe->by_product)
        estimate_products(probe, node, distance, estimates);
    else
        estimate_lengths(probe, node, distance, estimates);
}
