#include "kernels/shortlist.h"

#include "kernels/registers.h"

/* A bit for each of a register's keys that is below the bound. */
KERNEL_INLINE uint32_t
lanes_below(const int32_t *keys, int32_t bound)
{
    RegInt32 lanes = *(const RegInt32 *) keys;

#if defined(ISA_avx512)
    return _mm512_cmplt_epi32_mask((__m512i) lanes, _mm512_set1_epi32(bound));
#elif defined(ISA_avx2)
    return (uint32_t) _mm256_movemask_ps((__m256) (lanes < bound));
#else
    RegInt32 bits = (lanes < bound) & (RegInt32){1, 2, 4, 8};

    return (uint32_t) (bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

/* Appends the chosen lanes.  It may overwrite a register's worth of places. */
KERNEL_INLINE int
append_lanes(const Shortlist *list, int count, uint32_t chosen, RegInt32 keys, RegInt32 ids)
{
#if defined(ISA_avx512)
    _mm512_storeu_si512(list->keys + count, _mm512_maskz_compress_epi32(chosen, (__m512i) keys));
    _mm512_storeu_si512(list->ids + count, _mm512_maskz_compress_epi32(chosen, (__m512i) ids));
    return count + __builtin_popcount(chosen);
#else
    for (; chosen != 0; chosen &= chosen - 1, count++)
    {
        list->keys[count] = keys[__builtin_ctz(chosen)];
        list->ids[count] = (uint32_t) ids[__builtin_ctz(chosen)];
    }
    return count;
#endif
}

/* The keys must be padded to a whole register. */
KERNEL_INLINE int
count_below(const int32_t *keys, int count, int32_t bound)
{
    int below = 0;

    for (int i = 0; i < count; i += REGISTER_FLOATS)
        below += __builtin_popcount(lanes_below(keys + i, bound));
    return below;
}

KERNEL_INLINE void
pad(int32_t *keys, int count)
{
    *(RegInt32 *) (keys + count) = (RegInt32){0} + INT32_MAX;
}

/* Returns a key with no more than the wanted number below it, and no fewer up to it. */
KERNEL_INLINE int32_t
find_cut(const Shortlist *list)
{
    int32_t low = INT32_MAX;
    int32_t high = 0;

    for (int i = 0; i < list->count; i++)
    {
        low = list->keys[i] < low ? list->keys[i] : low;
        high = list->keys[i] > high ? list->keys[i] : high;
    }
    while (low < high)
    {
        int32_t middle = high - (high - low) / 2;
        int below = count_below(list->keys, list->count, middle);

        if (below == list->wanted)
            return middle;
        low = below < list->wanted ? middle : low;
        high = below < list->wanted ? high : middle - 1;
    }
    return low;
}

static void
trim(Shortlist *list)
{
    if (list->count <= list->wanted)
        return;
    pad(list->keys, list->count);

    int32_t cut = find_cut(list);
    int ties = list->wanted - count_below(list->keys, list->count, cut);
    int kept = 0;

    for (int i = 0; i < list->count; i += REGISTER_FLOATS)
    {
        uint32_t chosen = lanes_below(list->keys + i, cut);
        uint32_t equal = ties > 0 ? lanes_below(list->keys + i, cut + 1) & ~chosen : 0;

        for (; equal != 0 && ties > 0; equal &= equal - 1, ties--)
            chosen |= equal & -equal;
        kept = append_lanes(list, kept, chosen, *(RegInt32 *) (list->keys + i),
                            *(RegInt32 *) (list->ids + i));
    }
    list->count = kept;
    list->bound = cut;
}

static void
offer(Shortlist *list, const int32_t *keys, int count, uint32_t first_id)
{
    Shortlist local = *list;

    for (int i = 0; i < count; i += REGISTER_FLOATS)
    {
        uint32_t chosen = lanes_below(keys + i, local.bound);

        if (count - i < REGISTER_FLOATS)
            chosen &= (1U << (count - i)) - 1;
        local.count = append_lanes(&local, local.count, chosen, *(const RegInt32 *) (keys + i),
                                   register_iota() + (int32_t) (first_id + i));
        if (local.count >= 2 * local.wanted)
        {
            list->count = local.count;
            trim(list);
            local = *list;
        }
    }
    list->count = local.count;
}

/* With distinct keys, an item's place is the number of smaller ones. */
static void
sort(const Shortlist *list, uint32_t *ids)
{
    int32_t distinct[SHORTLIST_MAX_SORTED + SHORTLIST_OVERREAD];
    int count = list->count;

    for (int i = 0; i < count; i++)
        distinct[i] = (list->keys[i] & -SHORTLIST_MAX_SORTED) | i;
    pad(distinct, count);
    for (int i = 0; i < count; i++)
        ids[count_below(distinct, count, distinct[i])] = list->ids[i];
}

const ShortlistKernels ISA_SYMBOL(shortlist_kernels) = {offer, trim, sort};
