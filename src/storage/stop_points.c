#include "postgres.h"

#include "storage/stop_points.h"

#ifdef HNSW_STOP_POINTS

#include <signal.h>

#include "access/xlog.h"
#include "fmgr.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"

typedef enum StopAction
{
    STOP_ERROR,
    STOP_CRASH,
    STOP_WAIT,
} StopAction;

static int stop_after_records;
static int stop_action;
static int records_left;

static void
restart_countdown(int records, void *extra)
{
    records_left = records;
}

void
stop_points_init(void)
{
    static const struct config_enum_entry actions[] = {
        {"error", STOP_ERROR}, {"crash", STOP_CRASH}, {"wait", STOP_WAIT}, {NULL}};

    DefineCustomIntVariable("hnsw.stop_after_records", "Stops after this many more WAL records.",
                            NULL, &stop_after_records, 0, 0, PG_INT32_MAX, PGC_SUSET,
                            GUC_NO_SHOW_ALL, NULL, restart_countdown, NULL);
    DefineCustomEnumVariable("hnsw.stop_action", "How to stop.", NULL, &stop_action, STOP_ERROR,
                             actions, PGC_SUSET, GUC_NO_SHOW_ALL, NULL, NULL, NULL);
}

void
stop_point(void)
{
    if (records_left == 0 || --records_left > 0)
        return;
    XLogFlush(XactLastRecEnd);
    if (stop_action == STOP_CRASH)
        (void) raise(SIGKILL);
    if (stop_action == STOP_ERROR)
        ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("stopped at a stop point"));
    DirectFunctionCall1(pg_advisory_lock_shared_int8, Int64GetDatum(1));
    DirectFunctionCall1(pg_advisory_unlock_shared_int8, Int64GetDatum(1));
}

#endif
