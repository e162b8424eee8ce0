/* The geometry of an index's nodes, chosen once from its first value. */
#ifndef HNSW_GRAPH_LAYOUT_H
#define HNSW_GRAPH_LAYOUT_H

#include "graph/node.h"
#include "kernels/code.h"
#include "kernels/metric.h"

/* The numbers are on-disk format. */
typedef enum Encoding
{
    ENCODING_PLAIN = 0,   /* the coordinates themselves */
    ENCODING_ROTATED = 1, /* the coordinates after kernels/rotation.h */
    ENCODING_BITS = 2,
    ENCODING_SPARSE = 3,
} Encoding;

/* On-disk format: part of the metapage. */
typedef struct Layout
{
    uint64_t seed;         /* of the rotation */
    int32_t dimensions;    /* of the values */
    uint8_t metric;        /* Metric */
    uint8_t encoding;      /* Encoding */
    uint8_t precision;     /* Precision, of a plain or rotated code */
    uint8_t max_degree;    /* 2 * m */
    uint16_t width;        /* dense coordinates after padding; 0 for bits and sparse */
    uint16_t code_length;  /* coordinates, bytes or sparse entries that a node can hold */
    uint16_t sketch_bytes; /* 0 when edges have no sketch */
    uint16_t edge_size;
    uint16_t edges_offset;
    uint16_t slot_size; /* 0 until the layout is chosen */
    uint16_t slots_per_page;
    uint16_t unused;
} Layout;

_Static_assert(sizeof(Layout) == 32, "the layout is on-disk format");

typedef struct LayoutRequest
{
    Metric metric;
    bool is_sparse;
    bool compact; /* 8-bit codes and no sketches */
    int dimensions;
    int nonzeros; /* in a typical sparse value */
    int m;
    int page_bytes; /* that slots may fill */
    int max_slots;  /* on a page */
} LayoutRequest;

extern Layout layout_choose(const LayoutRequest *request);

/* Whether nodes of this layout fit their slots and pages: true of all that layout_choose gives. */
extern bool layout_is_sound(const Layout *layout, int page_bytes, int max_slots);

/* Plain codes have sketches of their differences, rotated at this width. */
static inline int
layout_sketch_width(const Layout *layout)
{
    return layout->encoding == ENCODING_PLAIN ? 8 * layout->sketch_bytes : layout->width;
}

static inline Edge *
node_edge(const Layout *layout, const GraphNode *node, int position)
{
    return (Edge *) ((char *) node + layout->edges_offset + (size_t) position * layout->edge_size);
}

static inline uint8_t *
edge_sketch(const Layout *layout, const Edge *edge)
{
    return (uint8_t *) edge + layout->edge_size - layout->sketch_bytes;
}

#endif
