#include "postgres.h"

#include "miscadmin.h"

#include "am/finder.h"
#include "settings.h"
#include "storage/page.h"

/* hnsw.ef_search is the width for this many rows. */
#define BASE_ROWS 10
#define DROPPED_PER_MARGIN 40

/* The first search covers at most this many rows, or BASE_ROWS if a threshold may end it. */
#define MAX_FIRST_ROWS 2000

/* The margin is in proportion to the dimensions that the data spans near the query. */
#define USUAL_DIMENSIONS 18
#define LEAST_MARGIN 0.65
#define MOST_MARGIN 2.5

#define MAX_WIDTH (1 << 28)

/*
 * The margin beyond the rows grows with their square root, which keeps recall level.  It also grows
 * with the rows that the plan drops, since those that it keeps may all lie at the window's far
 * edge.
 */
int
scan_width(int64 rows, int64 limit)
{
    double dropped = (double) Max(rows - limit, 0);
    double margin = Max(hnsw_ef_search - BASE_ROWS, 0) *
                    (sqrt((double) rows / BASE_ROWS) + dropped / DROPPED_PER_MARGIN);

    return (int) Min(Max((double) rows + margin, hnsw_ef_search), MAX_WIDTH);
}

/* Counts a node, and returns whether to go on. */
static bool
tick(Finder *finder)
{
    ScanControl *control = finder->control;

    if (++finder->nodes % SCAN_TICK_NODES == 0 && control->keep_going != NULL &&
        !control->keep_going(control))
        finder->state = FINDER_STOPPED;
    return finder->state == FINDER_SEARCHING;
}

/* Bounds for a row when the query or the row has no place in the graph. */
static RowGroup
rows_without_probe(const Finder *finder, Placement row)
{
    SortKey key = finder->index->metric == METRIC_COSINE ? SORT_KEY_NAN : sort_key(0);

    if (row == PLACE_NULL || finder->query == PLACE_NULL)
        key = SORT_KEY_NULL;
    else if (row != PLACE_ZERO && finder->query != PLACE_ZERO)
        return (RowGroup){.low = SORT_KEY_FIRST, .high = SORT_KEY_NAN};
    return (RowGroup){.low = key, .high = key};
}

static void
add_outside_rows(Finder *finder, const Graph *graph, Placement placement)
{
    RowGroup rows = rows_without_probe(finder, placement);
    SlotId head = graph->cell.outside[placement].head;
    ChainCursor cursor;

    if (head == NO_SLOT || (finder->nulls_only && placement != PLACE_NULL))
        return;
    if (rows.low == rows.high)
    {
        rows.owner = graph->id;
        rows.more = head;
        ranking_add(finder->ranking, &rows);
        return;
    }
    chain_open(&cursor, finder->index, graph->id, SLOT_TIDS, head);
    while (chain_next(&cursor, &rows.tids[0]))
        ranking_add(finder->ranking, &rows);
}

static float
add_measured_node(Search *search, SlotId id, const GraphNode *node, float distance)
{
    Finder *finder = search->owner;
    Bounds bounds = probe_bounds(finder->probe, node, distance);
    RowGroup rows = rows_of_node(id, node, sort_key(bounds.low), sort_key(bounds.high));

    ranking_add(finder->ranking, &rows);
    return bounds.reach;
}

static void
visit_graphs(Finder *finder, GraphVisitor visitor)
{
    Graph graph;

    if (finder->keys.any)
        directory_visit(finder->index, visitor, finder);
    for (int i = 0; i < finder->keys.count; i++)
        if (directory_find(finder->index, finder->keys.keys[i], &graph))
            visitor(&graph, finder);
}

static bool
was_expanded(const Finder *finder, SlotId id)
{
    return finder->has_search && search_has_expanded(&finder->search, id);
}

/* The node is a copy, since the ranking may write to disk and the plan may run. */
static void
sweep_node(Finder *finder, SlotId id, const GraphNode *node)
{
    if (node == NULL || node->level != 0 || node_is_dead(node) || !tick(finder))
        return;
    finder->control->nodes_swept++;
    if (finder->probe != NULL)
    {
        add_measured_node(&finder->search, id, node, probe_distance(finder->probe, node));
        return;
    }

    RowGroup bounds = rows_without_probe(finder, PLACE_GRAPH);
    RowGroup rows = rows_of_node(id, node, bounds.low, bounds.high);

    ranking_add(finder->ranking, &rows);
}

static void
sweep_members(const Graph *graph, void *context)
{
    Finder *finder = context;
    PGAlignedBlock copy;
    GraphNode *node = (GraphNode *) copy.data;
    ChainCursor cursor;
    Tid item;

    chain_open(&cursor, finder->index, graph->id, SLOT_MEMBERS, graph->cell.members.head);
    while (finder->state == FINDER_SEARCHING && chain_next(&cursor, &item))
    {
        SlotId id = tid_to_member(item);

        if (!was_expanded(finder, id) &&
            node_copy(finder->index, id, node, finder->index->layout.edges_offset) &&
            node->graph == graph->cell.key)
            sweep_node(finder, id, node);
    }
}

static void
sweep_pages(Finder *finder)
{
    const HnswIndex *index = finder->index;
    BlockNumber blocks = RelationGetNumberOfBlocks(index->relation);
    BufferAccessStrategy strategy =
        blocks > (BlockNumber) NBuffers / 4 ? GetAccessStrategy(BAS_BULKREAD) : NULL;
    PGAlignedBlock copy;

    for (BlockNumber block = TOP_BLOCK; block < blocks && finder->state == FINDER_SEARCHING;
         block++)
    {
        int count = page_copy_nodes(index, block, strategy, &copy);

        for (SlotId id = slot_id(block, 0); count-- > 0; id++)
            if (!was_expanded(finder, id))
                sweep_node(finder, id, page_node(index, copy.data, id));
    }
    FreeAccessStrategy(strategy);
}

static void
sweep(Finder *finder)
{
    if (finder->index->key_columns == 0 || finder->keys.any)
        sweep_pages(finder);
    else
        visit_graphs(finder, sweep_members);
    if (finder->state == FINDER_SEARCHING)
        finder->state = FINDER_FINISHED;
}

bool
finder_is_capped(Finder *finder, int64 count)
{
    bool capped = hnsw_max_scan_tuples >= 0 && finder->has_search && count >= hnsw_max_scan_tuples;

    finder->control->times_capped += capped && !finder->was_capped;
    finder->was_capped |= capped;
    return capped;
}

static bool
search_has_memory(const Finder *finder)
{
    return finder->search.allocator.used < finder->memory_limit &&
           !ranking_has_spilled(finder->ranking);
}

/* Returns true if the search came to rest. */
static bool
run_search(Finder *finder)
{
    while (finder->state == FINDER_SEARCHING && search_has_memory(finder))
    {
        if (!search_step(&finder->search))
            return true;
        finder->control->nodes_expanded++;
        if (tick(finder) && finder_is_capped(finder, finder->nodes))
            finder->state = FINDER_FINISHED;
    }
    return false;
}

static bool
has_one_graph(const Finder *finder)
{
    return finder->keys.count == 1;
}

/*
 * Returns where the descent ends.  The root is a start too, since pinned edges lead from it to all.
 *
 * Several graphs share one search, which would never enter a graph whose start is far away.  So
 * each is first searched alone, and starts from its nearest node.
 */
static SlotId
find_start(Finder *finder, const GraphCell *graph)
{
    Search *search = &finder->search;
    int64 hops = search->hops;
    SlotId start = search_descend(search, graph->key, graph->entry, graph->entry_level, 0);

    finder->control->nodes_expanded += search->hops - hops;
    if (has_one_graph(finder))
    {
        finder->starts = lappend_oid(finder->starts, graph->root);
        return start;
    }
    search_begin(search, graph->key, 0, hnsw_ef_search);
    search_seed(search, start);
    search_seed(search, graph->root);
    run_search(finder);
    return search->nearest;
}

static void
open_graph(const Graph *graph, void *context)
{
    Finder *finder = context;

    for (int placement = 0; placement < PLACE_GRAPH; placement++)
        add_outside_rows(finder, graph, placement);
    if (finder->has_search && finder->state == FINDER_SEARCHING && graph->cell.root != NO_SLOT)
    {
        SlotId start = find_start(finder, &graph->cell);

        finder->starts = lappend_oid(finder->starts, start);
    }
}

static void
begin_ground_search(Finder *finder)
{
    Search *search = &finder->search;
    ListCell *start;

    search_begin(search, has_one_graph(finder) ? finder->keys.keys[0] : 0, 0, 0);
    search->any_graph = !has_one_graph(finder);
    search->visitor = add_measured_node;
    foreach (start, finder->starts)
    {
        if (search_has_memory(finder))
            search_seed(search, lfirst_oid(start));
    }
}

void
finder_start(Finder *finder)
{
    const ScanControl *control = finder->control;
    bool has_nodes = index_has_layout(finder->index) && !finder->nulls_only;

    finder->has_search = has_nodes && finder->probe != NULL && control->mode != SCAN_EXACT;
    if (finder->has_search)
    {
        reader_init(&finder->reader, finder->index);
        reader_start_search(&finder->reader, &finder->search, finder->probe,
                            scan_width(control->rows_wanted, control->rows_wanted));
        finder->search.pool.memory_limit = finder->memory_limit / 2;
    }
    finder->search.owner = finder;
    visit_graphs(finder, open_graph);
    if (finder->has_search)
        begin_ground_search(finder);
    else if (has_nodes)
        sweep(finder);
    else
        finder->state = FINDER_FINISHED;
}

/* Returns true if the search came to rest with this share of the usual margin beyond its rows. */
static bool
search_with_margin(Finder *finder, double share)
{
    double rows = (double) finder->covered;
    double width =
        rows + (scan_width(finder->covered, finder->control->rows_wanted) - rows) * share;

    /* Sparse vectors have few near neighbours to lead a search, so the same recall takes longer. */
    if (finder->index->value_kind == VALUE_SPARSEVEC)
        width *= 2;
    search_widen(&finder->search, (int) Min(Max(width, finder->search.width), MAX_WIDTH));
    return run_search(finder);
}

/* The more alike the distances near a query are, the more of its neighbours a search misses. */
static bool
search_as_needed(Finder *finder)
{
    const HnswIndex *index = finder->index;

    if (index->value_kind == VALUE_SPARSEVEC ||
        (index->metric != METRIC_L2 && index->metric != METRIC_COSINE))
        return search_with_margin(finder, 1);
    if (!search_with_margin(finder, LEAST_MARGIN))
        return false;

    double share = search_local_dimensions(&finder->search) / USUAL_DIMENSIONS;

    return search_with_margin(finder, fmin(share, MOST_MARGIN));
}

void
finder_cover(Finder *finder, int64 rank)
{
    const ScanControl *control = finder->control;
    Search *search = &finder->search;
    int64 first =
        Min(control->rows_wanted, isinf(control->max_distance) ? MAX_FIRST_ROWS : BASE_ROWS);

    if (finder_covers(finder, rank))
        return;
    finder->covered = Max(Max(rank, first), finder->covered + finder->covered / 4);

    bool rested = search_as_needed(finder);

    if (finder->state == FINDER_SEARCHING && (!rested || search->window.count < search->width))
        sweep(finder);
}
