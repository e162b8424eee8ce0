/* Decides, while a query runs, between going on with a search and doing the work exactly. */
#include "postgres.h"

#include <math.h>

#include "planner/race.h"

/* Holding a row that was read ahead. */
#define HOLD_WORK 0.05

/* Fewer rows than this say little about how many more there are. */
#define TELLING_ROWS 16

/* The table may have grown since it was planned for, so no search gives way to a sweep sooner. */
#define MIN_SWEEP_WORK 3000

/*
 * A search that has found nothing may only be crossing a region that the filter excludes.  It is
 * credited with this share of the rows wanted, and so gets that share of the alternative's work.
 */
#define PATIENCE 0.2

/* What the standby has cost and will cost, going by the part of its input that has been read. */
typedef struct Outlook
{
    double spent;
    double pending; /* the least that the input has left */
    double input_remaining;
    double remaining; /* the input included */
    double qualifying;
    bool measured; /* the count of rows owes nothing to the planner's estimate of it */
} Outlook;

/*
 * The share of the input that has been read, going by the estimates.  Pages tell that for a
 * sequential scan.  Otherwise rows do, until they outrun their estimate: then a filter may only be
 * weaker than was thought, and what counts is the fetches that there must have been.
 */
static double
share_done(const ExactEstimate *exact, const ReadAhead *ahead)
{
    if (exact->input_pages > 0)
        return (double) ahead->blocks / exact->input_pages;

    double by_rows = ahead->rows / exact->rows;
    double by_fetches = Max(ahead->rows, (double) ahead->blocks) / exact->input_fetches;

    return by_rows > 1 ? by_fetches : Max(by_rows, by_fetches);
}

static Outlook
outlook_of(const ExactEstimate *exact, const ReadAhead *ahead)
{
    bool by_pages = exact->input_pages > 0;
    double done = share_done(exact, ahead);

    /* An input that has outrun its estimate is expected to go on for twice the excess. */
    double known = done + (by_pages ? 0 : (double) ahead->pending / exact->input_fetches);
    double whole = ahead->complete ? done : Max(1, 3 * known - 2);
    double qualifying = done > 0 ? ahead->rows * whole / done : ahead->complete ? 0 : exact->rows;
    double row_spent = exact->eager ? exact->row_work : HOLD_WORK;
    double row_remaining = exact->eager ? HOLD_WORK : exact->row_work;
    double input_remaining = exact->input_work * (whole - done);

    return (Outlook){
        .spent = exact->input_work * done + ahead->rows * row_spent,
        .pending = exact->input_work * (known - done),
        .input_remaining = input_remaining,
        .remaining = input_remaining + ahead->held * row_remaining +
                     (qualifying - ahead->rows) * exact->row_work,
        .qualifying = qualifying,
        .measured = ahead->complete || (by_pages && done > 0),
    };
}

Verdict
race_open(const Odds *odds, double rows_wanted, const ReadAhead *ahead)
{
    if (ahead->complete || isinf(rows_wanted))
        return VERDICT_STANDBY;
    if (ahead->steps == 0 || (ahead->steps % TELLING_ROWS != 0 && ahead->pending == 0))
        return VERDICT_READ_AHEAD;

    Outlook outlook = outlook_of(&odds->exact, ahead);
    double quickest = work_of_quickest_search(&odds->search, rows_wanted);

    if (outlook.measured)
        return work_of_search(&odds->search, rows_wanted, outlook.qualifying) <
                       outlook.remaining * 0.7
                   ? VERDICT_SEARCH
                   : VERDICT_READ_AHEAD;

    /* If the estimate is a guess or has proved wrong, any number of rows may follow. */
    bool in_doubt = odds->guessed || ahead->rows > 2 * odds->exact.rows;
    double committed = outlook.spent + outlook.pending +
                       (odds->exact.eager ? 0 : ahead->rows * odds->exact.row_work);

    return in_doubt && committed > quickest ? VERDICT_SEARCH : VERDICT_READ_AHEAD;
}

static double
search_spent(const Odds *odds, const ScanControl *counts)
{
    const SearchEstimate *search = &odds->search;

    return counts->nodes_expanded * search->scans.node_work + counts->nodes_swept * SWEEP_WORK +
           (counts->rows_returned + counts->rows_rejected) * search->row_work +
           counts->rows_settled * search->scans.distance_work;
}

static double
rows_examined(const Progress *progress)
{
    return progress->counts.rows_returned + progress->counts.rows_rejected;
}

/* The share of the index's rows that pass, had so many more passed already. */
static double
pass_rate(const Progress *progress, double credit)
{
    return Min((progress->rows_found + credit) / (rows_examined(progress) + credit), 1);
}

/* What the search still needs if rows go on passing at this rate. */
static double
search_remaining(const Odds *odds, const Progress *progress, double rate)
{
    const ScanControl *counts = &progress->counts;
    double examined = rows_examined(progress);
    double wanted = progress->rows_wanted;
    double more = Max(wanted - progress->rows_found, 1) / rate;
    ScanModel scans = odds->search.scans;

    if (counts->nodes_swept > 0)
        return Max(scans.members - counts->nodes_swept, 0) * SWEEP_WORK +
               more * odds->search.row_work;

    /* The graphs may be far larger than was estimated. */
    scans.members = Max(odds->search.indexed_rows, examined + more);

    /* Some queries need far more nodes for each row than is usual. */
    double usual = search_work(&scans, Max(examined, wanted), wanted);
    double difficulty = Max(counts->nodes_expanded * scans.node_work / usual, 1);

    return (search_work(&scans, examined + more, wanted) - search_work(&scans, examined, wanted)) *
               difficulty +
           more * odds->search.row_work;
}

static bool
search_is_losing(const Odds *odds, const Progress *progress, double alternative)
{
    double credit = Max(progress->rows_wanted * PATIENCE, 1);

    return search_remaining(odds, progress, pass_rate(progress, credit)) > alternative ||
           search_spent(odds, &progress->counts) > 2 * alternative + MIN_SWEEP_WORK;
}

/* Whether so few rows qualify that the search would lose even were they spread evenly. */
static bool
too_few_qualify(const Odds *odds, const Progress *progress, const Outlook *outlook)
{
    double even_rate = (outlook->qualifying + 0.5) / odds->search.scans.members;
    double rate = Min(Max(even_rate, pass_rate(progress, 1)), 1);

    return outlook->measured && search_remaining(odds, progress, rate) > outlook->remaining;
}

/*
 * Fewer rows are passing than the planner expected, so the standby may be cheaper than it looks.
 * Finding out slows a search that would have won, so it is held to half of the search's work.
 */
static bool
worth_exploring(const Odds *odds, const Progress *progress, const Outlook *outlook,
                const ReadAhead *ahead, const ReadAhead *head_start)
{
    double rate = pass_rate(progress, 1);
    double explored = ahead->steps > 0 ? outlook->spent - outlook_of(&odds->exact, head_start).spent
                                       : odds->exact.input_startup;

    /* A sequential scan may have to go far for its next row. */
    if (odds->exact.input_pages > 0 &&
        (ahead->rows >= TELLING_ROWS ||
         search_remaining(odds, progress, rate) < outlook->input_remaining))
        return false;
    return rate < odds->search.rows / odds->search.scans.members / 2 &&
           ahead->rows < odds->exact.rows / 8 &&
           explored < search_spent(odds, &progress->counts) / 2;
}

/* The standby takes over only once its input has ended, since until then it may prove dearer. */
Verdict
race_judge(const Odds *odds, const Progress *progress, const ReadAhead *ahead,
           const ReadAhead *head_start)
{
    double sweep = Max(work_of_sweep(&odds->search), MIN_SWEEP_WORK);

    if (odds->has_standby)
    {
        Outlook outlook = outlook_of(&odds->exact, ahead);

        if (outlook.remaining < sweep && (search_is_losing(odds, progress, outlook.remaining) ||
                                          too_few_qualify(odds, progress, &outlook)))
            return ahead->complete ? VERDICT_STANDBY : VERDICT_READ_AHEAD;
        if (!ahead->complete && worth_exploring(odds, progress, &outlook, ahead, head_start))
            return VERDICT_READ_AHEAD;
    }

    /* A sweep costs the same whenever it starts, so only a search that has cost as much stops. */
    return progress->counts.nodes_swept == 0 && search_spent(odds, &progress->counts) > sweep &&
                   search_is_losing(odds, progress, sweep)
               ? VERDICT_SWEEP
               : VERDICT_SEARCH;
}

bool
race_barely_begun(const Odds *odds, const Progress *progress)
{
    return search_spent(odds, &progress->counts) < work_of_sweep(&odds->search) / 10;
}
