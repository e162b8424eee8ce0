/*
 * Estimates of the distances to a node's neighbours, from the sketches on its edges.
 *
 * For node c and neighbour n, with r the part of n that is not a known multiple of c, s the signs
 * of r's first coordinates and k = |r|^2 / <s, r>, the product <r, v> is about k <s, v> for any v
 * (RaBitQ).
 */
#ifndef HNSW_GRAPH_ESTIMATE_H
#define HNSW_GRAPH_ESTIMATE_H

#include "graph/probe.h"

/* Fills in an edge from the probe to a node at this distance, with no score and no flags. */
extern void edge_make(const Probe *from, const GraphNode *to, SlotId target, float length,
                      Edge *edge);

/* The same, from a node to the probe. */
extern void edge_make_back(const GraphNode *from, const Probe *to, SlotId target, float length,
                           Edge *edge);

/* Estimates probe_distance for each edge's target, given it for the node.  Needs sketches. */
extern void estimate_neighbours(const Probe *probe, const GraphNode *node, float distance,
                                float *estimates);

#endif
