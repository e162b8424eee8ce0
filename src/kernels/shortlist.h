/* Keeps the items with the smallest keys out of a long stream.  Keys are not negative. */
#ifndef HNSW_KERNELS_SHORTLIST_H
#define HNSW_KERNELS_SHORTLIST_H

#include <stddef.h>
#include <stdint.h>

#include "kernels/simd.h"

/* The kernels read, and ignore, up to this many keys past the end of a run. */
#define SHORTLIST_OVERREAD 16

#define SHORTLIST_MAX_SORTED 1024

/* Items gather in no order until there are twice too many, and are then trimmed all at once. */
typedef struct Shortlist
{
    int32_t *keys;
    uint32_t *ids;
    int count;
    int wanted;
    int32_t bound; /* keys from here on cannot be among the wanted */
} Shortlist;

typedef struct ShortlistKernels
{
    /* The items' ids count up from the first. */
    void (*offer)(Shortlist *list, const int32_t *keys, int count, uint32_t first_id);

    /* Leaves only the wanted items.  Between equal keys, the one that came first stays. */
    void (*trim)(Shortlist *list);

    /* Writes the ids in order of key, taking keys that differ only in their last 10 bits as equal.
     */
    void (*sort)(const Shortlist *list, uint32_t *ids);
} ShortlistKernels;

SIMD_DECLARE(ShortlistKernels, shortlist_kernels);

static inline size_t
shortlist_size(int wanted)
{
    return 2 * sizeof(int32_t) * 2 * ((size_t) wanted + SHORTLIST_OVERREAD);
}

static inline Shortlist
shortlist_init(void *memory, int wanted)
{
    uint32_t *ids = (uint32_t *) ((char *) memory + shortlist_size(wanted) / 2);

    return (Shortlist){.keys = memory, .ids = ids, .wanted = wanted, .bound = INT32_MAX};
}

static inline void
shortlist_add(Shortlist *list, int32_t key, uint32_t id)
{
    list->keys[list->count] = key;
    list->ids[list->count] = id;
    list->count += key < list->bound;
    if (list->count >= 2 * list->wanted)
        SIMD_CURRENT(shortlist_kernels)->trim(list);
}

#endif
