/*
 * How a plan steers an index scan, and learns what it did.
 *
 * A scan returns rows in exact order, each once.  One that nobody steers also returns every row.
 * A steered scan searches the graph, and skips a row that it finds only after a farther one has
 * left.  When the search runs dry or outgrows work_mem it sweeps up the remaining rows, so the
 * rows that it skipped are the only ones that it can miss.
 */
#ifndef HNSW_AM_CONTROL_H
#define HNSW_AM_CONTROL_H

#include "access/genam.h"
#include "executor/tuptable.h"

typedef enum ScanMode
{
    SCAN_EXACT,   /* every row, in order: sweeps the index and sorts */
    SCAN_ORDERED, /* searches the graph, and skips late rows to keep the order */
    SCAN_RELAXED, /* searches the graph, and returns late rows out of order */
} ScanMode;

typedef struct ScanControl
{
    /* Read at the first amgettuple after each amrescan. */
    ScanMode mode;
    int64 rows_wanted; /* the search starts wide enough for these, and widens as more are pulled */
    double max_distance; /* the scan may end at rows beyond this; +Infinity for no threshold */
    bool wants_nan;      /* but must then still return the rows at NaN */

    /*
     * Optional.  Called every SCAN_TICK_NODES nodes, with no page pinned or locked.  Returning
     * false ends the scan at once.
     */
    bool (*keep_going)(struct ScanControl *control);

    /*
     * Optional.  Offered a visible heap row before the scan detoasts it to settle a near tie.
     * Returning false drops the row, so it must agree with the plan's own filter.
     */
    bool (*row_passes)(struct ScanControl *control, TupleTableSlot *row);

    /* The scan only adds to these. */
    int64 nodes_expanded; /* by the graph search */
    int64 nodes_swept;
    int64 rows_returned; /* dead ones included */
    int64 rows_settled;  /* fetched from the heap for their exact distance */
    int64 rows_rejected; /* by row_passes */
    int64 rows_skipped;  /* late; nonzero means that the scan missed rows */
    int64 times_capped;  /* ended by hnsw.max_scan_tuples */
} ScanControl;

#define SCAN_TICK_NODES 32

/* Finds the control of a scan, or returns NULL.  The control must outlive the scan's last row. */
extern ScanControl *(*scan_control_hook)(IndexScanDesc scan);

/* How many of the nearest nodes the search keeps in view to return so many rows for a LIMIT. */
extern int scan_width(int64 rows, int64 limit);

#endif
