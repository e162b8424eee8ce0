/*
 * A graph's key is a 64-bit hash of the key columns, from their types' own hash functions.  The
 * executor rechecks the columns, so keys that collide cost only time.
 */
#ifndef HNSW_AM_KEY_H
#define HNSW_AM_KEY_H

#include "access/skey.h"

#include "storage/index.h"

extern uint64 key_of_row(const HnswIndex *index, const Datum *values, const bool *isnull);

/* The graphs that a scan's conditions allow. */
typedef struct KeySet
{
    bool any; /* some key column is not bound, so every graph may match */
    int count;
    uint64 *keys; /* distinct */
} KeySet;

extern KeySet keys_of_scan(const HnswIndex *index, const ScanKeyData *conditions, int count);

#endif
