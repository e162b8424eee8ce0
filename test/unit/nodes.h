/* Layouts, probes and nodes for tests of src/graph. */
#ifndef HNSW_TEST_NODES_H
#define HNSW_TEST_NODES_H

#include <math.h>

#include "every_path.h"
#include "graph/probe.h"
#include "kernels/sketch.h"

/* As in storage/format.h, for pages of 8 kB. */
#define PAGE_BYTES (8192 - 24 - SKETCH_OVERREAD)
#define PAGE_SLOTS 32

#define MOST_DIMENSIONS 16000
#define COUNT(array) ((int) (sizeof(array) / sizeof((array)[0])))

static inline Layout
choose(LayoutRequest request)
{
    request.page_bytes = PAGE_BYTES;
    request.max_slots = PAGE_SLOTS;
    return layout_choose(&request);
}

static inline float
draw_normal(void)
{
    return draw_float() + draw_float() + draw_float();
}

/* Free it with free(). */
static inline Probe *
new_probe(const Layout *layout)
{
    int nonzeros = layout->encoding == ENCODING_SPARSE ? layout->dimensions : 0;

    return probe_init(calloc(1, probe_size(layout, nonzeros)), layout, nonzeros);
}

static inline GraphNode *
new_node(const Layout *layout)
{
    return calloc(1, layout->slot_size + SKETCH_OVERREAD);
}

typedef struct Nonzeros
{
    int count;
    int32_t indices[MOST_DIMENSIONS];
    float values[MOST_DIMENSIONS];
} Nonzeros;

static inline void
find_nonzeros(const float *vector, int dimensions, Nonzeros *nonzeros)
{
    nonzeros->count = 0;
    for (int i = 0; i < dimensions; i++)
    {
        nonzeros->indices[nonzeros->count] = i;
        nonzeros->values[nonzeros->count] = vector[i];
        nonzeros->count += vector[i] != 0;
    }
}

static inline Placement
set_probe(Probe *probe, const float *vector, bool is_query)
{
    static Nonzeros nonzeros;
    int dimensions = probe->layout->dimensions;

    if (probe->layout->encoding != ENCODING_SPARSE)
    {
        memcpy(probe->coordinates, vector, dimensions * sizeof(float));
        return probe_set_dense(probe, is_query);
    }
    find_nonzeros(vector, dimensions, &nonzeros);
    return probe_set_sparse(probe, is_query, nonzeros.count, nonzeros.indices, nonzeros.values);
}

/* Makes a node with no edges for the probe's value. */
static inline void
encode_node(const Probe *probe, GraphNode *node)
{
    memset(node, 0, probe->layout->edges_offset);
    node->kind = SLOT_NODE;
    probe_encode(probe, node);
}

/* FNV-1a, to compare bytes between paths and with recorded values. */
static inline uint64_t
digest_bytes(uint64_t digest, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ ((const uint8_t *) bytes)[i]) * UINT64_C(0x100000001B3);
    return digest;
}

#endif
