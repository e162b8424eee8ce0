#include "postgres.h"

#include "build/links.h"
#include "kernels/rotation.h"

#define MIN_BUCKET_NODES 512
#define MAX_BUFFERED (128 * 1024)

/* A piece is named by its position, then this many bits of length. */
#define LENGTH_BITS 20

typedef union Word
{
    uint64 piece_before;
    struct
    {
        NodeNumber to;
        uint32 from : 32 - PRIORITY_BITS; /* within the bucket */
        uint32 priority : PRIORITY_BITS;
    };
} Word;

StaticAssertDecl(sizeof(Word) == sizeof(uint64), "LINKS is an array of words");

struct LinkWriter
{
    Build *build;
    int capacity;
    int count;
    Word *offers;
    uint16 *buckets;
    uint32 *places; /* for each bucket: its count of offers, and while flushing its next place */
    Word *pieces;
};

static uint32
count_buckets(const Shared *shared)
{
    return (shared->nodes - 1) / shared->bucket_nodes + 1;
}

void
links_prepare(Build *build)
{
    Shared *shared = build->shared;
    uint32 per_page = build->index.layout.slots_per_page;
    uint32 least = Max(MIN_BUCKET_NODES, shared->nodes / MAX_BUCKETS);

    shared->bucket_nodes = (least / per_page + 1) * per_page;
    Assert(shared->bucket_nodes <= 1U << (32 - PRIORITY_BITS));
    pg_atomic_init_u64(&shared->link_words, 0);
    for (uint32 i = 0; i < count_buckets(shared); i++)
        pg_atomic_init_u64(&shared->last_pieces[i], 0);
}

LinkWriter *
links_begin(Build *build)
{
    LinkWriter *writer = palloc(sizeof(LinkWriter));
    uint32 buckets = count_buckets(build->shared);
    int capacity =
        (int) Min(MAX_BUFFERED, (uint64) build->shared->nodes * build_list_length(build));

    *writer = (LinkWriter){
        .build = build,
        .capacity = capacity,
        .offers = palloc(capacity * sizeof(Word)),
        .buckets = palloc(capacity * sizeof(uint16)),
        .places = palloc0(buckets * sizeof(uint32)),
        .pieces = palloc((capacity + buckets) * sizeof(Word)),
    };
    return writer;
}

void
links_offer(LinkWriter *writer, NodeNumber from, NodeNumber to, int priority)
{
    uint32 size = writer->build->shared->bucket_nodes;
    uint32 bucket = from / size;

    writer->offers[writer->count] = (Word){.to = to, .from = from % size, .priority = priority};
    writer->buckets[writer->count] = (uint16) bucket;
    writer->places[bucket]++;
    if (++writer->count == writer->capacity)
        links_flush(writer);
}

/* Nobody reads a piece before the step is over, so it can be named before it is written. */
void
links_flush(LinkWriter *writer)
{
    Shared *shared = writer->build->shared;
    uint32 buckets = count_buckets(shared);
    uint32 words = writer->count;
    uint32 place = 0;

    for (uint32 i = 0; i < buckets; i++)
        words += writer->places[i] > 0;

    uint64 start = pg_atomic_fetch_add_u64(&shared->link_words, words);

    for (uint32 i = 0; i < buckets; i++)
    {
        uint32 length = writer->places[i] + 1;

        if (length == 1)
            continue;
        writer->pieces[place].piece_before = pg_atomic_exchange_u64(
            &shared->last_pieces[i], (start + place) << LENGTH_BITS | length);
        writer->places[i] = place + 1;
        place += length;
    }
    for (int i = 0; i < writer->count; i++)
        writer->pieces[writer->places[writer->buckets[i]]++] = writer->offers[i];
    scratch_write(&writer->build->arrays[LINKS], start, words, writer->pieces);
    memset(writer->places, 0, buckets * sizeof(uint32));
    writer->count = 0;
}

void
links_gather(Build *build, NodeNumber first, Shortlist *lists)
{
    Shared *shared = build->shared;
    uint64 piece = pg_atomic_read_u64(&shared->last_pieces[first / shared->bucket_nodes]);

    while (piece != 0)
    {
        Stream words =
            stream_open(&build->arrays[LINKS], piece >> LENGTH_BITS, piece % (1 << LENGTH_BITS));
        const Word *word = stream_read(&words);

        piece = word->piece_before;
        while ((word = stream_read(&words)) != NULL)
        {
            int32 tie =
                (int32) (scramble((uint64) word->from << 32 | word->to) >> (64 - LINK_TIE_BITS));

            shortlist_add(&lists[word->from], word->priority << LINK_TIE_BITS | tie, word->to);
        }
        stream_close(&words);
    }
}
