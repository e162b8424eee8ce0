/*
 * In a test build, stops a backend after a chosen number of WAL records.
 *
 * hnsw.stop_after_records counts down from when it is set.  hnsw.stop_action is `error`, `crash`,
 * or `wait`, which takes and releases advisory lock 1 so that a test can hold the backend there.
 */
#ifndef HNSW_STORAGE_STOP_POINTS_H
#define HNSW_STORAGE_STOP_POINTS_H

#ifdef HNSW_STOP_POINTS
extern void stop_points_init(void);
extern void stop_point(void);
#else
#define stop_points_init() ((void) 0)
#define stop_point() ((void) 0)
#endif

#endif
