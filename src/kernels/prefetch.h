/* Starts to bring memory into the CPU's cache.  An address that is not valid does no harm. */
#ifndef HNSW_KERNELS_PREFETCH_H
#define HNSW_KERNELS_PREFETCH_H

#include <stddef.h>
#include <stdint.h>

#define CPU_LINE 64

static inline void
prefetch_bytes(const void *start, size_t size)
{
    size_t lead = (uintptr_t) start % CPU_LINE;

    for (size_t at = 0; at < lead + size; at += CPU_LINE)
        __builtin_prefetch((const char *) start - lead + at);
}

#endif
