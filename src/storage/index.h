/* An open index: its relation, and what its metapage says. */
#ifndef HNSW_STORAGE_INDEX_H
#define HNSW_STORAGE_INDEX_H

#include "utils/rel.h"

#include "storage/format.h"
#include "types/value.h"

typedef struct HnswIndex
{
    Relation relation;
    ValueKind value_kind;
    Metric metric;
    int key_columns;
    Layout layout;
} HnswIndex;

/* Reads the metapage, or a cached copy, and refuses a format that we cannot read. */
extern void index_load(HnswIndex *index, Relation relation);

/* Writes the metapage and the top cell into an empty fork. */
extern void index_format(Relation relation, ForkNumber fork);

static inline bool
index_has_layout(const HnswIndex *index)
{
    return index->layout.slot_size != 0;
}

/* Stores this layout unless another backend stored one first, and loads the one that stands. */
extern void index_fix_layout(HnswIndex *index, const Layout *layout);

extern Meta index_read_meta(const HnswIndex *index);
extern void index_set_repair_wanted(const HnswIndex *index, bool wanted);

extern void index_damaged(const HnswIndex *index, const char *format, ...) pg_attribute_printf(2, 3)
    __attribute__((noreturn));

/* Raises an error on a walk along links that keeps coming round to slots it has passed. */
typedef struct LoopGuard
{
    SlotId mark;
    uint32 steps;
    uint32 returns;
} LoopGuard;

extern void loop_guard_step(const HnswIndex *index, LoopGuard *guard, SlotId id);

#endif
