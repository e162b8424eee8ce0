#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"

#include "kernels/simd.h"
#include "settings.h"
#include "storage/stop_points.h"

#define MAX_LISTS 32768

int hnsw_ef_search;
int hnsw_iterative_scan;
int hnsw_max_scan_tuples;
double hnsw_scan_mem_multiplier;

static int simd_ceiling;
static int ivfflat_probes;
static int ivfflat_max_probes;
static int ivfflat_iterative_scan;

static const struct config_enum_entry iterative_scans[] = {
    {"off", ITERATIVE_SCAN_OFF},
    {"relaxed_order", ITERATIVE_SCAN_RELAXED},
    {"strict_order", ITERATIVE_SCAN_STRICT},
    {NULL},
};

static const struct config_enum_entry simd_ceilings[] = {
    {"auto", SIMD_AVX512}, {"avx512", SIMD_AVX512},     {"avx2", SIMD_AVX2},
    {"neon", SIMD_NEON},   {"portable", SIMD_PORTABLE}, {NULL},
};

static void
assign_simd(int ceiling, void *extra)
{
    simd_select(ceiling);
}

static void
define_hnsw_settings(void)
{
    DefineCustomIntVariable("hnsw.ef_search", "Sets the width of a search for ten rows.",
                            "Searches for more rows are wider.", &hnsw_ef_search, 40, 1, 1000,
                            PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
    DefineCustomEnumVariable(
        "hnsw.iterative_scan", "Sets whether a query with no LIMIT may stream from the index.",
        "Only relaxed_order lets it.", &hnsw_iterative_scan, ITERATIVE_SCAN_OFF, iterative_scans,
        PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
    DefineCustomIntVariable("hnsw.max_scan_tuples", "Ends a search after this many nodes.",
                            "-1 sets no cap. With one, a query can return too few rows.",
                            &hnsw_max_scan_tuples, -1, -1, INT_MAX, PGC_USERSET, GUC_EXPLAIN, NULL,
                            NULL, NULL);
    DefineCustomRealVariable(
        "hnsw.scan_mem_multiplier", "Sets the memory of a search, as a multiple of work_mem.", NULL,
        &hnsw_scan_mem_multiplier, 1, 1, 1000, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
    DefineCustomEnumVariable("hnsw.simd", "Sets the widest instruction set that may be used.", NULL,
                             &simd_ceiling, SIMD_AVX512, simd_ceilings, PGC_USERSET, GUC_EXPLAIN,
                             NULL, assign_simd, NULL);
    stop_points_init();
    MarkGUCPrefixReserved("hnsw");
}

/* Clients of pgvector set these.  An ivfflat index is a graph here, so they have nothing to do. */
static void
define_ivfflat_settings(void)
{
    const char *ignored = "Has no effect: hnsw.ef_search sets the width of every search.";

    DefineCustomIntVariable("ivfflat.probes", ignored, NULL, &ivfflat_probes, 1, 1, MAX_LISTS,
                            PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomIntVariable("ivfflat.max_probes", ignored, NULL, &ivfflat_max_probes, MAX_LISTS, 1,
                            MAX_LISTS, PGC_USERSET, 0, NULL, NULL, NULL);
    DefineCustomEnumVariable("ivfflat.iterative_scan", ignored, NULL, &ivfflat_iterative_scan,
                             ITERATIVE_SCAN_OFF, iterative_scans, PGC_USERSET, 0, NULL, NULL, NULL);
    MarkGUCPrefixReserved("ivfflat");
}

void
settings_init(void)
{
    define_hnsw_settings();
    define_ivfflat_settings();
}
