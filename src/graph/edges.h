/*
 * The choice of a node's edges, for builds, inserts and repairs alike.
 *
 * The occlusion of an edge u->x is the largest d(u,x) / d(e,x) over u's shorter diverse edges
 * u->e, and an edge is diverse when that is at most 1.  A node keeps its pinned edges, then its
 * diverse ones, then the least occluded; between equals, the shorter.
 */
#ifndef HNSW_GRAPH_EDGES_H
#define HNSW_GRAPH_EDGES_H

#include "graph/layout.h"

typedef struct Candidate
{
    const void *item; /* the caller's */
    SlotId id;
    float length;
    uint8_t score; /* set by edges_choose: 0 if diverse, and otherwise rises with the occlusion */
    bool pinned;
} Candidate;

/* Writes the distance from one candidate to each of the others. */
typedef void (*CandidateDistances)(void *context, const Candidate *from, const Candidate *others,
                                   int count, float *distances);

/* Moves the candidates to keep to the front, best first, and returns how many they are. */
extern int edges_choose(Candidate *candidates, int count, int max_degree,
                        CandidateDistances distances, void *context);

/*
 * Offers a node one more edge, given the distance from its target to the target of each present
 * edge.  Returns false, with the node unchanged, if the edge is not worth keeping.
 */
extern bool edges_offer(const Layout *layout, GraphNode *node, const Edge *offered,
                        const float *distances);

/* Returns the position of the edge to this target, or -1. */
extern int edges_find(const Layout *layout, const GraphNode *node, SlotId target);

/* Moves the last edge into its place. */
extern void edges_remove(const Layout *layout, GraphNode *node, int position);

/* Half of a node's edges may be pinned, which leaves the others to serve searches. */
extern bool edges_can_pin(const Layout *layout, const GraphNode *node);

/* The level to which a value rises, with a chance of 1 / max_degree for each step. */
extern int level_for_hash(const Layout *layout, uint64_t hash);

#endif
