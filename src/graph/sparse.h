/* The sparse half of graph/probe.h. */
#ifndef HNSW_GRAPH_SPARSE_H
#define HNSW_GRAPH_SPARSE_H

#include "graph/probe.h"

extern size_t sparse_table_size(int nonzeros);

/* Builds the hash table of the probe's first `count` entries. */
extern void sparse_index_entries(Probe *probe, int count);

/* Keeps the largest entries that fit, and returns a bound on the length of the others. */
extern float sparse_encode(const Probe *probe, GraphNode *node);

extern float sparse_distance(const Probe *probe, const GraphNode *node);

/* Bounds the rounding error of the operator's sum, relative to its terms. */
extern double sparse_sum_error(const Probe *probe, const GraphNode *node);

#endif
