/*
 * Finding, taking and freeing slots.
 *
 * A slot is found with no lock held, and taken in the same change that links to it, so that no
 * crash can leak it.  Taking fails if another backend was faster; then find another.
 */
#ifndef HNSW_STORAGE_SPACE_H
#define HNSW_STORAGE_SPACE_H

#include "storage/change.h"

extern SlotId space_find_node(const HnswIndex *index);

/* Returns the slot's draft, to be filled whole, or NULL. */
extern GraphNode *space_take_node(Change *change, SlotId id);

extern void space_free_node(GraphNode *draft);

/* Tells the free space map whether a page has room for a node. */
extern void space_record(const HnswIndex *index, BlockNumber block, bool has_room);

/* Whether a node could go on this page, which may be a copy. */
extern bool space_page_has_room(const HnswIndex *index, Page page, BlockNumber block);

/* A change that takes or frees a cell must include META_SLOT. */
extern SlotId space_find_cell(const HnswIndex *index);

/* Returns the cell's draft, zeroed but for its kind, or NULL. */
extern AnyCell *space_take_cell(Change *change, SlotId id, SlotKind kind);

extern void space_free_cell(Change *change, SlotId id);

/* Raises an error if an index cannot have this many blocks. */
extern void space_check_size(const HnswIndex *index, uint64 blocks);

#endif
