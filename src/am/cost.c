#include "postgres.h"

#include "am/am.h"

void
hnsw_cost_estimate(PlannerInfo *root, IndexPath *path, double loop_count, Cost *startup_cost,
                   Cost *total_cost, Selectivity *selectivity, double *correlation, double *pages)
{
    *startup_cost = *total_cost = path->indexorderbys == NIL ? 1e11 : 1;
    *selectivity = 1;
    *correlation = 0;
    *pages = 1;
}
