#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "port/pg_bitutils.h"
#include "portability/instr_time.h"
#include "storage/buf_internals.h"
#include "storage/bufmgr.h"
#include "storage/smgr.h"
#include "utils/memutils.h"

#include "compat.h"
#include "storage/buffers.h"
#include "storage/index.h"

#define MAX_HINTS (1 << 20)

/* ReadRecentBuffer does not count as a use, so below this count a page goes through ReadBuffer. */
#define MIN_USAGE_COUNT 2

/* After a read that takes this long, so many more are expected to wait for the disk. */
#define SLOW_READ_MICROSECONDS 40
#define SLOW_READ_MEMORY 128

/* Direct-mapped and unverified: an entry may be stale, or about another relation. */
static Buffer *hints;
static uint32 hint_mask;

static int slow_reads_left;

static Buffer *
hint_for(Relation relation, BlockNumber block)
{
    if (unlikely(hints == NULL))
    {
        uint32 count = pg_nextpower2_32(Min(NBuffers, MAX_HINTS / 2) * 2);

        /* Unlike palloc0, calloc leaves the pages that are never used untouched. */
        hints = calloc(count, sizeof(Buffer));
        if (hints == NULL)
            ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
        hint_mask = count - 1;
    }
    return &hints[(RelationGetRelid(relation) * 0x9E3779B1U + block) & hint_mask];
}

/* Reads the descriptor without its lock, so the answer is only a guess. */
static bool
seems_to_hold(Buffer buffer, BlockNumber block)
{
    return buffer > 0 && GetBufferDescriptor(buffer - 1)->tag.blockNum == block;
}

static bool
pin_hinted(Relation relation, BlockNumber block, Buffer hint)
{
    if (!seems_to_hold(hint, block) ||
        BUF_STATE_GET_USAGECOUNT(pg_atomic_read_u32(&GetBufferDescriptor(hint - 1)->state)) <
            MIN_USAGE_COUNT ||
        !ReadRecentBuffer(relation_locator(relation), MAIN_FORKNUM, block, hint))
        return false;

    /* ReadRecentBuffer leaves these out. */
    pgstat_count_buffer_read(relation);
    pgstat_count_buffer_hit(relation);
    if (VacuumCostActive)
        VacuumCostBalance += VacuumCostPageHit;
    return true;
}

/* The last known size will do for all but the newest blocks, as truncation invalidates it. */
static bool
block_exists(Relation relation, BlockNumber block)
{
    BlockNumber known = RelationGetSmgr(relation)->smgr_cached_nblocks[MAIN_FORKNUM];

    return (known != InvalidBlockNumber && block < known) ||
           block < RelationGetNumberOfBlocks(relation);
}

static Buffer
read_checked(Relation relation, BlockNumber block)
{
    if (relation->rd_index != NULL && !block_exists(relation, block))
        index_damaged(&(HnswIndex){.relation = relation},
                      "a link leads to block %u, beyond the end of the file", block);
    return ReadBuffer(relation, block);
}

static Buffer
read_timed(Relation relation, BlockNumber block)
{
    instr_time start;
    instr_time elapsed;

    INSTR_TIME_SET_CURRENT(start);

    Buffer buffer = read_checked(relation, block);

    INSTR_TIME_SET_CURRENT(elapsed);
    INSTR_TIME_SUBTRACT(elapsed, start);

    /* One slow read may be a lost time slice; a second soon after is the disk. */
    if (INSTR_TIME_GET_MICROSEC(elapsed) >= SLOW_READ_MICROSECONDS)
        slow_reads_left = Min(slow_reads_left + SLOW_READ_MEMORY / 4, SLOW_READ_MEMORY);
    else if (slow_reads_left > 0)
        slow_reads_left--;
    return buffer;
}

Buffer
buffer_pin(Relation relation, BlockNumber block)
{
    if (RelationUsesLocalBuffers(relation))
        return read_checked(relation, block);

    Buffer *hint = hint_for(relation, block);

    if (!pin_hinted(relation, block, *hint))
        *hint = read_timed(relation, block);
    return *hint;
}

static bool
reads_are_slow(void)
{
    return slow_reads_left > SLOW_READ_MEMORY / 4;
}

/* PrefetchBuffer without its system call, which is wasted on a block that the kernel holds. */
static Buffer
look_up(Relation relation, BlockNumber block)
{
    BufferTag tag;

    InitBufferTag(&tag, &relation_locator(relation), MAIN_FORKNUM, block);

    uint32 hash = BufTableHashCode(&tag);

    LWLockAcquire(BufMappingPartitionLock(hash), LW_SHARED);

    int id = BufTableLookup(&tag, hash);

    LWLockRelease(BufMappingPartitionLock(hash));
    return id + 1;
}

void
buffer_locate(Relation relation, BlockNumber block, int offset, int bytes)
{
    if (RelationUsesLocalBuffers(relation))
        return;

    Buffer *hint = hint_for(relation, block);

    if (reads_are_slow() && !seems_to_hold(*hint, block) && block_exists(relation, block))
        *hint = PrefetchBuffer(relation, MAIN_FORKNUM, block).recent_buffer;
    else if (*hint == InvalidBuffer)
        *hint = look_up(relation, block);
    if (*hint == InvalidBuffer)
        return;
    __builtin_prefetch(GetBufferDescriptor(*hint - 1), 1);

    /* The two ends may lie on different pages of virtual memory. */
    __builtin_prefetch((char *) BufferGetBlock(*hint) + offset);
    __builtin_prefetch((char *) BufferGetBlock(*hint) + offset + bytes - 1);
}

const char *
buffer_guess_page(Relation relation, BlockNumber block)
{
    Buffer hint = RelationUsesLocalBuffers(relation) ? InvalidBuffer : *hint_for(relation, block);

    return seems_to_hold(hint, block) ? BufferGetBlock(hint) : NULL;
}
