#include "postgres.h"

#include "miscadmin.h"

#include "am/dead_set.h"
#include "kernels/rotation.h"
#include "storage/page.h"
#include "storage/reader.h"

#define SIGNATURE_WORDS ((int) (sizeof(Signature) / sizeof(uint64)))

static void *
allocate_zeroes(size_t size)
{
    return palloc_extended(size, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
}

void
dead_set_init(DeadSet *set, const HnswIndex *index, BlockNumber blocks, size_t memory)
{
    *set = (DeadSet){
        .index = index,
        .blocks = blocks,
        .word_count = (BlockNumber) Min(blocks, memory / sizeof(uint32)),
    };
    set->words = allocate_zeroes(set->word_count * sizeof(uint32));
    if (blocks * (sizeof(uint32) + sizeof(Signature)) <= memory)
        set->targets = allocate_zeroes(blocks * sizeof(Signature));
}

static void
signature_add(Signature *signature, SlotId id)
{
    uint64 hash = scramble(id);

    signature->bits[hash / 64 % SIGNATURE_WORDS] |= UINT64CONST(1) << hash % 64;
}

static uint32 *
word_of(const DeadSet *set, SlotId id)
{
    return &set->words[slot_block(id) % set->word_count];
}

void
dead_set_add(DeadSet *set, SlotId id)
{
    /* A tower that has grown past the swept blocks is freed by the next VACUUM. */
    if (slot_block(id) >= set->blocks)
        return;
    *word_of(set, id) |= 1U << slot_position(id);
    signature_add(&set->signature, id);
    set->count++;
}

/* The slot need not exist, nor its page hold nodes. */
static bool
is_dead_on_disk(const HnswIndex *index, SlotId id)
{
    PGAlignedBlock copy;

    if (slot_position(id) >= page_copy_nodes(index, slot_block(id), NULL, &copy))
        return false;

    const GraphNode *node = page_node(index, copy.data, id);

    return node != NULL && node_is_dead(node);
}

bool
dead_set_has(const DeadSet *set, SlotId id)
{
    if (slot_block(id) >= set->blocks || !(*word_of(set, id) >> slot_position(id) & 1))
        return false;
    return set->word_count == set->blocks || is_dead_on_disk(set->index, id);
}

SlotId
dead_set_next(const DeadSet *set, SlotId after)
{
    for (uint64 id = (uint64) after + 1; id < (uint64) set->blocks * MAX_PAGE_SLOTS; id++)
    {
        if (*word_of(set, (SlotId) id) == 0)
            id |= MAX_PAGE_SLOTS - 1;
        else if (dead_set_has(set, (SlotId) id))
            return (SlotId) id;
    }
    return NO_SLOT;
}

void
dead_set_note_edges(DeadSet *set, BlockNumber block, const GraphNode *node)
{
    for (int i = 0; set->targets != NULL && i < node->degree; i++)
        signature_add(&set->targets[block], node_edge(&set->index->layout, node, i)->target);
}

bool
dead_set_may_touch(const DeadSet *set, BlockNumber block)
{
    uint64 common = 0;

    if (set->targets == NULL || block >= set->blocks)
        return true;
    for (int i = 0; i < SIGNATURE_WORDS; i++)
        common |= set->targets[block].bits[i] & set->signature.bits[i];
    return common != 0;
}
