#include "graph/edges.h"

#include "kernels/rotation.h"

/* Distances are asked for this many at a time. */
#define DISTANCE_BATCH 128

#define MAX_SCORE 255

/* The score of an edge of this length whose target lies `gap` from a shorter diverse edge's. */
static uint8_t
occlusion_score(float length, float gap)
{
    if (gap <= 0)
        return MAX_SCORE;
    if (!(gap < length))
        return 0;
    return (uint8_t) (1 + (MAX_SCORE - 1) * (1 - gap / length));
}

static uint8_t
higher(uint8_t a, uint8_t b)
{
    return a > b ? a : b;
}

/* Lower ranks are kept first. */
static uint32_t
rank(bool pinned, uint8_t score, uint16_t length)
{
    return (uint32_t) !pinned << 24 | (uint32_t) score << 16 | length;
}

static bool
is_longer(const Candidate *a, const Candidate *b)
{
    return a->length > b->length;
}

/* For candidates already in order of length. */
static bool
is_worse(const Candidate *a, const Candidate *b)
{
    return rank(a->pinned, a->score, 0) > rank(b->pinned, b->score, 0);
}

/* A stable insertion sort: the lists are short, and often nearly in order. */
static inline __attribute__((always_inline)) void
sort_candidates(Candidate *candidates, int count,
                bool (*follows)(const Candidate *, const Candidate *))
{
    for (int i = 1; i < count; i++)
    {
        Candidate moving = candidates[i];
        int place = i;

        for (; place > 0 && follows(&candidates[place - 1], &moving); place--)
            candidates[place] = candidates[place - 1];
        candidates[place] = moving;
    }
}

static void
occlude(const Candidate *diverse, Candidate *longer, int count, CandidateDistances distances,
        void *context)
{
    float gaps[DISTANCE_BATCH];

    for (; count > 0; count -= DISTANCE_BATCH, longer += DISTANCE_BATCH)
    {
        int batch = count < DISTANCE_BATCH ? count : DISTANCE_BATCH;

        distances(context, diverse, longer, batch, gaps);
        for (int i = 0; i < batch; i++)
            longer[i].score = higher(longer[i].score, occlusion_score(longer[i].length, gaps[i]));
    }
}

int
edges_choose(Candidate *candidates, int count, int max_degree, CandidateDistances distances,
             void *context)
{
    int diverse = 0;

    for (int i = 0; i < count; i++)
        candidates[i].score = 0;
    sort_candidates(candidates, count, is_longer);
    for (int i = 0; i < count && diverse < max_degree; i++)
    {
        if (candidates[i].score > 0)
            continue;
        diverse++;
        occlude(&candidates[i], &candidates[i + 1], count - i - 1, distances, context);
    }
    sort_candidates(candidates, count, is_worse);
    return count < max_degree ? count : max_degree;
}

static uint32_t
edge_rank(const Edge *edge, uint8_t score)
{
    return rank((edge->flags & EDGE_PINNED) != 0, score, edge->length);
}

static uint8_t
offered_score(const Layout *layout, const GraphNode *node, const Edge *offered,
              const float *distances)
{
    uint8_t score = 0;

    for (int i = 0; i < node->degree; i++)
    {
        const Edge *edge = node_edge(layout, node, i);

        if (edge->score == 0 && edge->length <= offered->length)
            score = higher(score, occlusion_score(long_float(offered->length), distances[i]));
    }
    return score;
}

bool
edges_offer(const Layout *layout, GraphNode *node, const Edge *offered, const float *distances)
{
    uint8_t scores[MAX_DEGREE];
    uint8_t score = offered_score(layout, node, offered, distances);
    uint32_t worst_rank = edge_rank(offered, score);
    int place = -1;

    for (int i = 0; i < node->degree; i++)
    {
        const Edge *edge = node_edge(layout, node, i);

        scores[i] = edge->score;
        if (score == 0 && edge->length > offered->length)
            scores[i] = higher(scores[i], occlusion_score(long_float(edge->length), distances[i]));
        if (!(edge->flags & EDGE_PINNED) && edge_rank(edge, scores[i]) > worst_rank)
        {
            worst_rank = edge_rank(edge, scores[i]);
            place = i;
        }
    }
    if (place < 0 && node->degree == layout->max_degree)
        return false;
    for (int i = 0; i < node->degree; i++)
        node_edge(layout, node, i)->score = scores[i];
    if (node->degree < layout->max_degree)
        place = node->degree++;
    memcpy(node_edge(layout, node, place), offered, layout->edge_size);
    node_edge(layout, node, place)->score = score;
    return true;
}

int
edges_find(const Layout *layout, const GraphNode *node, SlotId target)
{
    for (int i = 0; i < node->degree; i++)
        if (node_edge(layout, node, i)->target == target)
            return i;
    return -1;
}

void
edges_remove(const Layout *layout, GraphNode *node, int position)
{
    node->degree--;
    memmove(node_edge(layout, node, position), node_edge(layout, node, node->degree),
            layout->edge_size);
}

bool
edges_can_pin(const Layout *layout, const GraphNode *node)
{
    int pinned = 0;

    for (int i = 0; i < node->degree; i++)
        pinned += node_edge(layout, node, i)->flags & EDGE_PINNED;
    return pinned < layout->max_degree / 2;
}

int
level_for_hash(const Layout *layout, uint64_t hash)
{
    uint64_t draw = scramble(hash);
    int level = 0;

    for (uint64_t limit = UINT64_MAX / layout->max_degree; draw < limit && level < MAX_LEVEL;
         limit /= layout->max_degree)
        level++;
    return level;
}
