/*
 * hnsw_check accepts every state that a crash or a cancel can leave, and no other.
 *
 * On a primary a ShareLock keeps writers out.  Nothing can hold back a standby's replay, so there a
 * finding counts as damage only if replay stood still.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "access/xlogrecovery.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "inspect/check.h"
#include "inspect/walk.h"

#define LEDGERS 3

PG_FUNCTION_INFO_V1(hnsw_check);

void
slot_damaged(const Check *check, SlotId id, const char *damage)
{
    index_damaged(check->index, "slot %d of block %u %s", slot_position(id), slot_block(id),
                  damage);
}

static void
check_index(Target *target)
{
    /* A transaction's older snapshot may see rows that an index built since then lacks. */
    Check check = {
        .target = target,
        .index = &target->index,
        .snapshot = RegisterSnapshot(GetLatestSnapshot()),
        .rows = ledger_begin(maintenance_work_mem / LEDGERS),
        .cells = ledger_begin(maintenance_work_mem / LEDGERS),
        .members = ledger_begin(maintenance_work_mem / LEDGERS),
    };

    check.meta = index_read_meta(check.index);
    check.blocks = RelationGetNumberOfBlocks(target->index.relation);
    check.node_slots = palloc0(check.blocks);
    if (memcmp(&check.meta.layout, &check.index->layout, sizeof(Layout)) != 0)
        index_damaged(check.index, "the metapage's layout has changed");
    if (check.blocks <= TOP_BLOCK)
        index_damaged(check.index, "block %u is missing", TOP_BLOCK);
    walk_slots(check.index, check.blocks, (SlotVisitor){check_node, check_cell, &check});
    check_cell_links(&check);
    check_trees(&check);
    check_rows(&check);
    UnregisterSnapshot(check.snapshot);
}

static void
check_during_recovery(Target *target)
{
    MemoryContext memory = CurrentMemoryContext;
    XLogRecPtr start = GetXLogReplayRecPtr(NULL);

    PG_TRY();
    {
        check_index(target);
    }
    PG_CATCH();
    {
        if (geterrcode() != ERRCODE_INDEX_CORRUPTED ||
            (GetCurrentReplayRecPtr(NULL) <= start && RecoveryInProgress()))
            PG_RE_THROW();
        MemoryContextSwitchTo(memory);
        FlushErrorState();
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("could not check index \"%s\" while WAL was being replayed",
                       RelationGetRelationName(target->index.relation)),
                errhint("Call pg_wal_replay_pause() first, or run the check on the primary."));
    }
    PG_END_TRY();
}

Datum
hnsw_check(PG_FUNCTION_ARGS)
{
    List *indexes = target_list(PG_GETARG_OID(0));
    bool in_recovery = RecoveryInProgress();
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "hnsw check", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    ListCell *cell;

    foreach (cell, indexes)
    {
        Target target;

        if (!target_open(&target, lfirst_oid(cell), in_recovery ? AccessShareLock : ShareLock))
            continue;
        if (in_recovery)
            check_during_recovery(&target);
        else
            check_index(&target);
        target_close(&target);
        MemoryContextReset(memory);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    PG_RETURN_VOID();
}
