/*
 * Splits the groups of one depth, in three steps.  A resident's place in ENTRIES is final, so it is
 * the number of its node, and nodes that lie near each other share pages.
 */
#include "postgres.h"

#include <math.h>

#include "build/centres.h"
#include "build/team.h"

#define LEAF_ENTRIES 400

/* The residents of a group with children.  They give early nodes their far candidates. */
#define INNER_RESIDENTS 64

/* Entries that have not come apart by this depth are all alike, and are dealt out in turn. */
#define MAX_DEPTH 12

#define ASSIGN_TASK 4096

static void
store_tower(Build *build, const Entry *entry, NodeNumber number, GraphNode *node, Stream *ground)
{
    NodeNumber above = build->shared->ground_nodes + entry->tower;

    node->flags = NODE_SHARABLE;
    node->tids[1] = entry->second_tid;
    node->up = entry->level > 0 ? build_slot(build, above) : NO_SLOT;
    stream_write(ground, node);
    node->flags = 0;
    memset(node->tids, 0, sizeof(node->tids));
    for (node->level = 1; node->level <= entry->level; node->level++, number = above++)
    {
        node->down = build_slot(build, number);
        node->up = node->level < entry->level ? build_slot(build, above + 1) : NO_SLOT;
        scratch_write(&build->arrays[NODES], above, 1, node);
    }
}

static void
store_residents(Build *build, const EntryGroup *group)
{
    Stream entries = stream_open(&build->arrays[ENTRIES], group->first, group->residents);
    Stream ground = stream_open(&build->arrays[NODES], group->first, group->residents);
    GraphNode *node = palloc(build->index.layout.edges_offset);
    const Entry *entry;

    while ((entry = stream_read(&entries)) != NULL)
    {
        scratch_read(&build->arrays[CODES], entry->code, 1, node);
        store_tower(build, entry, (NodeNumber) ground.next, node, &ground);
    }
    stream_close(&entries);
    stream_close(&ground);
    pfree(node);
    team_advance(build, group->residents);
}

/* As few depths as will do, with the same number of children at each. */
static uint32
count_children(uint32 entries)
{
    double leaves = (double) entries / LEAF_ENTRIES;
    double depths = ceil(log(leaves) / log(MAX_CHILDREN));

    return (uint32) Min(ceil(pow(leaves, 1 / depths)), MAX_CHILDREN);
}

static bool
claim_group(Build *build, uint32 *number, EntryGroup *group)
{
    const Shared *shared = build->shared;
    Task task;

    if (!team_claim(build, shared->end_group - shared->first_group, 1, &task))
        return false;
    *number = shared->first_group + task.first;
    scratch_read(&build->arrays[GROUPS], *number, 1, group);
    return true;
}

void
plan_groups(Build *build)
{
    Classifier *classifier = NULL;
    uint32 number;
    EntryGroup group;

    while (claim_group(build, &number, &group))
    {
        group.residents = group.count;
        if (group.count > MAX_RESIDENTS)
        {
            classifier = classifier != NULL ? classifier : classifier_new(build);
            group.residents = INNER_RESIDENTS;
            group.children = count_children(group.count);
            group.first_child =
                pg_atomic_fetch_add_u32(&build->shared->groups, (int32) group.children);
            centres_choose(classifier, &group);
        }
        scratch_write(&build->arrays[GROUPS], number, 1, &group);
        store_residents(build, &group);
    }
}

/* Gives a child to entries of one group, with its centres in the panel. */
static void
assign_run(Classifier *classifier, const EntryGroup *group, Entry *entries, int count)
{
    bool in_turn = classifier->build->shared->depth >= MAX_DEPTH;

    for (int i = 0; i < count; i++)
    {
        if (i % CLASSIFY_ENTRIES == 0 && !in_turn)
            centres_classify(classifier, entries + i, Min(CLASSIFY_ENTRIES, count - i),
                             (int) group->children);

        uint32 turn = (uint32) i % group->children;

        entries[i].group = group->first_child +
                           (in_turn ? turn : (uint32) classifier->nearest[i % CLASSIFY_ENTRIES]);
    }
}

/* Returns whether any entry of the task was due a child. */
static bool
assign_task(Classifier *classifier, const Task *task, Entry *entries)
{
    Build *build = classifier->build;
    NodeNumber end = task->first + task->count;
    bool changed = false;

    for (NodeNumber at = task->first; at < end;)
    {
        uint32 number = entries[at - task->first].group;
        EntryGroup group;

        if (number < build->shared->first_group)
        {
            at++;
            continue;
        }
        scratch_read(&build->arrays[GROUPS], number, 1, &group);

        NodeNumber first = Max(at, group.first + group.residents);

        at = Min(end, group.first + group.count);
        if (first >= at)
            continue;
        panel_load_centres(classifier->panel, &group);
        assign_run(classifier, &group, entries + (first - task->first), (int) (at - first));
        changed = true;
    }
    return changed;
}

void
assign_entries(Build *build)
{
    Classifier *classifier = classifier_new(build);
    Entry *entries = palloc(ASSIGN_TASK * sizeof(Entry));
    Task task;

    while (team_claim(build, build->shared->ground_nodes, ASSIGN_TASK, &task))
    {
        scratch_read(&build->arrays[ENTRIES], task.first, task.count, entries);
        if (assign_task(classifier, &task, entries))
            scratch_write(&build->arrays[ENTRIES], task.first, task.count, entries);
    }
}

/* Sorts the entries by child, keeping their order of rank, and stores the children. */
static void
move_to_children(Build *build, const EntryGroup *group)
{
    NodeNumber first = group->first + group->residents;
    uint32 count = group->count - group->residents;
    Stream assigned = stream_open(&build->arrays[ENTRIES], first, count);
    Stream moved = stream_open(&build->arrays[MOVED], first, count);
    EntryGroup children[MAX_CHILDREN] = {0};
    Stream targets[MAX_CHILDREN];
    const Entry *entry;

    while ((entry = stream_read(&assigned)) != NULL)
    {
        children[entry->group - group->first_child].count++;
        stream_write(&moved, entry);
    }
    stream_close(&assigned);
    stream_close(&moved);
    for (uint32 i = 0; i < group->children; i++)
    {
        children[i].first = i == 0 ? first : children[i - 1].first + children[i - 1].count;
        targets[i] = stream_open(&build->arrays[ENTRIES], children[i].first, children[i].count);
    }
    moved = stream_open(&build->arrays[MOVED], first, count);
    while ((entry = stream_read(&moved)) != NULL)
        stream_write(&targets[entry->group - group->first_child], entry);
    stream_close(&moved);
    for (uint32 i = 0; i < group->children; i++)
        stream_close(&targets[i]);
    scratch_write(&build->arrays[GROUPS], group->first_child, group->children, children);
}

void
move_entries(Build *build)
{
    uint32 number;
    EntryGroup group;

    while (claim_group(build, &number, &group))
        if (group.children > 0)
            move_to_children(build, &group);
}
