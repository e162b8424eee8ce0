/*
 * A node as it is stored: a GraphNode, then its code, then its edges.
 *
 * This is on-disk format; storage/format.h has the rest.
 */
#ifndef HNSW_GRAPH_NODE_H
#define HNSW_GRAPH_NODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Names a slot.  Slots never move. */
typedef uint32_t SlotId;

#define NO_SLOT 0
#define MAX_DEGREE 200
#define MAX_LEVEL 24
#define NODE_TIDS 2

/* The first byte of every slot. */
typedef enum SlotKind
{
    SLOT_FREE = 0,
    SLOT_NODE = 1,
    SLOT_GRAPH = 2,
    SLOT_DIRECTORY = 3,
    SLOT_TIDS = 4,
    SLOT_MEMBERS = 5,
} SlotKind;

/* The bytes of an ItemPointerData.  All zero in an unused place. */
typedef struct Tid
{
    uint16_t parts[3];
} Tid;

/* A chain of cells.  Those before `open` had no room when an insert last passed them. */
typedef struct Chain
{
    SlotId head;
    SlotId open;
} Chain;

#define NODE_DEAD 0x01     /* it has no rows and never will; it still routes searches */
#define NODE_SHARABLE 0x02 /* its graph lists it, so rows with an equal value may join it */

typedef struct GraphNode
{
    uint8_t kind;
    uint8_t level;
    uint8_t flags;
    uint8_t degree;
    union
    {
        SlotId parent; /* on the ground: whose pinned edge leads here; itself for a root */
        SlotId down;   /* above: the same vector one level lower */
    };
    uint64_t graph; /* the hash of the key columns, or 0 */
    uint64_t hash;  /* of the original value */
    SlotId up;
    float scale;         /* of the code's elements */
    float error;         /* bounds the distance from the code to the value that it stands for */
    float squared_norm;  /* of that value */
    Chain more_tids;     /* on the ground only, like tids */
    Tid tids[NODE_TIDS]; /* equal values share a node */
    uint16_t nonzeros;   /* entries in a sparse code */
    uint16_t unused;
} GraphNode;

_Static_assert(sizeof(GraphNode) == 64, "the node header is on-disk format");

typedef struct SparseEntry
{
    int32_t index;
    float value;
} SparseEntry;

/* Never evicted: pinned edges form a tree that reaches every ground node from the root. */
#define EDGE_PINNED 0x01

/* Under inner product a float follows, the target's squared_norm.  Then comes the sketch. */
typedef struct __attribute__((packed, may_alias)) Edge
{
    SlotId target;
    uint16_t length; /* a short float: the distance between the two codes */
    uint16_t factor; /* a short float: k of graph/estimate.h */
    uint8_t score;   /* 0 if diverse; see graph/edges.h */
    uint8_t flags;
} Edge;

_Static_assert(sizeof(Edge) == 10, "the edge header is on-disk format");

/* A short float is a non-negative float without its sign and its last 15 bits. */
static inline uint16_t
short_float(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return (uint16_t) ((bits + 0x4000) >> 15);
}

static inline float
long_float(uint16_t short_bits)
{
    uint32_t bits = (uint32_t) short_bits << 15;
    float value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

static inline bool
tid_is_used(const Tid *tid)
{
    return tid->parts[2] != 0;
}

static inline bool
node_is_dead(const GraphNode *node)
{
    return (node->flags & NODE_DEAD) != 0;
}

static inline void *
node_code(const GraphNode *node)
{
    return (char *) node + sizeof(GraphNode);
}

#endif
