/* Draws rows at random from those that an index holds, to serve as queries. */
#ifndef HNSW_INSPECT_SAMPLE_H
#define HNSW_INSPECT_SAMPLE_H

#include "inspect/target.h"

typedef struct Sample
{
    const Target *target;
    ItemPointerData tid;
    Datum values[INDEX_MAX_KEYS]; /* of the index's columns, detoasted */
    bool isnull[INDEX_MAX_KEYS];
} Sample;

/* Returns up to `wanted` Samples of rows with a value.  The same table gives the same ones. */
extern List *sample_rows(const List *targets, Snapshot snapshot, int wanted);

#endif
