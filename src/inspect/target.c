#include "postgres.h"

#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "am/am.h"
#include "inspect/target.h"

static void
require_whole_table(Oid table)
{
    if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
        pg_attribute_aclcheck_all(table, GetUserId(), ACL_SELECT, ACLMASK_ALL) != ACLCHECK_OK)
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(table));
    if (check_enable_rls(table, InvalidOid, true) == RLS_ENABLED)
        ereport(
            ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied to inspect an index of table \"%s\"", get_rel_name(table)),
            errdetail("Row-level security limits the rows that you may read."));
}

static bool
is_our_index(Oid id)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(id));

    if (!HeapTupleIsValid(tuple))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", id));

    FormData_pg_class *class = (FormData_pg_class *) GETSTRUCT(tuple);
    bool is_index = class->relkind == RELKIND_INDEX || class->relkind == RELKIND_PARTITIONED_INDEX;
    Oid method = class->relam;

    ReleaseSysCache(tuple);
    return is_index && GetIndexAmRoutineByAmId(method, false)->amcostestimate == hnsw_cost_estimate;
}

List *
target_list(Oid index_id)
{
    List *leaves = NIL;
    ListCell *cell;

    if (!is_our_index(index_id))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not an hnsw index", get_rel_name(index_id)));
    require_whole_table(IndexGetRelation(index_id, false));
    foreach (cell, find_all_inheritors(index_id, NoLock, NULL))
    {
        if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_INDEX)
            leaves = lappend_oid(leaves, lfirst_oid(cell));
    }
    return leaves;
}

static bool
is_readable(Relation relation)
{
    const char *name = RelationGetRelationName(relation);

    if (RELATION_IS_OTHER_TEMP(relation))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot access temporary indexes of other sessions"));
    if (!relation->rd_index->indisvalid)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("index \"%s\" is not valid", name),
                errhint("Wait for its concurrent build to end, or rebuild it with REINDEX."));
    if (RelationIsPermanent(relation) || !RecoveryInProgress())
        return true;
    ereport(NOTICE, errmsg("skipping unlogged index \"%s\" during recovery", name));
    return false;
}

/* The table is locked first, as by every command.  Either may have been dropped meanwhile. */
bool
target_open(Target *target, Oid index_id, LOCKMODE lock)
{
    Oid table = IndexGetRelation(index_id, true);

    *target = (Target){.lock = lock};
    if (!OidIsValid(table) || (target->heap = try_relation_open(table, lock)) == NULL)
        return false;

    Relation relation = target->index.relation = try_relation_open(index_id, lock);

    if (relation == NULL || IndexGetRelation(index_id, true) != table || !is_readable(relation))
    {
        target_close(target);
        return false;
    }
    index_load(&target->index, relation);
    return true;
}

void
target_close(Target *target)
{
    if (target->index.relation != NULL)
        relation_close(target->index.relation, target->lock);
    relation_close(target->heap, target->lock);
}

SavedRole
target_become_owner(const Target *target)
{
    SavedRole saved;

    GetUserIdAndSecContext(&saved.user, &saved.security);
    SetUserIdAndSecContext(target->heap->rd_rel->relowner,
                           saved.security | SECURITY_RESTRICTED_OPERATION);
    saved.nest_level = NewGUCNestLevel();
    set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
                      GUC_ACTION_SAVE, true, 0, false);
    return saved;
}

void
target_restore_role(SavedRole saved)
{
    AtEOXact_GUC(false, saved.nest_level);
    SetUserIdAndSecContext(saved.user, saved.security);
}

void
target_scan_rows(Target *target, Snapshot snapshot, IndexBuildCallback callback, void *context)
{
    SavedRole saved = target_become_owner(target);
    IndexInfo *info = BuildIndexInfo(target->index.relation);

    /* As for a concurrent build, the snapshot decides.  The callee ends the scan. */
    info->ii_Concurrent = true;
    table_index_build_scan(target->heap, target->index.relation, info, true, false, callback,
                           context,
                           table_beginscan_strat(target->heap, snapshot, 0, NULL, true, false));
    target_restore_role(saved);
}
