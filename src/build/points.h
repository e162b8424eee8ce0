/*
 * Points stand in for nodes while a build looks for candidates: dense vectors of a bounded width,
 * whose squared L2 distances order about as the nodes' own do.  One kernel then serves every type
 * and metric.  Edges are chosen among the candidates by the nodes' own distances.
 */
#ifndef HNSW_BUILD_POINTS_H
#define HNSW_BUILD_POINTS_H

#include "build/build.h"
#include "kernels/matrix.h"
#include "kernels/prefetch.h"

typedef struct Point
{
    const PrecisionKernels *kernels;
    const void *code;
    float scale;
} Point;

extern int point_width(const Layout *layout);

/* The bytes of a point's code, which are a multiple of 16. */
extern Size point_size(const Layout *layout);

/* Writes the code to `room`, which has point_size bytes. */
extern Point point_of_node(const Layout *layout, const GraphNode *node, void *room);

/* Some points as the columns of a matrix, to be measured against others. */
typedef struct Panel
{
    Build *build;
    Matrix matrix;
    float *centre;
    float *difference;
    Rounded rows[MATRIX_ROWS];
    int32 *keys;
    char *chunk; /* of nodes or centres, on their way in */
    char *rooms;
} Panel;

extern Panel *panel_new(Build *build);
extern void panel_set_centres(Panel *panel, const float *centres, int count);
extern void panel_load_centres(Panel *panel, const EntryGroup *parent);
extern void panel_load_nodes(Panel *panel, NodeNumber first, int count);

/* Measures up to MATRIX_ROWS points against the first columns, for panel_keys. */
extern void panel_measure(Panel *panel, const Point *points, int count, int columns);

static inline const int32 *
panel_keys(const Panel *panel, int row, int columns)
{
    return panel->keys + row * matrix_room(columns);
}

/* Zeroed memory that starts on a cache line, and lasts as long as the current context. */
extern void *allocate_lines(Size size);

#endif
