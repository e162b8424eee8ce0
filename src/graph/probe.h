/*
 * A probe is a value made ready to be measured against nodes.
 *
 * The graph lives in a space where its edges have true lengths.  Under cosine a value is scaled
 * to unit length, and under inner product it is inverted to x / |x|^2, which brings the long
 * vectors that win queries together near the origin; both then use squared L2, as L2 itself does.
 * Only a query under inner product measures something else: the negative product.
 */
#ifndef HNSW_GRAPH_PROBE_H
#define HNSW_GRAPH_PROBE_H

#include "graph/layout.h"

/* Where a value belongs. */
typedef enum Placement
{
    PLACE_ZERO = 0,    /* has no direction, so its distance is the same from everything */
    PLACE_EXTREME = 1, /* so long or short that float arithmetic may overflow or vanish */
    PLACE_NULL = 2,
    PLACE_GRAPH = 3,
} Placement;

typedef struct Probe
{
    const Layout *layout;
    bool by_product; /* a query under inner product */
    float error;     /* as in GraphNode */
    float squared_norm;

    /* Dense. */
    const PrecisionKernels *kernels;
    float *coordinates;
    float *difference; /* scratch */
    int8_t *weights;   /* scratch */

    uint8_t *bits;

    /* Sparse: the entries, and a hash table of them. */
    int nonzeros;
    SparseEntry *entries;
    SparseEntry *table;
    int table_shift;
    double total; /* of the entries' squares, or magnitudes under L1 */
} Probe;

/* An interval that holds the SQL operator's result, its own rounding included. */
typedef struct Bounds
{
    double low;
    double high;
    float reach; /* the measured distance, widened by the rounding of the code */
} Bounds;

/* The memory for a probe that holds a node, or a value with up to this many sparse entries. */
extern size_t probe_size(const Layout *layout, int nonzeros);
extern Probe *probe_init(void *memory, const Layout *layout, int nonzeros);

/* Set the probe's value.  Unless they return PLACE_GRAPH it cannot be measured. */
extern Placement probe_set_dense(Probe *probe, bool is_query); /* from probe->coordinates */
extern Placement probe_set_bits(Probe *probe, const uint8_t *bits);
extern Placement probe_set_sparse(Probe *probe, bool is_query, int count, const int32_t *indices,
                                  const float *values);
extern void probe_set_node(Probe *probe, const GraphNode *node);

/* Sets a node's code, scale, error, squared_norm and nonzeros.  The code must start as zeroes. */
extern void probe_encode(const Probe *probe, GraphNode *node);

extern float probe_distance(const Probe *probe, const GraphNode *node);

/* For a query, given its probe_distance to the node. */
extern Bounds probe_bounds(const Probe *probe, const GraphNode *node, float distance);

#endif
