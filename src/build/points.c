#include "postgres.h"

#include <math.h>

#include "port/pg_bitutils.h"

#include "build/points.h"
#include "kernels/rotation.h"

#define MAX_POINT_WIDTH 1024
#define CHUNK_COLUMNS 32

/* Under inner product, a sparse point has its inverted length to this power. */
#define LENGTH_WEIGHT 0.125F

/* A panel's centre comes from this many of its first points. */
#define CENTRE_SAMPLE 9

static int
source_width(const Layout *layout)
{
    if (layout->encoding == ENCODING_SPARSE)
        return layout->dimensions;
    return layout->encoding == ENCODING_BITS ? 8 * layout->code_length : layout->code_length;
}

int
point_width(const Layout *layout)
{
    return (int) TYPEALIGN(CODE_BLOCK, Min(Max(source_width(layout), 1), MAX_POINT_WIDTH));
}

/* The first coordinates of a rotated vector are a fair sample of them all. */
static bool
point_is_prefix(const Layout *layout)
{
    return layout->encoding == ENCODING_ROTATED ||
           (layout->encoding == ENCODING_PLAIN && layout->code_length <= MAX_POINT_WIDTH);
}

static Precision
point_precision(const Layout *layout)
{
    return point_is_prefix(layout) ? layout->precision : PRECISION_INT16;
}

Size
point_size(const Layout *layout)
{
    return (Size) point_width(layout) << point_precision(layout);
}

static const PrecisionKernels *
kernels_for(Precision precision)
{
    return &SIMD_CURRENT(code_kernels)->precisions[precision];
}

/* Coordinates past the width share places, with signs that cancel on average. */
static inline void
fold(float *vector, uint32 position, float value)
{
    if (position >= MAX_POINT_WIDTH)
    {
        uint64 hash = scramble(position);

        position = hash % MAX_POINT_WIDTH;
        value = hash >> 63 ? -value : value;
    }
    vector[position] += value;
}

/*
 * Under L1, square roots give the exact distance wherever one side is zero.  Under inner product,
 * the direction finds the best candidates, with a slight preference for long vectors.
 */
static void
fold_sparse(const Layout *layout, const GraphNode *node, float *vector)
{
    const SparseEntry *entries = node_code(node);
    float factor =
        layout->metric == METRIC_IP ? powf(node->squared_norm, LENGTH_WEIGHT / 2 - 0.5F) : 1;

    for (int i = 0; i < node->nonzeros; i++)
    {
        float value = entries[i].value * factor;

        fold(vector, entries[i].index,
             layout->metric == METRIC_L1 ? copysignf(sqrtf(fabsf(value)), value) : value);
    }
}

/* Jaccard distance is close to the cosine distance of the bits. */
static void
fold_bits(const Layout *layout, const GraphNode *node, float *vector)
{
    const uint8 *bytes = node_code(node);
    uint64 ones = pg_popcount((const char *) bytes, layout->code_length);
    float value = layout->metric == METRIC_JACCARD ? 1 / sqrtf((float) Max(ones, 1)) : 1;

    for (int i = 0; i < layout->code_length; i += sizeof(uint64))
    {
        uint64 word = 0;

        /* The code is padded to whole words. */
        for (int byte = 0; byte < (int) sizeof(word); byte++)
            word |= (uint64) bytes[i + byte] << (8 * byte);
        for (; word != 0; word &= word - 1)
            fold(vector, 8 * i + pg_rightmost_one_pos64(word), value);
    }
}

static void
fold_dense(const Layout *layout, const GraphNode *node, float *vector)
{
    float part[MAX_POINT_WIDTH];

    for (int first = 0; first < layout->code_length; first += MAX_POINT_WIDTH)
    {
        int count = Min(MAX_POINT_WIDTH, layout->code_length - first);
        const char *code = (const char *) node_code(node) + (first << layout->precision);

        kernels_for(layout->precision)->decode(code, node->scale, count, part);
        for (int i = 0; i < count; i++)
            fold(vector, first + i, part[i]);
    }
}

Point
point_of_node(const Layout *layout, const GraphNode *node, void *room)
{
    const PrecisionKernels *kernels = kernels_for(point_precision(layout));
    int width = point_width(layout);
    float vector[MAX_POINT_WIDTH];

    if (point_is_prefix(layout))
        return (Point){kernels, memcpy(room, node_code(node), point_size(layout)), node->scale};
    memset(vector, 0, width * sizeof(float));
    if (layout->encoding == ENCODING_SPARSE)
        fold_sparse(layout, node, vector);
    else if (layout->encoding == ENCODING_BITS)
        fold_bits(layout, node, vector);
    else
        fold_dense(layout, node, vector);
    return (Point){kernels, room, kernels->encode(vector, width, room)};
}

void *
allocate_lines(Size size)
{
    return (void *) CACHELINEALIGN(palloc0(size + PG_CACHE_LINE_SIZE));
}

Panel *
panel_new(Build *build)
{
    const Layout *layout = &build->index.layout;
    int width = point_width(layout);
    Size columns = matrix_room((int) Min(build->shared->ground_nodes, MAX_RESIDENTS));
    Panel *panel = palloc(sizeof(Panel));

    *panel = (Panel){
        .build = build,
        .matrix = {width, allocate_lines(columns * width), allocate_lines(columns * sizeof(float)),
                   allocate_lines(columns * sizeof(float))},
        .centre = allocate_lines(width * sizeof(float)),
        .difference = allocate_lines(width * sizeof(float)),
        .keys = allocate_lines(MATRIX_ROWS * columns * sizeof(int32)),
        .chunk = palloc(CHUNK_COLUMNS * Max(layout->edges_offset, width * sizeof(float))),
        .rooms = palloc(CHUNK_COLUMNS * point_size(layout)),
    };
    for (int i = 0; i < MATRIX_ROWS; i++)
        panel->rows[i].elements = allocate_lines(matrix_room(width));
    return panel;
}

/* Writes the median of each coordinate of three points. */
static void
take_median(const Point *points, int width, float *median)
{
    float values[3][MAX_POINT_WIDTH];

    for (int i = 0; i < 3; i++)
        points[i].kernels->decode(points[i].code, points[i].scale, width, values[i]);
    for (int i = 0; i < width; i++)
    {
        float low = Min(values[0][i], values[1][i]);
        float high = Max(values[0][i], values[1][i]);

        high = Min(high, values[2][i]);
        median[i] = Max(low, high);
    }
}

static Point
point_of_floats(const float *vector)
{
    return (Point){kernels_for(PRECISION_FLOAT), vector, 1};
}

/* A median of medians, since one outlier would drag a mean away from all the others. */
static void
choose_centre(Panel *panel, const Point *points, int count)
{
    int width = panel->matrix.width;
    float medians[3][MAX_POINT_WIDTH];
    Point middles[3];

    if (count < CENTRE_SAMPLE)
    {
        points->kernels->decode(points->code, points->scale, width, panel->centre);
        return;
    }
    for (int i = 0; i < 3; i++, points += 3)
    {
        take_median(points, width, medians[i]);
        middles[i] = point_of_floats(medians[i]);
    }
    take_median(middles, width, panel->centre);
}

static void
round_point(Panel *panel, const Point *point, Rounded *rounded)
{
    int width = panel->matrix.width;

    point->kernels->combine(panel->centre, 1, point->code, -point->scale, width, panel->difference);
    SIMD_CURRENT(matrix_kernels)->round(panel->difference, width, rounded);
}

static void
set_columns(Panel *panel, int first, const Point *points, int count)
{
    if (first == 0)
        choose_centre(panel, points, count);
    for (int i = 0; i < count; i++)
    {
        round_point(panel, &points[i], &panel->rows[0]);
        SIMD_CURRENT(matrix_kernels)->set_column(&panel->matrix, first + i, &panel->rows[0]);
    }
}

static void
set_float_columns(Panel *panel, int first, const float *vectors, int count)
{
    Point points[MAX_CHILDREN];

    Assert(count > 0 && count <= MAX_CHILDREN);
    for (int i = 0; i < count; i++)
        points[i] = point_of_floats(vectors + (Size) i * panel->matrix.width);
    set_columns(panel, first, points, count);
}

void
panel_set_centres(Panel *panel, const float *centres, int count)
{
    set_float_columns(panel, 0, centres, count);
}

void
panel_load_centres(Panel *panel, const EntryGroup *parent)
{
    Build *build = panel->build;
    uint32 first = parent->first_child - build->shared->graphs;

    for (int done = 0; done < (int) parent->children; done += CHUNK_COLUMNS)
    {
        int count = Min(CHUNK_COLUMNS, (int) parent->children - done);

        scratch_read(&build->arrays[CENTRES], first + done, count, panel->chunk);
        set_float_columns(panel, done, (const float *) panel->chunk, count);
    }
}

void
panel_load_nodes(Panel *panel, NodeNumber first, int count)
{
    const Layout *layout = &panel->build->index.layout;
    Size size = point_size(layout);
    Point points[CHUNK_COLUMNS];

    for (int done = 0; done < count; done += CHUNK_COLUMNS)
    {
        int chunk = Min(CHUNK_COLUMNS, count - done);

        scratch_read(&panel->build->arrays[NODES], first + done, chunk, panel->chunk);
        for (Size i = 0; i < (Size) chunk; i++)
            points[i] =
                point_of_node(layout, (GraphNode *) (panel->chunk + i * layout->edges_offset),
                              panel->rooms + i * size);
        set_columns(panel, done, points, chunk);
    }
}

void
panel_measure(Panel *panel, const Point *points, int count, int columns)
{
    for (int i = 0; i < count; i++)
        round_point(panel, &points[i], &panel->rows[i]);
    SIMD_CURRENT(matrix_kernels)->to_columns(&panel->matrix, columns, panel->rows, panel->keys);
}
