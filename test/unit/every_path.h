/* Runs a test's checks on each SIMD path, with the same random numbers. */
#ifndef HNSW_TEST_EVERY_PATH_H
#define HNSW_TEST_EVERY_PATH_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/simd.h"

#define REQUIRE(condition, format, ...)                                                            \
    do                                                                                             \
    {                                                                                              \
        if (!(condition))                                                                          \
        {                                                                                          \
            fprintf(stderr, "%s:%d: on %s: %s: " format "\n", __FILE__, __LINE__,                  \
                    simd_name(simd_path), #condition, __VA_ARGS__);                                \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    } while (0)

static uint64_t draw_state;

static inline uint32_t
draw_bits(void)
{
    draw_state = draw_state * UINT64_C(6364136223846793005) + 1;
    return draw_state >> 32;
}

/* From -1 to 1. */
static inline float
draw_float(void)
{
    return (float) (int32_t) draw_bits() * 0x1p-31f;
}

static inline int
on_every_path(void (*checks)(void))
{
    for (SimdPath path = SIMD_PORTABLE; path < SIMD_PATH_COUNT; path++)
        if (simd_supported(path))
        {
            simd_select(path);
            draw_state = 1;
            checks();
        }
    return EXIT_SUCCESS;
}

#endif
