/*
 * Finds what each node's insert would have found, had the nodes come in order of rank: the nearest
 * of those before it.  So early nodes get long edges, and a list serves every level of its node.
 *
 * A batch of nodes descends the groups together.  At each depth a node is measured against the
 * residents of the groups that it visits, and goes on to the nearest of their children.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "build/links.h"
#include "build/points.h"
#include "build/team.h"

/* Batches are of this size, which suits the CPU's cache, until there would be too many. */
#define USUAL_BATCH 16384
#define MAX_BATCHES 16

#define MIN_BEAM 8
#define MAX_BEAM 256
#define RADIX_BITS 11

typedef struct Seeker
{
    uint32 rank;
    Point point;
    Shortlist nodes;
    Shortlist groups; /* to visit at the next depth */
} Seeker;

/* A seeker's visit to a group. */
typedef struct Call
{
    uint32 group;
    uint32 seeker;
} Call;

typedef struct Batch
{
    Build *build;
    Panel *panel;
    LinkWriter *links;
    int list_length;
    int beam;

    Task task;
    Entry *entries;
    Seeker *seekers; /* in order of rank */
    uint32 *seeker_of_entry;
    char *rooms;
    Call *calls;
    Call *spare_calls;
    Entry *residents;
    uint32 *lengths; /* the keys of the list that is being stored */
} Batch;

/* A stable radix sort. */
static void
sort_calls(Batch *batch, int count)
{
    uint32 differing = 0;

    for (int i = 0; i < count; i++)
        differing |= batch->calls[i].group ^ batch->calls[0].group;
    for (int shift = 0; shift < 32 && differing >> shift != 0; shift += RADIX_BITS)
    {
        uint32 places[(1 << RADIX_BITS) + 1] = {0};
        Call *from = batch->calls;
        Call *to = batch->spare_calls;

        for (int i = 0; i < count; i++)
            places[(from[i].group >> shift) % (1 << RADIX_BITS) + 1]++;
        for (int i = 1; i < 1 << RADIX_BITS; i++)
            places[i] += places[i - 1];
        for (int i = 0; i < count; i++)
            to[places[(from[i].group >> shift) % (1 << RADIX_BITS)]++] = from[i];
        batch->calls = to;
        batch->spare_calls = from;
    }
}

static Size
room_size(const Batch *batch)
{
    return CACHELINEALIGN(point_size(&batch->build->index.layout) +
                          shortlist_size(batch->list_length) + shortlist_size(batch->beam));
}

/* Leaves a call from each seeker to its graph's group. */
static void
load_seekers(Batch *batch)
{
    Build *build = batch->build;
    const Layout *layout = &build->index.layout;
    int count = (int) batch->task.count;
    Stream nodes = stream_open(&build->arrays[NODES], batch->task.first, count);

    scratch_read(&build->arrays[ENTRIES], batch->task.first, count, batch->entries);
    for (int i = 0; i < count; i++)
        batch->calls[i] = (Call){batch->entries[i].rank, i};
    sort_calls(batch, count);
    for (int i = 0; i < count; i++)
        batch->seeker_of_entry[batch->calls[i].seeker] = i;
    for (int i = 0; i < count; i++)
    {
        uint32 place = batch->seeker_of_entry[i];
        char *room = batch->rooms + place * room_size(batch);
        char *lists = room + point_size(layout);

        batch->seekers[place] = (Seeker){
            .rank = batch->entries[i].rank,
            .point = point_of_node(layout, stream_read(&nodes), room),
            .nodes = shortlist_init(lists, batch->list_length),
            .groups = shortlist_init(lists + shortlist_size(batch->list_length), batch->beam),
        };
        batch->calls[place] = (Call){batch->entries[i].root, place};
    }
    stream_close(&nodes);
}

/* Measures the first few of the callers against the panel, and returns how many. */
static int
measure_callers(Batch *batch, const Call *calls, int count, int columns)
{
    Size size = point_size(&batch->build->index.layout);
    int rows = Min(count, MATRIX_ROWS);
    Point points[MATRIX_ROWS];

    for (int i = 0; i < rows; i++)
        points[i] = batch->seekers[calls[i].seeker].point;
    for (int i = rows; i < Min(count, 2 * MATRIX_ROWS); i++)
    {
        const Seeker *next = &batch->seekers[calls[i].seeker];

        prefetch_bytes(next->point.code, size);
        __builtin_prefetch(next->nodes.keys + next->nodes.count);
        __builtin_prefetch(next->nodes.ids + next->nodes.count);
    }
    for (int i = 2 * MATRIX_ROWS; i < Min(count, 3 * MATRIX_ROWS); i++)
        prefetch_bytes(&batch->seekers[calls[i].seeker], sizeof(Seeker));
    CHECK_FOR_INTERRUPTS();
    panel_measure(batch->panel, points, rows, columns);
    return rows;
}

/* Counts the residents that come before a caller, given that `known` of them do. */
static int
count_earlier(const Batch *batch, const EntryGroup *group, const Call *call, int known)
{
    uint32 rank = batch->seekers[call->seeker].rank;

    while (known < (int) group->residents && batch->residents[known].rank < rank)
        known++;
    return known;
}

static void
offer_residents(Batch *batch, const EntryGroup *group, const Call *calls, int count)
{
    const ShortlistKernels *kernels = SIMD_CURRENT(shortlist_kernels);
    int earlier = 0;

    panel_load_nodes(batch->panel, group->first, count_earlier(batch, group, &calls[count - 1], 0));
    while (count > 0)
    {
        int columns = count_earlier(batch, group, &calls[Min(count, MATRIX_ROWS) - 1], earlier);
        int rows = measure_callers(batch, calls, count, columns);

        for (int i = 0; i < rows; i++, calls++, count--)
        {
            earlier = count_earlier(batch, group, calls, earlier);
            kernels->offer(&batch->seekers[calls->seeker].nodes,
                           panel_keys(batch->panel, i, columns), earlier, group->first);
        }
    }
}

static void
offer_children(Batch *batch, const EntryGroup *group, const Call *calls, int count)
{
    const ShortlistKernels *kernels = SIMD_CURRENT(shortlist_kernels);
    int columns = (int) group->children;

    /* Children that will be split again are large, so fewer of them cover as much. */
    if (group->count / group->children > 2 * MAX_RESIDENTS)
        for (int i = 0; i < count; i++)
            batch->seekers[calls[i].seeker].groups.wanted = Max(batch->beam / 2, MIN_BEAM);

    panel_load_centres(batch->panel, group);
    while (count > 0)
    {
        int rows = measure_callers(batch, calls, count, columns);

        for (int i = 0; i < rows; i++, calls++, count--)
            kernels->offer(&batch->seekers[calls->seeker].groups,
                           panel_keys(batch->panel, i, columns), columns, group->first_child);
    }
}

/* The callers are in order of rank. */
static void
visit_group(Batch *batch, const Call *calls, int count)
{
    Build *build = batch->build;
    EntryGroup group;

    scratch_read(&build->arrays[GROUPS], calls->group, 1, &group);
    scratch_read(&build->arrays[ENTRIES], group.first, group.residents, batch->residents);
    for (; count > 0 && count_earlier(batch, &group, calls, 0) == 0; count--)
        calls++;
    if (count > 0)
        offer_residents(batch, &group, calls, count);
    if (count > 0 && group.children > 0)
        offer_children(batch, &group, calls, count);
}

/* Makes the calls of the next depth, and returns their number. */
static int
next_calls(Batch *batch)
{
    int count = 0;

    for (uint32 i = 0; i < batch->task.count; i++)
    {
        Shortlist *groups = &batch->seekers[i].groups;

        SIMD_CURRENT(shortlist_kernels)->trim(groups);
        for (int j = 0; j < groups->count; j++)
            batch->calls[count++] = (Call){groups->ids[j], i};
        *groups = shortlist_init(groups->keys, batch->beam);
    }
    return count;
}

static void
descend(Batch *batch)
{
    for (int count = (int) batch->task.count; count > 0; count = next_calls(batch))
    {
        sort_calls(batch, count);
        for (int first = 0, end = 0; first < count; first = end)
        {
            while (end < count && batch->calls[end].group == batch->calls[first].group)
                end++;
            visit_group(batch, batch->calls + first, end - first);
        }
    }
}

/* As an insert does, offers its nearest nodes an edge back to it. */
static void
offer_back(Batch *batch, NodeNumber number, const NodeNumber *list, int count)
{
    for (int i = 0; i < Min(count, batch->list_length * 2 / 3); i++)
        links_offer(batch->links, list[i], number, link_priority(batch->lengths[i]));
}

/* Nodes of lower rank stand at least as high, so the list holds for each level of the tower. */
static void
store_upper_lists(Batch *batch, const Entry *entry, NodeNumber *list, int count)
{
    Build *build = batch->build;
    NodeNumber ground = build->shared->ground_nodes;

    for (int level = 1; level <= entry->level; level++)
    {
        NodeNumber number = ground + entry->tower + level - 1;

        for (int i = 0; i < count; i++)
        {
            Entry other;

            if (level == 1)
                scratch_read(&build->arrays[ENTRIES], list[i], 1, &other);
            list[i] = level == 1 ? ground + other.tower : list[i] + 1;
        }
        scratch_write(&build->arrays[NEAREST], number, 1, list);
        offer_back(batch, number, list, count);
    }
}

static void
store_lists(Batch *batch)
{
    const ShortlistKernels *kernels = SIMD_CURRENT(shortlist_kernels);
    Stream lists =
        stream_open(&batch->build->arrays[NEAREST], batch->task.first, batch->task.count);
    NodeNumber *list = palloc(batch->list_length * sizeof(NodeNumber));

    for (uint32 i = 0; i < batch->task.count; i++)
    {
        Shortlist *found = &batch->seekers[batch->seeker_of_entry[i]].nodes;

        kernels->trim(found);
        kernels->sort(found, list);
        kernels->sort(&(Shortlist){found->keys, (uint32 *) found->keys, found->count},
                      batch->lengths);
        for (int unused = found->count; unused < batch->list_length; unused++)
            list[unused] = NO_NODE;
        stream_write(&lists, list);
        offer_back(batch, batch->task.first + i, list, found->count);
        store_upper_lists(batch, &batch->entries[i], list, found->count);
    }
    stream_close(&lists);
    pfree(list);
}

/* Larger batches load each group less often.  Equal ones let the processes finish together. */
static uint32
batch_capacity(const Batch *batch)
{
    const Build *build = batch->build;
    Size seeker_size = room_size(batch) + sizeof(Seeker) + sizeof(Entry) + sizeof(uint32) +
                       2 * sizeof(Call) * batch->beam;
    uint64 wanted = Max(USUAL_BATCH, build->shared->ground_nodes / MAX_BATCHES);
    uint64 most = Min(wanted, Min(build_memory(build), MaxAllocSize / 2) / seeker_size);
    uint64 share = (build->shared->ground_nodes - 1) / build->processes + 1;

    return (uint32) ((share - 1) / ((share - 1) / most + 1) + 1);
}

void
find_nearest(Build *build)
{
    int beam = build->shared->ef_construction * 9 / 16;
    bool has_children = pg_atomic_read_u32(&build->shared->groups) > build->shared->graphs;
    Batch batch = {
        .build = build,
        .panel = panel_new(build),
        .links = links_begin(build),
        .list_length = build_list_length(build),
        .beam = has_children ? Min(Max(beam, MIN_BEAM), MAX_BEAM) : 1,
        .residents = palloc(MAX_RESIDENTS * sizeof(Entry)),
    };
    Size capacity = batch_capacity(&batch);

    batch.lengths = palloc(batch.list_length * sizeof(uint32));
    batch.entries = palloc(capacity * sizeof(Entry));
    batch.seekers = palloc(capacity * sizeof(Seeker));
    batch.seeker_of_entry = palloc(capacity * sizeof(uint32));
    batch.rooms = allocate_lines(capacity * room_size(&batch));
    batch.calls = palloc(capacity * batch.beam * sizeof(Call));
    batch.spare_calls = palloc(capacity * batch.beam * sizeof(Call));
    while (team_claim(build, build->shared->ground_nodes, (uint32) capacity, &batch.task))
    {
        load_seekers(&batch);
        descend(&batch);
        store_lists(&batch);
        team_advance(build, batch.task.count);
    }
    links_flush(batch.links);
}
