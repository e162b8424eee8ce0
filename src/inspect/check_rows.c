/* Checks the index's rows against the table's. */
#include "postgres.h"

#include "common/hashfn.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"

#include "am/input.h"
#include "am/key.h"
#include "inspect/check.h"

typedef struct RowScan
{
    Check *check;
    MemoryContext row_memory;
} RowScan;

/* Every SIMD path encodes a value to the same bits, so codes can be compared by their hashes. */
Facts
facts_of_node(const Layout *layout, const GraphNode *node)
{
    float fields[] = {node->scale, node->error, node->squared_norm, node->nonzeros};
    uint64 seed = hash_bytes_extended((const unsigned char *) fields, sizeof(fields), node->hash);

    return (Facts){
        .graph = node->graph,
        .fingerprint = hash_bytes_extended(node_code(node),
                                           layout->edges_offset - (int) sizeof(GraphNode), seed),
        .placement = PLACE_GRAPH,
        .unfinished = !(node->flags & NODE_SHARABLE),
    };
}

static uint64
subject_of(Tid tid)
{
    return (uint64) tid.parts[0] << 32 | (uint64) tid.parts[1] << 16 | tid.parts[2];
}

static ItemPointerData
pointer_of(uint64 subject)
{
    return tid_to_pointer(
        (Tid){{(uint16) (subject >> 32), (uint16) (subject >> 16), (uint16) subject}});
}

void
check_list_row(Check *check, Tid tid, Facts facts)
{
    ledger_add(check->rows, subject_of(tid), SIDE_LISTED, facts);
}

static Facts
facts_of_value(const HnswIndex *index, uint64 key, const struct varlena *value)
{
    if (!index_has_layout(index))
        index_damaged(index, "the table has values, but the metapage has no layout");

    Probe *probe = input_new_probe(index, value);
    Placement placement = input_set_probe(index, probe, value, false);
    PGAlignedBlock node;

    if (placement != PLACE_GRAPH)
        return (Facts){.graph = key, .placement = placement};
    input_make_node(probe, value, key, (GraphNode *) node.data);
    return facts_of_node(&index->layout, (GraphNode *) node.data);
}

static void
add_table_row(Relation relation, ItemPointer tid, Datum *values, bool *isnull, bool alive,
              void *context)
{
    RowScan *scan = context;
    const HnswIndex *index = scan->check->index;
    MemoryContext caller = MemoryContextSwitchTo(scan->row_memory);
    Facts facts = {.graph = key_of_row(index, values, isnull), .placement = PLACE_NULL};

    if (!isnull[index->key_columns])
        facts = facts_of_value(index, facts.graph, PG_DETOAST_DATUM(values[index->key_columns]));
    MemoryContextSwitchTo(caller);
    MemoryContextReset(scan->row_memory);
    ledger_add(scan->check->rows, subject_of(tid_from_pointer(tid)), SIDE_EXISTS, facts);
}

/* A dead row keeps its line pointer until VACUUM has removed it from every index. */
static bool
has_line_pointer(Relation heap, ItemPointer tid)
{
    BlockNumber block = ItemPointerGetBlockNumber(tid);
    OffsetNumber offset = ItemPointerGetOffsetNumber(tid);

    if (heap->rd_tableam != GetHeapamTableAmRoutine())
        return true;
    if (block >= RelationGetNumberOfBlocks(heap))
        return false;

    Buffer buffer = ReadBuffer(heap, block);
    Page page = BufferGetPage(buffer);

    LockBuffer(buffer, BUFFER_LOCK_SHARE);

    bool used = offset <= PageGetMaxOffsetNumber(page) && ItemIdIsUsed(PageGetItemId(page, offset));

    UnlockReleaseBuffer(buffer);
    return used;
}

/* These return what is wrong with the row, or NULL. */
static const char *
judge_unmatched(const Check *check, ItemPointerData tid)
{
    if (!has_line_pointer(check->target->heap, &tid))
        return "is indexed but is not in the table";
    if (table_index_fetch_tuple_check(check->target->heap, &tid, check->snapshot, NULL))
        return "is indexed but does not belong in the index";
    return NULL;
}

static const char *
judge_row(const Check *check, const Account *account)
{
    const Facts *wanted = &account->facts[SIDE_EXISTS];
    const Facts *found = &account->facts[SIDE_LISTED];

    if (account->count[SIDE_LISTED] != 1)
        return account->count[SIDE_LISTED] == 0 ? "is not indexed" : "is indexed more than once";
    if (account->count[SIDE_EXISTS] == 0)
        return judge_unmatched(check, pointer_of(account->subject));
    if (found->graph != wanted->graph)
        return "is indexed under another key";
    if (found->placement != wanted->placement)
        return "is on the wrong list for its value";
    if (found->fingerprint != wanted->fingerprint)
        return "has a node that does not match its value";
    return found->unfinished ? "is on a node whose insert did not finish" : NULL;
}

static void
audit_row(const Account *account, void *context)
{
    const Check *check = context;
    const char *damage = judge_row(check, account);
    ItemPointerData tid = pointer_of(account->subject);

    if (damage != NULL)
        index_damaged(check->index, "row (%u,%u) %s", ItemPointerGetBlockNumber(&tid),
                      ItemPointerGetOffsetNumber(&tid), damage);
}

void
check_rows(Check *check)
{
    RowScan scan = {
        .check = check,
        .row_memory =
            AllocSetContextCreate(CurrentMemoryContext, "hnsw checked row", ALLOCSET_DEFAULT_SIZES),
    };

    target_scan_rows(check->target, check->snapshot, add_table_row, &scan);
    ledger_audit(check->rows, audit_row, check);
}
