/* The library's entry point. */
#include "postgres.h"

#include "fmgr.h"

#include "kernels/simd.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
    simd_select(SIMD_AVX512);
}
