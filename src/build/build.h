/*
 * The state of a bulk build, and its steps.  docs/building.md explains the method.
 *
 * Steps hand each other arrays in scratch files, so a process keeps nothing from one to the next.
 * Until it is written, a node has a number: its place among the index's node slots.  The ground
 * nodes come first, graph by graph, and then the towers above them.
 */
#ifndef HNSW_BUILD_BUILD_H
#define HNSW_BUILD_BUILD_H

#include "access/relscan.h"
#include "nodes/execnodes.h"
#include "port/atomics.h"

#include "build/scratch.h"
#include "storage/index.h"

typedef uint32 NodeNumber;

#define NO_NODE PG_UINT32_MAX
#define FIRST_NODE_BLOCK (TOP_BLOCK + 1)

/* Nodes are linked and written a bucket at a time. */
#define MAX_BUCKETS 20000

/* The most nodes that a group holds itself, and the most children that it has. */
#define MAX_RESIDENTS 1024
#define MAX_CHILDREN 256

/* A row of the table. */
typedef struct Row
{
    uint64 graph;
    uint64 draw; /* decides the level; or a Placement, for a row with no node */
    Tid tid;
    uint16 level;
    uint64 code; /* its place in CODES */
} Row;

/* A distinct value of one graph. */
typedef struct Entry
{
    uint64 code;
    uint64 more_tids; /* where its run in TIDS starts, or 0 */
    uint32 rank;      /* the order in which inserts might have come: higher levels first */
    uint32 root;      /* its graph's group */
    uint32 group;
    uint32 tower; /* the number of its node on level 1, less the count of ground nodes */
    Tid second_tid;
    uint16 level;
} Entry;

/*
 * A range of entries that lie near each other, in order of rank.  The earliest are its residents,
 * and its children share the others.  The first groups are the whole graphs.
 */
typedef struct EntryGroup
{
    NodeNumber first;
    uint32 count;
    uint32 residents;
    uint32 first_child;
    uint32 children;
} EntryGroup;

typedef struct GraphRows
{
    uint64 key;
    uint64 outside[PLACE_GRAPH]; /* where each run in TIDS starts, or 0 */
} GraphRows;

typedef enum ArrayName
{
    ROWS,    /* Row, in no order */
    CODES,   /* a node's header and code, for each row that has one */
    TIDS,    /* runs of Tid, each ended by an unused one */
    GRAPHS,  /* GraphRows */
    ENTRIES, /* Entry; once they are grouped, by node number */
    MOVED,   /* Entry, on the way to its child group */
    GROUPS,  /* EntryGroup */
    CENTRES, /* of the groups that are not whole graphs, as floats */
    NODES,   /* header and code, by node number */
    NEAREST, /* for each node, the nearest of lower rank, nearest first, then NO_NODE */
    LINKS,   /* see build/links.h */
    PARENTS, /* NodeNumber, for each ground node */
    ARRAY_COUNT,
} ArrayName;

/* What the processes share.  Plain fields change only between steps. */
typedef struct Shared
{
    pg_atomic_uint64 next_task;
    pg_atomic_uint64 progress;

    pg_atomic_uint64 heap_rows;
    pg_atomic_uint64 rows;
    pg_atomic_uint64 codes;
    pg_atomic_uint32 broken_hot_chain;

    int ef_construction; /* ALTER INDEX can change the option during a concurrent build */
    uint64 tids;
    uint32 graphs;
    uint32 ground_nodes;
    uint32 nodes;

    /* The groups at this depth are being split. */
    int depth;
    uint32 first_group;
    uint32 end_group;
    pg_atomic_uint32 groups;

    uint32 bucket_nodes;
    pg_atomic_uint64 link_words;
    pg_atomic_uint64 last_pieces[MAX_BUCKETS];
} Shared;

typedef struct Build
{
    Relation heap;
    IndexInfo *info;
    HnswIndex index;
    Shared *shared;
    struct Team *team;          /* NULL in a worker, and in a build without workers */
    ParallelTableScanDesc scan; /* NULL in a build without workers */
    int processes;
    Scratch arrays[ARRAY_COUNT];
} Build;

extern void build_open_arrays(Build *build, FileSet *files);
extern void build_close_arrays(Build *build);

/* Sizes the arrays that depend on the layout, if that is fixed. */
extern void build_load_layout(Build *build);

/* The bytes that one process may give to a step's main buffers. */
extern Size build_memory(const Build *build);

/* The length of a list in NEAREST. */
extern int build_list_length(const Build *build);

static inline SlotId
build_slot(const Build *build, NodeNumber number)
{
    uint32 per_page = build->index.layout.slots_per_page;

    return slot_id(FIRST_NODE_BLOCK + number / per_page, (int) (number % per_page));
}

/* The steps that every process runs together, in order. */
extern void collect_rows(Build *build);
extern void plan_groups(Build *build);
extern void assign_entries(Build *build);
extern void move_entries(Build *build);
extern void find_nearest(Build *build);
extern void write_pages(Build *build);

/* The leader's own. */
extern void rank_rows(Build *build);
extern void choose_parents(Build *build);
extern void reserve_pages(Build *build);
extern void write_cells(Build *build);

#endif
