/* The distances that an index can order by.  The numbers are stored in index metapages. */
#ifndef HNSW_KERNELS_METRIC_H
#define HNSW_KERNELS_METRIC_H

typedef enum Metric
{
    METRIC_L2 = 0,
    METRIC_IP = 1, /* negative inner product */
    METRIC_COSINE = 2,
    METRIC_L1 = 3,
    METRIC_HAMMING = 4,
    METRIC_JACCARD = 5,
} Metric;

#endif
