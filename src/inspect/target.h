/* The indexes that an inspection function is about, and the rights under which it reads them. */
#ifndef HNSW_INSPECT_TARGET_H
#define HNSW_INSPECT_TARGET_H

#include "access/tableam.h"

#include "storage/index.h"

typedef struct Target
{
    Relation heap;
    HnswIndex index;
    LOCKMODE lock;
} Target;

/*
 * Returns the OIDs of the index itself or, if it is partitioned, of those of its partitions.
 * Raises an error unless it is ours and the user may read its whole table.
 */
extern List *target_list(Oid index_id);

/* Locks the table and the index.  Returns false if there is nothing to read there. */
extern bool target_open(Target *target, Oid index_id, LOCKMODE lock);
extern void target_close(Target *target);

typedef struct SavedRole
{
    Oid user;
    int security;
    int nest_level;
} SavedRole;

/* An index's expressions are its owner's code, and must not run with the caller's rights. */
extern SavedRole target_become_owner(const Target *target);
extern void target_restore_role(SavedRole saved);

/* Offers, as the owner, each row that the snapshot sees and that belongs in the index. */
extern void target_scan_rows(Target *target, Snapshot snapshot, IndexBuildCallback callback,
                             void *context);

#endif
