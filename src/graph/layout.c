#include "graph/layout.h"

#include "kernels/rotation.h"
#include "kernels/sketch.h"

#define ROTATION_SEED UINT64_C(0x686E737720763031)

/* Up to here codes are exact: such data often lies far from the origin. */
#define EXACT_DIMENSIONS 128

/* A code gives way until sketches have this size, or edges fill this share of the page. */
#define USEFUL_SKETCH_BYTES 48
#define MAX_EDGE_SHARE 0.6

#define MIN_SPARSE_ENTRIES 256

static int
min(int a, int b)
{
    return a < b ? a : b;
}

static int
max(int a, int b)
{
    return a > b ? a : b;
}

static int
round_up(int value, int multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static int
code_bytes(const Layout *layout)
{
    if (layout->encoding == ENCODING_SPARSE)
        return layout->code_length * (int) sizeof(SparseEntry);
    if (layout->encoding == ENCODING_BITS)
        return round_up(layout->code_length, 8);
    return layout->code_length << layout->precision;
}

static int
edge_fields(const Layout *layout)
{
    bool has_norm = layout->sketch_bytes > 0 && layout->metric == METRIC_IP;

    return (int) (sizeof(Edge) + (has_norm ? sizeof(float) : 0));
}

static void
derive_offsets(Layout *layout)
{
    layout->edge_size = (uint16_t) (edge_fields(layout) + layout->sketch_bytes);
    layout->edges_offset = (uint16_t) (sizeof(GraphNode) + code_bytes(layout));
    layout->slot_size =
        (uint16_t) round_up(layout->edges_offset + layout->max_degree * layout->edge_size, 8);
}

/* The bytes left for the code in a slot of this size. */
static int
code_room(const Layout *layout, int slot_size)
{
    int edges = layout->max_degree * (edge_fields(layout) + layout->sketch_bytes);

    return ((slot_size & ~7) - (int) sizeof(GraphNode) - edges) & ~7;
}

/*
 * Nodes on a page, at least: from 256 dimensions the index stays within 1.75 times the size of
 * a table of float vectors with their neighbours' TIDs, and from 768 within 1.1 times.
 */
static int
slots_for_size(const LayoutRequest *request)
{
    int float_rows = request->page_bytes / (4 * request->dimensions + 12 * request->m + 72);

    if (request->dimensions < 256)
        return 1;
    return request->dimensions < 768 ? (float_rows * 100 + 168) / 169 : float_rows;
}

/* Takes the page's fill from a sketch size that searches well, then spends what is left. */
static void
fit_sketches(Layout *layout, const LayoutRequest *request)
{
    int fixed =
        (int) sizeof(GraphNode) + code_bytes(layout) + layout->max_degree * edge_fields(layout);
    int whole = layout->width / 8;
    int wanted = min(whole, max(40, whole * 3 / 5));
    int slots = request->page_bytes / round_up(fixed + layout->max_degree * wanted, 8);

    for (slots = max(1, max(slots, slots_for_size(request)));; slots--)
    {
        int bytes = min(whole, (((request->page_bytes / slots) & ~7) - fixed) / layout->max_degree);

        if (bytes >= min(whole, 24) || slots == 1)
        {
            layout->sketch_bytes = (uint16_t) (bytes > 64 ? bytes & ~31 : bytes & ~1);
            return;
        }
    }
}

static void
choose_dense(Layout *layout, const LayoutRequest *request)
{
    bool sketched = !request->compact && request->metric != METRIC_L1;
    bool exact = !request->compact && request->dimensions <= EXACT_DIMENSIONS;
    bool rotated = !exact && request->metric != METRIC_L1;

    layout->encoding = rotated ? ENCODING_ROTATED : ENCODING_PLAIN;
    layout->width = (uint16_t) round_up(request->dimensions, rotated ? ROTATION_BLOCK : CODE_BLOCK);
    layout->precision = exact              ? PRECISION_FLOAT
                        : request->compact ? PRECISION_INT8
                                           : PRECISION_INT16;
    if (sketched)
    {
        int share = (int) (request->page_bytes * MAX_EDGE_SHARE) / layout->max_degree - 8;
        int useful = rotated ? min(USEFUL_SKETCH_BYTES, min(share, layout->width / 8)) : 16;

        layout->sketch_bytes = (uint16_t) (layout->width <= CODE_BLOCK ? 8 : useful & ~1);
    }

    int room = code_room(layout, request->page_bytes);

    if (layout->width << layout->precision > room)
        layout->precision = PRECISION_INT8;
    layout->code_length = (uint16_t) min(layout->width, (room >> layout->precision) & -CODE_BLOCK);
    if (sketched && rotated)
        fit_sketches(layout, request);
}

/* Leaves room for values with twice the typical count, and for as many more as cost nothing. */
static void
choose_sparse(Layout *layout, const LayoutRequest *request)
{
    int entry = (int) sizeof(SparseEntry);
    int wanted = min(request->dimensions, max(MIN_SPARSE_ENTRIES, 2 * request->nonzeros));
    int fixed = request->page_bytes - code_room(layout, request->page_bytes);
    int slots = max(1, request->page_bytes / (fixed + wanted * entry));

    layout->encoding = ENCODING_SPARSE;
    layout->code_length =
        (uint16_t) min(request->dimensions, code_room(layout, request->page_bytes / slots) / entry);
}

Layout
layout_choose(const LayoutRequest *request)
{
    Layout layout = {
        .seed = ROTATION_SEED,
        .dimensions = request->dimensions,
        .metric = (uint8_t) request->metric,
        .max_degree = (uint8_t) (2 * request->m),
    };

    if (request->metric == METRIC_HAMMING || request->metric == METRIC_JACCARD)
    {
        layout.encoding = ENCODING_BITS;
        layout.code_length =
            (uint16_t) min((request->dimensions + 7) / 8, code_room(&layout, request->page_bytes));
    }
    else if (request->is_sparse)
        choose_sparse(&layout, request);
    else
        choose_dense(&layout, request);
    derive_offsets(&layout);
    layout.slots_per_page =
        (uint16_t) min(request->max_slots, request->page_bytes / layout.slot_size);
    return layout;
}

static bool
dense_is_sound(const Layout *layout)
{
    int block = layout->encoding == ENCODING_ROTATED ? ROTATION_BLOCK : CODE_BLOCK;
    int sketch_width = layout_sketch_width(layout);

    if (layout->width != round_up(layout->dimensions, block) || layout->metric > METRIC_L1 ||
        layout->code_length > layout->width || layout->code_length == 0 ||
        layout->code_length % CODE_BLOCK != 0)
        return false;
    if (layout->sketch_bytes == 0)
        return true;
    return layout->sketch_bytes >= SKETCH_MIN_BYTES && layout->sketch_bytes % 2 == 0 &&
           sketch_width % ROTATION_BLOCK == 0 && sketch_width >= layout->width &&
           (layout->encoding == ENCODING_PLAIN || 8 * layout->sketch_bytes <= layout->code_length);
}

bool
layout_is_sound(const Layout *layout, int page_bytes, int max_slots)
{
    Layout derived = *layout;

    if (layout->encoding > ENCODING_SPARSE || layout->precision > PRECISION_FLOAT ||
        layout->metric > METRIC_JACCARD || layout->dimensions < 0 || layout->max_degree < 4 ||
        layout->max_degree > MAX_DEGREE || layout->sketch_bytes > page_bytes ||
        code_bytes(layout) > code_room(layout, page_bytes))
        return false;
    derive_offsets(&derived);
    if (memcmp(&derived, layout, sizeof(Layout)) != 0 || layout->slots_per_page < 1 ||
        layout->slots_per_page > min(max_slots, page_bytes / layout->slot_size))
        return false;
    if (layout->encoding == ENCODING_BITS)
        return layout->sketch_bytes == 0 && layout->code_length <= (layout->dimensions + 7LL) / 8;
    if (layout->encoding == ENCODING_SPARSE)
        return layout->sketch_bytes == 0 && layout->code_length > 0;
    return layout->dimensions <= UINT16_MAX && dense_is_sound(layout);
}
