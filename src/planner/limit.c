/* Chooses, at a LIMIT, between a search and an exact plan. */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"

#include "planner/guard.h"
#include "planner/limit.h"
#include "planner/lookups.h"
#include "planner/sources.h"
#include "planner/spine.h"
#include "planner/standby.h"
#include "settings.h"

/* What a client is taken to fetch from a cursor before it may stop. */
#define FIRST_FETCH_ROWS 100

/*
 * The share of a search's work that an exact plan must stay under.  A filtered search that proves
 * the slower gives way soon, and one without a filter does not depend on the estimates at all.
 */
#define FILTERED_MARGIN 0.8
#define UNFILTERED_MARGIN 0.5

typedef struct Choice
{
    PlannerInfo *root;
    RelOptInfo *final;
    int64 count; /* the estimates for LIMIT and OFFSET, or -1 if unknown */
    int64 offset;
    double rows_wanted;

    Path *search;
    List *scans; /* its SpineScans */
    double search_work;
    Odds odds;
} Choice;

/*
 * PostgreSQL takes a LIMIT that is a parameter for a tenth of the table.  That would rule out
 * generic plans, although HnswSearch adapts to the real value.
 */
static double
rows_wanted(const Choice *choice)
{
    return (double) (choice->count > 0 ? choice->count : ASSUMED_LIMIT) +
           (double) Max(choice->offset, 0);
}

/* As PostgreSQL estimates it, 0 meaning none; but it has not seen one adopted from further up. */
static int64
limit_count(const Query *query, const FinalPathExtraData *limit)
{
    const Const *count = (const Const *) query->limitCount;

    if (!count || limit->count_est != 0)
        return limit->count_est;
    if (!IsA(count, Const))
        return -1;
    return count->constisnull ? 0 : Max(DatumGetInt64(count->constvalue), 1);
}

static void
find_best_search(Choice *choice, List *paths)
{
    ListCell *cell;

    foreach (cell, paths)
    {
        Path *path = lfirst(cell);
        List *scans = spine_scans(choice->root, path);

        if (scans == NIL)
            continue;

        SearchEstimate estimate = estimate_search(choice->root, path, scans);
        double work = work_of_search(&estimate, choice->rows_wanted, estimate.rows);
        bool disabled = path_is_disabled(path);

        if (!choice->search ||
            (disabled == path_is_disabled(choice->search) ? work < choice->search_work : !disabled))
        {
            choice->search = path;
            choice->scans = scans;
            choice->search_work = work;
            choice->odds.search = estimate;
        }
    }
}

/* Adds the row locks and the LIMIT, as PostgreSQL does. */
static Path *
limited(const Choice *choice, Path *path)
{
    PlannerInfo *root = choice->root;
    const Query *query = root->parse;

    if (query->rowMarks)
        path = (Path *) create_lockrows_path(root, choice->final, path, root->rowMarks,
                                             assign_special_exec_param(root));
    return (Path *) create_limit_path(root, choice->final, path, query->limitOffset,
                                      query->limitCount, query->limitOption, choice->offset,
                                      choice->count);
}

static Path *
costing(Path *path, double work)
{
    path->startup_cost = path->total_cost = work_to_cost(work);
    return path;
}

/* Volatile output columns wait until the rows are final, so that a second pass repeats none. */
static bool
postpones_columns(const Choice *choice)
{
    const Query *query = choice->root->parse;

    return IsA(choice->search, ProjectionPath) && !query->rowMarks && !query->hasWindowFuncs &&
           !query->hasTargetSRFs && !query->distinctClause && query->sortClause &&
           contain_volatile_functions((Node *) choice->search->pathtarget->exprs);
}

static Path *
guarded(const Choice *choice, Path *standby_rows, double work)
{
    PlannerInfo *root = choice->root;
    RelOptInfo *final = choice->final;
    Path *search = choice->search;
    Path *standby = NULL;

    /* The window stage's target is what the final sort takes, whether or not there are windows. */
    if (postpones_columns(choice))
        search = (Path *) create_projection_path(root, final, path_input(search),
                                                 root->upper_targets[UPPERREL_WINDOW]);
    if (choice->odds.has_standby)
        standby = limited(choice, standby_path(root, final, search, standby_rows,
                                               choice->odds.exact.eager, choice->rows_wanted));

    Path *guard = costing(guard_path(final, limited(choice, search), standby, &choice->odds), work);

    guard->rows = Min(guard->rows, choice->rows_wanted);
    if (search == choice->search)
        return guard;
    return (Path *) create_projection_path(root, final, guard, choice->search->pathtarget);
}

/* Whether a plain sort would still win if every row qualified, and gains nothing from our nodes. */
static bool
exact_always_wins(const Choice *choice)
{
    const Odds *odds = &choice->odds;
    SearchEstimate search = odds->search;
    ExactEstimate exact = odds->exact;

    exact.rows = search.scans.members = search.indexed_rows;
    return !exact.sieved &&
           work_of_exact(&exact) < work_of_search(&search, choice->rows_wanted, exact.rows);
}

/*
 * With a filter of unknown strength, a search is the better bet unless the scan is very short:
 * it gives way after a fraction of the scan's work.
 */
static bool
search_is_worth_a_try(const Odds *odds, double rows_wanted)
{
    const ExactEstimate *exact = &odds->exact;
    bool filters_its_rows = exact->input_pages > 0 || exact->rows < exact->input_fetches / 4;

    return odds->guessed && filters_its_rows &&
           work_of_exact(exact) > 3 * work_of_quickest_search(&odds->search, rows_wanted);
}

/*
 * PostgreSQL's costs know nothing of the sieve, which makes lookups far cheaper than a sequential
 * scan as long as they do not wait for a disk.
 */
static Path *
prefer_sieve(Choice *choice, Path *input)
{
    PlannerInfo *root = choice->root;
    Odds *odds = &choice->odds;
    ListCell *cell;

    if (odds->search.scans.toasted || root->total_table_pages > NBuffers)
        return input;
    foreach (cell, lcons(input, list_copy(sources_loops(root))))
    {
        Path *other = lookups_throughout(root, lfirst(cell));

        if (other == input || !path_is_exact(root, other))
            continue;

        ExactEstimate estimate = estimate_exact(root, other, choice->scans, &odds->search);

        if (estimate.sieved && work_of_exact(&estimate) < work_of_exact(&odds->exact))
        {
            odds->exact = estimate;
            input = other;
        }
    }
    return input;
}

/* Picks the standby's input, and estimates the exact plan by it. */
static Path *
find_standby_input(Choice *choice)
{
    Odds *odds = &choice->odds;
    Path *serial = standby_input(choice->root);

    if (!serial)
        return NULL;
    odds->exact = estimate_exact(choice->root, serial, choice->scans, &odds->search);
    if (!odds->search.filtered)
        return serial;
    serial = prefer_sieve(choice, serial);

    Path *parallel = standby_input_in_parallel(choice->root, serial);

    if (!parallel)
        return serial;

    ExactEstimate estimate = estimate_exact(choice->root, parallel, choice->scans, &odds->search);

    /* Workers cost much to start, and cannot count rows without computing their distances. */
    if (work_of_exact(&estimate) > work_of_exact(&odds->exact) * 0.6)
        return serial;
    odds->exact = estimate;
    return parallel;
}

static Path *
choose(Choice *choice, const RelOptInfo *input)
{
    Odds *odds = &choice->odds;
    Path *standby_rows = find_standby_input(choice);
    Path *plain = cheapest_exact_path(choice->root, input->pathlist);

    if (!standby_rows && !plain)
        return guarded(choice, NULL, choice->search_work);
    if (!standby_rows)
        odds->exact = estimate_exact(choice->root, plain, choice->scans, &odds->search);

    double exact_work = work_of_exact(&odds->exact);
    double margin = odds->search.filtered ? FILTERED_MARGIN : UNFILTERED_MARGIN;
    bool exact_wins = enable_seqscan && exact_work < choice->search_work * margin;

    if (plain && (path_is_disabled(choice->search) ||
                  (exact_wins && (!standby_rows || exact_always_wins(choice)))))
        return limited(choice, plain);

    odds->has_standby = standby_rows && (odds->search.filtered || exact_wins);
    odds->guessed = exact_wins && filter_is_guessed(choice->scans);
    odds->exact.sieve.counts_ahead = odds->guessed;
    odds->exact_first =
        odds->has_standby && exact_wins && !search_is_worth_a_try(odds, choice->rows_wanted);
    return guarded(choice, standby_rows, exact_wins ? exact_work : choice->search_work);
}

/* A cursor with no LIMIT may stream from the index if the user has relaxed the order. */
static void
prefer_streaming(PlannerInfo *root, RelOptInfo *final)
{
    Choice choice = {.root = root, .rows_wanted = FIRST_FETCH_ROWS};
    Path *plain = cheapest_exact_path(root, final->pathlist);

    find_best_search(&choice, final->pathlist);
    if (!plain || !choice.search || path_is_disabled(choice.search))
        return;

    ExactEstimate exact = estimate_exact(root, plain, choice.scans, &choice.odds.search);

    if (choice.search_work < work_of_exact(&exact))
        final->pathlist = list_make1(choice.search);
}

void
limit_choose_plan(PlannerInfo *root, RelOptInfo *input, RelOptInfo *final,
                  const FinalPathExtraData *limit)
{
    Choice choice = {root, final, limit_count(root->parse, limit), limit->offset_est};

    if (choice.count == 0 && hnsw_iterative_scan == ITERATIVE_SCAN_RELAXED && !root->parent_root &&
        root->tuple_fraction > 0)
        prefer_streaming(root, final);
    if (choice.count == 0 || !enable_indexscan || root->parse->commandType != CMD_SELECT)
        return;
    choice.rows_wanted = rows_wanted(&choice);
    find_best_search(&choice, input->pathlist);
    if (!choice.search)
        find_best_search(&choice, searches_for(root, final, linitial(input->pathlist)));
    if (choice.search)
        final->pathlist = list_make1(choose(&choice, input));
}
