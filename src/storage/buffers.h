/* Fast pins and prefetches, from each backend's memory of where it last saw a block. */
#ifndef HNSW_STORAGE_BUFFERS_H
#define HNSW_STORAGE_BUFFERS_H

#include "storage/buf.h"
#include "utils/rel.h"

/* Like ReadBuffer. */
extern Buffer buffer_pin(Relation relation, BlockNumber block);

/* Starts to bring these bytes into the CPU's cache or, failing that, the block into memory. */
extern void buffer_prefetch(Relation relation, BlockNumber block, int offset, int bytes);

/* Whether this backend's recent reads have waited for a disk. */
extern bool buffer_reads_are_slow(void);

#endif
