/* The library's entry point. */
#include "postgres.h"

#include "fmgr.h"

#include "am/options.h"
#include "planner/planner.h"
#include "settings.h"
#include "types/toast.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
    settings_init();
    options_init();
    planner_init();
    toast_init();
}
