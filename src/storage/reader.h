/* Reads slots, holding at most one page, under a share lock. */
#ifndef HNSW_STORAGE_READER_H
#define HNSW_STORAGE_READER_H

#include "storage/bufmgr.h"

#include "graph/search.h"
#include "storage/index.h"

typedef struct Reader
{
    NodeSource source;
    const HnswIndex *index;
    Buffer buffer;
    BlockNumber block;
} Reader;

extern void reader_init(Reader *reader, const HnswIndex *index);

/* The node stays valid until the reader's next call.  Returns NULL for a free slot. */
extern const GraphNode *reader_node(Reader *reader, SlotId id);

/* Lets go of the page, and serves interrupts. */
extern void reader_release(Reader *reader);

/* Readies a search of the index that allocates in the current memory context. */
extern void reader_start_search(Reader *reader, Search *search, const Probe *probe, int width);

/* Copies the first `size` bytes of a node.  Returns false for a free slot. */
extern bool node_copy(const HnswIndex *index, SlotId id, GraphNode *copy, int size);

extern void cell_copy(const HnswIndex *index, SlotId id, AnyCell *copy);

/*
 * Copies a page for a sweep, and returns its count of node slots: 0 for a page of another kind.
 * Slots never move, so a sweep meets once each node that was there when it began.
 */
extern int page_copy_nodes(const HnswIndex *index, BlockNumber block, BufferAccessStrategy strategy,
                           PGAlignedBlock *copy);

#endif
