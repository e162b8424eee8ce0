/*
 * Puts groups of rows in the operator's exact order, within a memory limit.
 *
 * The group with the lowest bound leaves at once if its interval is clear of the next.  If not it
 * is settled, and takes its place again.
 */
#ifndef HNSW_AM_RANKING_H
#define HNSW_AM_RANKING_H

#include "lib/pairingheap.h"
#include "utils/tuplesort.h"

#include "am/rows.h"

/* As settle(). */
typedef bool (*SettleFunction)(void *context, RowGroup *rows);

/* Groups in a sort, by their lower bounds. */
typedef struct Spill
{
    Tuplesortstate *sort;
    TupleTableSlot *in;
    TupleTableSlot *out;
    bool is_sorted;
    bool has_head;
    RowGroup head;
} Spill;

typedef struct Ranking
{
    SettleFunction settle;
    void *context;
    size_t memory_limit;
    pairingheap heap;
    size_t count;    /* in the heap */
    int64 discarded; /* groups that settle turned down */
    Spill spill;
} Ranking;

/* All calls allocate in the current memory context, which must be the same each time. */
extern void ranking_init(Ranking *ranking, size_t memory_limit, SettleFunction settle,
                         void *context);
extern void ranking_end(Ranking *ranking);

extern void ranking_add(Ranking *ranking, const RowGroup *rows);

/* Once this is true, every group that will ever be added must be added before the next take. */
static inline bool
ranking_has_spilled(const Ranking *ranking)
{
    return ranking->spill.sort != NULL;
}

/* The lowest bound of any group, or SORT_KEY_NULL. */
extern SortKey ranking_lowest(Ranking *ranking);

/* Forgets the groups whose lower bound is below this key. */
extern void ranking_drop_below(Ranking *ranking, SortKey key);

typedef enum RankingStep
{
    RANKING_EMPTY,
    RANKING_TAKEN,
    RANKING_AGAIN, /* a group was settled or discarded */
} RankingStep;

/* A group that may reach below `floor` is settled before it leaves, as is the last one. */
extern RankingStep ranking_take(Ranking *ranking, SortKey floor, RowGroup *rows);

#endif
