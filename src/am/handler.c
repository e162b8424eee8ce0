/* The access methods hnsw and ivfflat, which differ only in their options and a notice. */
#include "postgres.h"

#include "commands/vacuum.h"

#include "am/am.h"
#include "am/options.h"
#include "compat.h"
#include "storage/index.h"

PG_FUNCTION_INFO_V1(hnsw_handler);
PG_FUNCTION_INFO_V1(hnsw_ivfflat_handler);

void
hnsw_build_empty(Relation relation)
{
    index_format(relation, INIT_FORKNUM);
}

static IndexAmRoutine *
make_routine(void)
{
    IndexAmRoutine *routine = makeNode(IndexAmRoutine);

    routine->amsupport = DISTANCE_PROC;
    routine->amcanorderbyop = true;
    routine->amcanmulticol = true;
    routine->amoptionalkey = true;
    routine->amsearcharray = true;
    routine->amsearchnulls = true;
    routine->amusemaintenanceworkmem = true;
    routine->amparallelvacuumoptions = VACUUM_OPTION_PARALLEL_BULKDEL;
    allow_parallel_build(routine);

    routine->ambuild = hnsw_build;
    routine->ambuildempty = hnsw_build_empty;
    routine->ambuildphasename = hnsw_build_phase_name;
    routine->aminsert = hnsw_insert;
    routine->ambulkdelete = hnsw_bulk_delete;
    routine->amvacuumcleanup = hnsw_vacuum_cleanup;
    routine->amcostestimate = hnsw_cost_estimate;
    routine->amoptions = options_parse_hnsw;
    routine->amvalidate = hnsw_validate;
    routine->ambeginscan = hnsw_begin_scan;
    routine->amrescan = hnsw_rescan;
    routine->amgettuple = hnsw_get_tuple;
    routine->amendscan = hnsw_end_scan;
    return routine;
}

Datum
hnsw_handler(PG_FUNCTION_ARGS)
{
    PG_RETURN_POINTER(make_routine());
}

static IndexBuildResult *
build_for_ivfflat(Relation heap, Relation relation, IndexInfo *info)
{
    ereport(
        NOTICE,
        errmsg("ivfflat index \"%s\" is built as an HNSW graph", RelationGetRelationName(relation)),
        errdetail("lists and the ivfflat.* settings have no effect; hnsw.ef_search applies."));
    return hnsw_build(heap, relation, info);
}

Datum
hnsw_ivfflat_handler(PG_FUNCTION_ARGS)
{
    IndexAmRoutine *routine = make_routine();

    routine->ambuild = build_for_ivfflat;
    routine->amoptions = options_parse_ivfflat;
    PG_RETURN_POINTER(routine);
}
