/* The hnsw.* and ivfflat.* settings. */
#ifndef HNSW_SETTINGS_H
#define HNSW_SETTINGS_H

typedef enum IterativeScan
{
    ITERATIVE_SCAN_OFF, /* served as strict_order */
    ITERATIVE_SCAN_RELAXED,
    ITERATIVE_SCAN_STRICT,
} IterativeScan;

extern int hnsw_ef_search;
extern int hnsw_iterative_scan;
extern int hnsw_max_scan_tuples; /* -1 for no cap */
extern double hnsw_scan_mem_multiplier;

extern void settings_init(void);

#endif
