/* Finds the graph of a key.  An index without key columns has one graph, whose key is 0. */
#ifndef HNSW_STORAGE_DIRECTORY_H
#define HNSW_STORAGE_DIRECTORY_H

#include "storage/change.h"

/* A copy of a graph's cell, and where it is. */
typedef struct Graph
{
    SlotId id;
    GraphCell cell;
} Graph;

extern bool directory_find(const HnswIndex *index, uint64 key, Graph *graph);
extern void directory_find_or_add(const HnswIndex *index, uint64 key, Graph *graph);

/* Visits once, with no lock held, each graph that exists from the call's start to its end. */
typedef void (*GraphVisitor)(const Graph *graph, void *context);
extern void directory_visit(const HnswIndex *index, GraphVisitor visitor, void *context);

/* The draft of the graph's cell in a change that includes graph->id, or NULL if it is gone. */
extern GraphCell *directory_edit(Change *change, const Graph *graph);

/* Whether it has no node and no row. */
extern bool graph_is_empty(const GraphCell *cell);

/* For VACUUM alone. */
extern void directory_remove_if_empty(const HnswIndex *index, const Graph *graph);

#endif
