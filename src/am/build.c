#include "postgres.h"

#include "access/tableam.h"

#include "am/am.h"
#include "storage/index.h"

static void
add_row(Relation relation, ItemPointer tid, Datum *values, bool *isnull, bool alive, void *state)
{
    hnsw_insert(relation, values, isnull, tid, NULL, UNIQUE_CHECK_NO, false, NULL);
    ((IndexBuildResult *) state)->index_tuples++;
}

IndexBuildResult *
hnsw_build(Relation heap, Relation relation, IndexInfo *info)
{
    IndexBuildResult *result = palloc0(sizeof(IndexBuildResult));

    index_format(relation, MAIN_FORKNUM);
    result->heap_tuples =
        table_index_build_scan(heap, relation, info, true, true, add_row, result, NULL);
    return result;
}

char *
hnsw_build_phase_name(int64 phase)
{
    return NULL;
}
