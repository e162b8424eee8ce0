#include "graph/probe.h"

#include <math.h>

#include "graph/sparse.h"
#include "kernels/distance.h"
#include "kernels/prefetch.h"
#include "kernels/rotation.h"
#include "kernels/sketch.h"

/* Between these lengths, squares and products of floats neither overflow nor vanish. */
#define MAX_NORM 1e17
#define MIN_NORM 1e-15

/* Bounds the rounding of one multiplication by a rounded factor, relative to its result. */
#define SCALING_ERROR 0x1p-22F

/* Bounds what an operator's sum loses to underflow. */
#define UNDERFLOW_ERROR 1e-40

static int
sparse_capacity(const Layout *layout, int nonzeros)
{
    return nonzeros > layout->code_length ? nonzeros : layout->code_length;
}

static int
scratch_width(const Layout *layout)
{
    int sketch_width = layout_sketch_width(layout);

    return sketch_width > layout->width ? sketch_width : layout->width;
}

size_t
probe_size(const Layout *layout, int nonzeros)
{
    size_t size = sizeof(Probe) + CPU_LINE;

    if (layout->encoding == ENCODING_BITS)
        return size + layout->code_length;
    if (layout->encoding == ENCODING_SPARSE)
    {
        int capacity = sparse_capacity(layout, nonzeros);

        return size + (capacity + sparse_table_size(capacity)) * sizeof(SparseEntry);
    }
    return size + scratch_width(layout) * (2 * sizeof(float) + 1) + SKETCH_OVERREAD;
}

Probe *
probe_init(void *memory, const Layout *layout, int nonzeros)
{
    Probe *probe = memory;
    char *data = (char *) (probe + 1);

    data += -(uintptr_t) data % CPU_LINE;
    *probe = (Probe){.layout = layout};
    if (layout->encoding == ENCODING_BITS)
        probe->bits = (uint8_t *) data;
    else if (layout->encoding == ENCODING_SPARSE)
    {
        probe->entries = (SparseEntry *) data;
        probe->table = probe->entries + sparse_capacity(layout, nonzeros);
    }
    else
    {
        probe->kernels = &SIMD_CURRENT(code_kernels)->precisions[layout->precision];
        probe->coordinates = (float *) data;
        probe->difference = probe->coordinates + scratch_width(layout);
        probe->weights = (int8_t *) (probe->difference + scratch_width(layout));
    }
    return probe;
}

/* Decides where a value belongs and, if in the graph, the factor that takes it there. */
static Placement
place(Probe *probe, bool is_query, double squared_norm, float *factor)
{
    Metric metric = probe->layout->metric;
    bool needs_direction = metric == METRIC_COSINE || metric == METRIC_IP;
    double norm = sqrt(squared_norm);

    if (needs_direction && norm == 0)
        return PLACE_ZERO;
    if (!(norm <= MAX_NORM) || (needs_direction && norm < MIN_NORM))
        return PLACE_EXTREME;

    double exact_factor = metric == METRIC_COSINE              ? 1 / norm
                          : (metric == METRIC_IP && !is_query) ? 1 / squared_norm
                                                               : 1;

    norm *= exact_factor;
    *factor = (float) exact_factor;
    probe->by_product = metric == METRIC_IP && is_query;
    probe->squared_norm = (float) (norm * norm);
    probe->error = exact_factor == 1 ? 0 : (float) norm * SCALING_ERROR;
    return PLACE_GRAPH;
}

/* Adding up coordinates can only shorten an L1 distance, and every coordinate still counts. */
static void
fold_coordinates(Probe *probe)
{
    const Layout *layout = probe->layout;
    float *coordinates = probe->coordinates;
    double rounding = 0;

    for (int i = layout->code_length; i < layout->width; i++)
    {
        coordinates[i % layout->code_length] += coordinates[i];
        rounding += fabsf(coordinates[i % layout->code_length]);
    }
    probe->error += (float) rounding * SCALING_ERROR;
}

Placement
probe_set_dense(Probe *probe, bool is_query)
{
    const Layout *layout = probe->layout;
    float *coordinates = probe->coordinates;
    float factor = 1;

    memset(coordinates + layout->dimensions, 0,
           (layout->width - layout->dimensions) * sizeof(float));

    const CodeKernels *kernels = SIMD_CURRENT(code_kernels);
    Placement placement =
        place(probe, is_query, kernels->squared_norm(coordinates, layout->width), &factor);

    if (placement != PLACE_GRAPH)
        return placement;
    if (factor != 1)
        kernels->precisions[PRECISION_FLOAT].decode(coordinates, factor, layout->width,
                                                    coordinates);
    if (layout->encoding == ENCODING_ROTATED)
    {
        rotate(coordinates, layout->width, layout->seed);
        probe->error += sqrtf(probe->squared_norm) * ROTATION_ERROR;
    }
    else
        fold_coordinates(probe);
    return PLACE_GRAPH;
}

Placement
probe_set_bits(Probe *probe, const uint8_t *bits)
{
    memcpy(probe->bits, bits, probe->layout->code_length);
    return PLACE_GRAPH;
}

Placement
probe_set_sparse(Probe *probe, bool is_query, int count, const int32_t *indices,
                 const float *values)
{
    double squared_norm = 0;
    float factor = 1;

    for (int i = 0; i < count; i++)
        squared_norm += (double) values[i] * values[i];

    Placement placement = place(probe, is_query, squared_norm, &factor);

    for (int i = 0; i < count; i++)
        probe->entries[i] = (SparseEntry){indices[i], values[i] * factor};
    sparse_index_entries(probe, count);
    return placement;
}

void
probe_set_node(Probe *probe, const GraphNode *node)
{
    const Layout *layout = probe->layout;

    probe->by_product = false;
    probe->error = node->error;
    probe->squared_norm = node->squared_norm;
    if (layout->encoding == ENCODING_BITS)
        probe_set_bits(probe, node_code(node));
    else if (layout->encoding == ENCODING_SPARSE)
    {
        memcpy(probe->entries, node_code(node), node->nonzeros * sizeof(SparseEntry));
        sparse_index_entries(probe, node->nonzeros);
    }
    else
        probe->kernels->decode(node_code(node), node->scale, layout->code_length,
                               probe->coordinates);
}

/* Returns a bound on the distance from the code to the probe. */
static float
encode_dense(const Probe *probe, GraphNode *node)
{
    const Layout *layout = probe->layout;
    int length = layout->code_length;

    node->scale = probe->kernels->encode(probe->coordinates, length, node_code(node));
    if (layout->precision == PRECISION_FLOAT)
        return 0;

    /* In double precision, as the squares of a short vector's errors would vanish. */
    probe->kernels->combine(probe->coordinates, 1, node_code(node), -node->scale, length,
                            probe->difference);

    double error = sqrt(SIMD_CURRENT(code_kernels)->squared_norm(probe->difference, length));

    /* Each scale * element was rounded above, but is not in a fused multiply-add. */
    error += sqrt(length) * node->scale * INT16_MAX * 0x1p-24;
    if (layout->metric == METRIC_L1)
        error *= sqrt(length);
    return (float) error * 1.001F;
}

void
probe_encode(const Probe *probe, GraphNode *node)
{
    const Layout *layout = probe->layout;

    node->squared_norm = probe->squared_norm;
    node->error = probe->error;
    if (layout->encoding == ENCODING_BITS)
        memcpy(node_code(node), probe->bits, layout->code_length);
    else if (layout->encoding == ENCODING_SPARSE)
        node->error += sparse_encode(probe, node);
    else
        node->error += encode_dense(probe, node);
}

float
probe_distance(const Probe *probe, const GraphNode *node)
{
    const Layout *layout = probe->layout;
    int length = layout->code_length;

    if (layout->encoding == ENCODING_BITS)
        return (float) distance_bits(layout->metric, probe->bits, node_code(node), length);
    if (layout->encoding == ENCODING_SPARSE)
        return sparse_distance(probe, node);
    if (probe->by_product)
        return -probe->kernels->product(probe->coordinates, node_code(node), node->scale, length) /
               node->squared_norm;
    if (layout->metric == METRIC_L1)
        return probe->kernels->l1(probe->coordinates, node_code(node), node->scale, length);
    return probe->kernels->squared_l2(probe->coordinates, node_code(node), node->scale, length);
}

static Bounds
bit_bounds(const Layout *layout, float distance)
{
    double slack = layout->metric == METRIC_JACCARD ? SCALING_ERROR : 0;
    Bounds bounds = {distance - slack, distance + slack, distance};

    if (layout->code_length * 8 < layout->dimensions)
        return (Bounds){layout->metric == METRIC_JACCARD ? 0 : distance, INFINITY, distance};
    return bounds;
}

/* `rounding` covers our sum and the operator's, relative to their terms. */
static Bounds
product_bounds(const Probe *probe, const GraphNode *node, float distance, double rounding)
{
    double probe_norm = sqrt((double) probe->squared_norm);
    double node_norm = sqrt((double) node->squared_norm);
    double code_error = probe_norm * node->error + probe->error * (node_norm + node->error);
    double slack = code_error / node->squared_norm * (1 + rounding);
    double error = slack + 2 * rounding * probe_norm / node_norm + UNDERFLOW_ERROR;

    return (Bounds){distance - error, distance + error, (float) (distance + slack)};
}

static Bounds
length_bounds(const Probe *probe, const GraphNode *node, float distance, double rounding)
{
    Metric metric = probe->layout->metric;
    double length = metric == METRIC_L1 ? distance : sqrt((double) distance);
    double slack = (double) probe->error + node->error;
    double error = slack + (length + slack) * rounding;

    if (metric == METRIC_L1)
        return (Bounds){length - error, length + error, (float) (length + slack)};

    double low = length - error - 2 * sqrt(UNDERFLOW_ERROR);
    double high = length + error + 2 * sqrt(UNDERFLOW_ERROR);
    float reach = (float) ((length + slack) * (length + slack));

    if (metric == METRIC_L2)
        return (Bounds){low, high, reach};
    low = low > 0 ? low : 0;
    return (Bounds){low * low / 2 - rounding, high * high / 2 + rounding, reach};
}

Bounds
probe_bounds(const Probe *probe, const GraphNode *node, float distance)
{
    const Layout *layout = probe->layout;

    if (layout->encoding == ENCODING_BITS)
        return bit_bounds(layout, distance);

    double rounding = 2 * (layout->encoding == ENCODING_SPARSE ? sparse_sum_error(probe, node)
                                                               : sum_error(layout->width));
    Bounds bounds = probe->by_product ? product_bounds(probe, node, distance, rounding)
                                      : length_bounds(probe, node, distance, rounding);

    /* Part of the coordinates gives a least length, and says nothing certain of a product. */
    if (layout->code_length < layout->width)
    {
        bounds.high = INFINITY;
        bounds.low = probe->by_product ? -INFINITY : bounds.low;
    }
    return bounds;
}
