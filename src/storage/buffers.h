/* Fast pins and prefetches, from each backend's memory of where it last saw a block. */
#ifndef HNSW_STORAGE_BUFFERS_H
#define HNSW_STORAGE_BUFFERS_H

#include "storage/buf.h"
#include "utils/rel.h"

/* Like ReadBuffer. */
extern Buffer buffer_pin(Relation relation, BlockNumber block);

/* Starts to load what a pin will touch and the ends of these bytes, from disk if need be. */
extern void buffer_locate(Relation relation, BlockNumber block, int offset, int bytes);

/* Where a located block probably is, or NULL.  Nothing read there may be trusted. */
extern const char *buffer_guess_page(Relation relation, BlockNumber block);

#endif
