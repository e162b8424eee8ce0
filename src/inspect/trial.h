/* Searches one index for a sampled row's neighbours, as if that row had not been inserted. */
#ifndef HNSW_INSPECT_TRIAL_H
#define HNSW_INSPECT_TRIAL_H

#include "am/control.h"
#include "am/rows.h"
#include "inspect/sample.h"

/*
 * Writes the distances of up to control->rows_wanted rows with the sample's key, nearest first, and
 * returns how many they are.  Allocates in the current memory context.
 */
extern int trial_run(const Target *target, const Sample *sample, Snapshot snapshot,
                     ScanControl *control, SortKey *distances);

#endif
