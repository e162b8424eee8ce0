/* From a detoasted SQL value to a probe, and to a node. */
#ifndef HNSW_AM_INPUT_H
#define HNSW_AM_INPUT_H

#include "storage/index.h"

/* Stores a layout that suits this value, unless the index has one. */
extern void input_fix_layout(HnswIndex *index, const struct varlena *value);

/* Allocates a probe for the index's nodes and, unless it is NULL, for this value. */
extern Probe *input_new_probe(const HnswIndex *index, const struct varlena *value);

/* Raises an error unless the value has the index's dimensions. */
extern Placement input_set_probe(const HnswIndex *index, Probe *probe, const struct varlena *value,
                                 bool is_query);

/* Writes the header and code of a ground node for a probe's value, with no link and no row. */
extern void input_make_node(const Probe *probe, const struct varlena *value, uint64 key,
                            GraphNode *node);

/* Whether two nodes stand for the same bytes in the same graph. */
extern bool input_same_value(const Layout *layout, const GraphNode *a, const GraphNode *b);

#endif
