/*
 * The on-disk format, with graph/node.h and graph/layout.h.  docs/design.md explains it.
 *
 * Block 0 is the metapage.  Every other page is an array of equal slots, either nodes or cells,
 * that starts after the page header and ends at pd_lower.  A page that has held a slot keeps its
 * kind for ever, and the file never shrinks.
 */
#ifndef HNSW_STORAGE_FORMAT_H
#define HNSW_STORAGE_FORMAT_H

#include "storage/bufpage.h"
#include "storage/itemptr.h"

#include "graph/layout.h"
#include "graph/probe.h"
#include "kernels/sketch.h"

#define META_MAGIC 0x57534E48 /* "HNSW" */
#define FORMAT_VERSION 1

/* A SlotId is a block number followed by this many bits of position. */
#define SLOT_POSITION_BITS 5
#define MAX_PAGE_SLOTS (1 << SLOT_POSITION_BITS)
#define MAX_INDEX_BLOCKS ((BlockNumber) 1 << (32 - SLOT_POSITION_BITS))

#define META_BLOCK 0

/* Names the metapage where a slot is expected.  It is not NO_SLOT, and no link may hold it. */
#define META_SLOT ((SlotId) 1)

/* The one graph of an index without key columns, and otherwise the top of the directory. */
#define TOP_BLOCK 1
#define TOP_SLOT ((SlotId) TOP_BLOCK << SLOT_POSITION_BITS)

#define SLOTS_OFFSET ((int) SizeOfPageHeaderData)
#define PAGE_SLOT_BYTES (BLCKSZ - SLOTS_OFFSET - SKETCH_OVERREAD)

typedef enum PageKind
{
    PAGE_META = 1,
    PAGE_NODES = 2,
    PAGE_CELLS = 3,
} PageKind;

/* Tells our pages from other access methods', in the last two bytes. */
#define PAGE_ID 0xFF68

typedef struct PageSpecial
{
    uint32 unused;
    uint16 kind;
    uint16 id;
} PageSpecial;

typedef struct Meta
{
    uint32 magic;
    uint32 version;
    Layout layout;    /* all zero until the first value arrives, and constant after */
    SlotId free_cell; /* the first of a list linked by Cell.next */
    uint8 value_kind; /* ValueKind */
    uint8 key_columns;
    uint8 repair_wanted; /* a VACUUM began to remove rows and has not finished */
    uint8 unused;
} Meta;

#define CELL_SIZE 248
#define CELLS_PER_PAGE Min(MAX_PAGE_SLOTS, PAGE_SLOT_BYTES / CELL_SIZE)
#define CELL_ITEMS 39
#define DIRECTORY_FANOUT 61

/* One link of a Chain.  Items never move, so a chain has holes. */
typedef struct Cell
{
    uint8 kind; /* SLOT_TIDS, SLOT_MEMBERS or SLOT_FREE */
    uint8 unused[3];
    SlotId next;
    SlotId owner;
    Tid items[CELL_ITEMS];
    uint16 padding;
} Cell;

typedef struct GraphCell
{
    uint8 kind; /* SLOT_GRAPH */
    uint8 entry_level;
    uint16 unused;
    SlotId entry;  /* where descents start; NO_SLOT and level 0 if they start at the root */
    uint64 key;    /* GraphNode.graph of its nodes */
    SlotId root;   /* of the tree of pinned edges; NO_SLOT if there is no node */
    Chain members; /* its ground nodes, in an index with key columns */
    Chain outside[PLACE_GRAPH]; /* the rows that have no node, by Placement */
} GraphCell;

/* A trie on a key's digits in base DIRECTORY_FANOUT, lowest first.  Leaves are GraphCells. */
typedef struct DirectoryCell
{
    uint8 kind; /* SLOT_DIRECTORY */
    uint8 unused[3];
    SlotId children[DIRECTORY_FANOUT];
} DirectoryCell;

typedef union AnyCell
{
    uint8 kind;
    Cell link;
    GraphCell graph;
    DirectoryCell directory;
} AnyCell;

StaticAssertDecl(sizeof(Meta) == 48, "the metapage is on-disk format");
StaticAssertDecl(sizeof(Cell) == CELL_SIZE && sizeof(AnyCell) == CELL_SIZE, "cells fill a slot");
StaticAssertDecl(sizeof(Tid) == sizeof(ItemPointerData), "a Tid is an ItemPointerData");

static inline SlotId
slot_id(BlockNumber block, int position)
{
    return block << SLOT_POSITION_BITS | (SlotId) position;
}

static inline BlockNumber
slot_block(SlotId id)
{
    return id >> SLOT_POSITION_BITS;
}

static inline int
slot_position(SlotId id)
{
    return (int) (id & (MAX_PAGE_SLOTS - 1));
}

static inline Tid
tid_from_pointer(const ItemPointerData *pointer)
{
    return (Tid){{pointer->ip_blkid.bi_hi, pointer->ip_blkid.bi_lo, pointer->ip_posid}};
}

static inline ItemPointerData
tid_to_pointer(Tid tid)
{
    return (ItemPointerData){{tid.parts[0], tid.parts[1]}, tid.parts[2]};
}

/* An item of a members chain. */
static inline Tid
tid_from_member(SlotId id)
{
    return (Tid){{(uint16) (id >> 16), (uint16) id, 1}};
}

static inline SlotId
tid_to_member(Tid tid)
{
    return (SlotId) tid.parts[0] << 16 | tid.parts[1];
}

#endif
