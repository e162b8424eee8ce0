/* Writes the node pages, each once, straight to the file and the WAL.  No buffer holds them yet. */
#include "postgres.h"

#include "access/xlog.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/smgr.h"

#include "build/joiner.h"
#include "build/team.h"
#include "compat.h"
#include "storage/page.h"
#include "storage/space.h"

/* As many as one WAL record holds. */
#define BATCH_PAGES XLR_MAX_BLOCK_ID

typedef struct PageWriter
{
    Build *build;
    Joiner *joiner;
    int max_offers;
    Shortlist *offers; /* to each node of the bucket */
    char *offer_memory;

    int count;
    BlockNumber blocks[BATCH_PAGES];
    Page pages[BATCH_PAGES];
} PageWriter;

/* Aligned for direct I/O. */
static Page
allocate_pages(Size count)
{
    return (Page) TYPEALIGN(BLCKSZ, palloc((count + 1) * BLCKSZ));
}

static uint32
count_pages(const Build *build)
{
    return (build->shared->nodes - 1) / build->index.layout.slots_per_page + 1;
}

/* Extends the file with a hole, so that processes can write its pages in any order. */
void
reserve_pages(Build *build)
{
    Relation relation = build->index.relation;
    uint64 blocks = (uint64) FIRST_NODE_BLOCK + count_pages(build);

    space_check_size(&build->index, blocks);
    Assert(RelationGetNumberOfBlocks(relation) == FIRST_NODE_BLOCK);
    smgrextend(RelationGetSmgr(relation), MAIN_FORKNUM, (BlockNumber) blocks - 1,
               memset(allocate_pages(1), 0, BLCKSZ), false);
}

static void
flush_pages(PageWriter *writer)
{
    Relation relation = writer->build->index.relation;

    if (writer->count > 0 && RelationNeedsWAL(relation))
    {
        log_newpages(&relation_locator(relation), MAIN_FORKNUM, writer->count, writer->blocks,
                     writer->pages, true);

        /* Has the WAL writer write and sync it, so that the build need not wait for the disk. */
        XLogSetAsyncXactLSN(XactLastRecEnd);
    }
    for (int i = 0; i < writer->count; i++)
    {
        PageSetChecksumInplace(writer->pages[i], writer->blocks[i]);
        smgrwrite(RelationGetSmgr(relation), MAIN_FORKNUM, writer->blocks[i], writer->pages[i],
                  false);
    }
    writer->count = 0;
}

static GraphNode *
add_slot(PageWriter *writer, SlotId id)
{
    if (slot_position(id) == 0)
    {
        if (writer->count == BATCH_PAGES)
            flush_pages(writer);
        writer->blocks[writer->count] = slot_block(id);
        page_init(writer->pages[writer->count++], PAGE_NODES);
    }

    Assert(writer->count > 0);

    PageHeader page = (PageHeader) writer->pages[writer->count - 1];
    GraphNode *slot = (GraphNode *) ((char *) page + page->pd_lower);

    page->pd_lower += writer->build->index.layout.slot_size;
    return slot;
}

static void
write_bucket(PageWriter *writer, const Task *bucket)
{
    Build *build = writer->build;
    uint32 ground = build->shared->ground_nodes;
    Stream lists = stream_open(&build->arrays[NEAREST], bucket->first, bucket->count);
    Stream parents = stream_open(&build->arrays[PARENTS], bucket->first,
                                 Min(bucket->count, ground - Min(ground, bucket->first)));

    for (uint32 i = 0; i < bucket->count; i++)
        writer->offers[i] = shortlist_init(
            writer->offer_memory + i * shortlist_size(writer->max_offers), writer->max_offers);
    links_gather(build, bucket->first, writer->offers);
    for (uint32 i = 0; i < bucket->count; i++)
    {
        NodeNumber number = bucket->first + i;
        GraphNode *slot = add_slot(writer, build_slot(build, number));

        CHECK_FOR_INTERRUPTS();
        joiner_make_node(writer->joiner, number, stream_read(&lists), &writer->offers[i], slot);
        if (number < ground)
            slot->parent = build_slot(build, *(NodeNumber *) stream_read(&parents));
    }
    flush_pages(writer);
    stream_close(&lists);
    stream_close(&parents);
}

void
write_pages(Build *build)
{
    const Shared *shared = build->shared;
    uint32 bucket_nodes = Min(shared->bucket_nodes, shared->nodes);
    Page memory = allocate_pages(BATCH_PAGES);
    int max_offers = 2 * build_list_length(build);
    Size offer_bytes = bucket_nodes * shortlist_size(max_offers);
    Size budget = build_memory(build);
    PageWriter writer = {
        .build = build,
        .joiner = joiner_new(build, max_offers, budget - Min(offer_bytes, budget * 3 / 4)),
        .max_offers = max_offers,
        .offers = palloc(bucket_nodes * sizeof(Shortlist)),
        .offer_memory = palloc_extended(offer_bytes, MCXT_ALLOC_HUGE),
    };
    Task bucket;

    for (Size i = 0; i < BATCH_PAGES; i++)
        writer.pages[i] = memory + i * BLCKSZ;
    while (team_claim(build, shared->nodes, bucket_nodes, &bucket))
    {
        write_bucket(&writer, &bucket);
        team_advance(build, bucket.count);
    }
}
