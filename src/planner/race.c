/* Decides, while a query runs, between going on with a search and doing the work exactly. */
#include "postgres.h"

#include <math.h>

#include "planner/race.h"

/* Holding a row that was read ahead. */
#define HOLD_WORK 0.1

/* Too few rows say little about how many more there are. */
#define TELLING_ROWS 16

/* The table may have grown since it was planned for, so no search gives way to a sweep sooner. */
#define MIN_SWEEP_WORK 2000

static double
search_spent(const Odds *odds, const ScanControl *counts)
{
    const SearchEstimate *search = &odds->search;

    return counts->nodes_expanded * search->scans.node_work + counts->nodes_swept * SWEEP_WORK +
           (counts->rows_returned + counts->rows_rejected) * search->row_work +
           counts->rows_settled * search->scans.distance_work;
}

/* The share of the index's rows that have passed, leaning to optimism while there are few. */
static double
pass_rate(const Progress *progress)
{
    double examined = progress->counts.rows_returned + progress->counts.rows_rejected;

    return Min((progress->rows_found + 1) / (examined + 1), 1);
}

/* What the search still needs if rows go on passing at this rate. */
static double
search_remaining(const Odds *odds, const Progress *progress, double rate)
{
    double missing = Max(progress->rows_wanted - progress->rows_found, 1);

    return missing / rate * (odds->search.scans.node_work + odds->search.row_work);
}

/* The share of the standby's input that has been read, as far as its buffer accesses tell. */
static double
input_share(const Odds *odds, const ReadAhead *ahead)
{
    return ahead->complete ? 1 : Min(ahead->blocks / odds->exact.input_blocks, 1);
}

static double
input_spent(const Odds *odds, const ReadAhead *ahead)
{
    return odds->exact.input_work * input_share(odds, ahead) +
           ahead->rows * (odds->exact.eager ? odds->exact.row_work : HOLD_WORK);
}

static double
input_remaining(const Odds *odds, const ReadAhead *ahead)
{
    return odds->exact.input_work * (1 - input_share(odds, ahead));
}

/* What the standby needs for the rows already read ahead. */
static double
finishing_work(const Odds *odds, const ReadAhead *ahead)
{
    return ahead->rows * (odds->exact.eager ? HOLD_WORK : odds->exact.row_work);
}

Verdict
race_open(const Odds *odds, double rows_wanted, const ReadAhead *ahead)
{
    if (ahead->complete || isinf(rows_wanted))
        return VERDICT_STANDBY;
    if (ahead->rows == 0 || ahead->rows % TELLING_ROWS != 0)
        return VERDICT_READ_AHEAD;

    double qualifying = ahead->rows / Max(input_share(odds, ahead), 1e-6);
    double exact = input_remaining(odds, ahead) + finishing_work(odds, ahead) +
                   (qualifying - ahead->rows) * odds->exact.row_work;

    return work_of_search(&odds->search, rows_wanted, qualifying) < exact * 0.7
               ? VERDICT_SEARCH
               : VERDICT_READ_AHEAD;
}

/*
 * Reading ahead slows a search that would have won, so it waits for a sign of trouble, never
 * outspends the search, and pauses once the rows read show the standby to be the dearer.
 */
static bool
worth_reading_ahead(const Odds *odds, const Progress *progress, const ReadAhead *ahead,
                    const ReadAhead *head_start)
{
    double spent = search_spent(odds, &progress->counts);
    double rate = pass_rate(progress);
    double remaining = search_remaining(odds, progress, rate);
    bool overestimated = rate < odds->search.rows / odds->search.scans.members / 4;

    return remaining > input_remaining(odds, ahead) &&
           (overestimated || remaining > work_of_exact(&odds->exact) / 2) &&
           input_spent(odds, ahead) - input_spent(odds, head_start) < spent &&
           finishing_work(odds, ahead) < Min(remaining, 4 * spent);
}

/*
 * A search that finds nothing at first may only be crossing a region that the filter excludes.  So
 * it gives way early only when few rows qualify anywhere, and otherwise once it has cost as much as
 * the alternative: the total is then at most twice that of the better choice.
 */
Verdict
race_judge(const Odds *odds, const Progress *progress, const ReadAhead *ahead,
           const ReadAhead *head_start)
{
    double spent = search_spent(odds, &progress->counts);
    double remaining = search_remaining(odds, progress, pass_rate(progress));
    double sweep = Max(work_of_sweep(&odds->search), MIN_SWEEP_WORK);

    if (ahead->complete)
    {
        double exact = finishing_work(odds, ahead);
        double even_rate = Min((ahead->rows + 0.5) / odds->search.scans.members, 1);

        if (ahead->rows < progress->rows_wanted ||
            Min(remaining, search_remaining(odds, progress, even_rate)) > exact ||
            (spent > exact && remaining > exact / 2))
            return VERDICT_STANDBY;
    }
    else if (odds->has_standby && worth_reading_ahead(odds, progress, ahead, head_start))
        return VERDICT_READ_AHEAD;

    /* A scan that has begun to sweep by itself will not be overtaken by another sweep. */
    bool sweep_wins = spent > sweep && remaining > sweep / 2 && progress->counts.nodes_swept == 0;

    return sweep_wins ? VERDICT_SWEEP : VERDICT_SEARCH;
}

bool
race_barely_begun(const Odds *odds, const Progress *progress)
{
    return search_spent(odds, &progress->counts) < work_of_sweep(&odds->search) / 10;
}
