#include "graph/estimate.h"

#include <float.h>
#include <math.h>

#include "kernels/rotation.h"
#include "kernels/sketch.h"

/* Rotated coordinates are nearly normal; weights cover this many standard deviations. */
#define WEIGHT_RANGE 2.8F

/* Leaves the sketched coordinates of probe - multiple * node in probe->difference. */
static void
subtract_node(const Probe *probe, const GraphNode *node, float multiple)
{
    const Layout *layout = probe->layout;
    bool rotated = layout->encoding == ENCODING_ROTATED;
    int bits = 8 * layout->sketch_bytes;

    probe->kernels->subtract(probe->coordinates, node_code(node), node->scale * multiple,
                             rotated ? bits : layout->width, probe->difference);
    if (!rotated)
    {
        memset(probe->difference + layout->width, 0, (bits - layout->width) * sizeof(float));
        rotate(probe->difference, bits, layout->seed);
    }
}

static void
set_target(const Layout *layout, Edge *edge, const GraphNode *target, SlotId target_id)
{
    edge->target = target_id;
    edge->score = 0;
    edge->flags = 0;
    if (layout->sketch_bytes > 0 && layout->metric == METRIC_IP)
        memcpy(edge + 1, &target->squared_norm, sizeof(float));
}

static void
negate_sketch(const Layout *layout, Edge *edge)
{
    uint8_t *sketch = edge_sketch(layout, edge);
    int bytes = layout->sketch_bytes;

    for (int i = 0; i < bytes; i++)
        sketch[i] = (uint8_t) ~sketch[i];
}

void
edge_make(const Probe *from, const GraphNode *to, SlotId target, float length, Edge *edge)
{
    const Layout *layout = from->layout;

    set_target(layout, edge, to, target);
    edge->length = short_float(length);
    edge->factor = 0;
    if (layout->sketch_bytes == 0)
        return;
    subtract_node(from, to, 1);

    float magnitudes =
        SIMD_CURRENT(sketch_kernels)
            ->make(from->difference, layout->sketch_bytes, edge_sketch(layout, edge));

    negate_sketch(layout, edge);
    if (magnitudes > 0)
        edge->factor = short_float(length / magnitudes);
}

void
edge_reverse(const Layout *layout, const Edge *edge, const GraphNode *start, SlotId start_id,
             Edge *reversed)
{
    memcpy(reversed, edge, layout->edge_size);
    set_target(layout, reversed, start, start_id);
    negate_sketch(layout, reversed);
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

    subtract_node(probe, node, multiple);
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

/* |q - n|^2 = |q - c|^2 + |r|^2 - 2 <q - c, r> */
static void
estimate_lengths(const Probe *probe, const GraphNode *node, float distance, float *estimates)
{
    int32_t sums[MAX_DEGREE];
    float unit = 2 * sum_sketches(probe, node, 1, distance, sums);
    const char *next = (const char *) node_edge(probe->layout, node, 0);
    int edge_size = probe->layout->edge_size;
    int degree = node->degree;

    for (int i = 0; i < degree; i++, next += edge_size)
    {
        const Edge *edge = (const Edge *) next;

        estimates[i] =
            distance + long_float(edge->length) - long_float(edge->factor) * unit * (float) sums[i];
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
