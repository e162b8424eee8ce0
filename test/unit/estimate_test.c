/* Estimates from an edge's sketch are unbiased, and better than knowing only its length. */
#include "graph/estimate.h"

#include "nodes.h"

#define TRIALS 400
#define MOST 1536

typedef struct Rig
{
    Layout layout;
    Probe *probe;
    GraphNode *start;
    GraphNode *target;
} Rig;

/* Sums over trials.  The gain is how much nearer the target is than the start. */
typedef struct Tally
{
    double gain;
    double error;
    double squared_error;
} Tally;

static void
store(Rig *rig, const float *vector, GraphNode *node)
{
    set_probe(rig->probe, vector, false);
    encode_node(rig->probe, node);
}

static void
link_start(Rig *rig, bool backwards)
{
    Edge *edge = node_edge(&rig->layout, rig->start, 0);

    rig->start->degree = 1;
    probe_set_node(rig->probe, backwards ? rig->target : rig->start);
    if (backwards)
        edge_make_back(rig->start, rig->probe, 2, probe_distance(rig->probe, rig->start), edge);
    else
        edge_make(rig->probe, rig->target, 2, probe_distance(rig->probe, rig->target), edge);
}

/* The query lies towards the target, so a sketch that said nothing would be far off. */
static void
run_trial(Rig *rig, bool backwards, Tally *tally)
{
    float start[MOST];
    float target[MOST];
    float query[MOST];
    float estimates[MAX_DEGREE];

    for (int i = 0; i < rig->layout.dimensions; i++)
    {
        start[i] = draw_normal();
        target[i] = start[i] + 0.6F * draw_normal();
        query[i] = target[i] + 0.4F * draw_normal();
    }
    store(rig, start, rig->start);
    store(rig, target, rig->target);
    link_start(rig, backwards);
    set_probe(rig->probe, query, true);

    float from = probe_distance(rig->probe, rig->start);
    double truth = probe_distance(rig->probe, rig->target);

    estimate_neighbours(rig->probe, rig->start, from, estimates);
    tally->gain += from - truth;
    tally->error += estimates[0] - truth;
    tally->squared_error += (estimates[0] - truth) * (estimates[0] - truth);
}

static void
check_layout(Metric metric, int dimensions, bool backwards)
{
    Rig rig = {.layout =
                   choose((LayoutRequest){.metric = metric, .dimensions = dimensions, .m = 16})};
    Tally tally = {0};

    rig.probe = new_probe(&rig.layout);
    rig.start = new_node(&rig.layout);
    rig.target = new_node(&rig.layout);
    for (int trial = 0; trial < TRIALS; trial++)
        run_trial(&rig, backwards, &tally);

    double gain = tally.gain / TRIALS;
    double bias = tally.error / TRIALS / gain;
    double spread = sqrt(tally.squared_error / TRIALS) / gain;

    REQUIRE(gain > 0 && fabs(bias) < 0.025 + 3 * spread / sqrt(TRIALS),
            "bias %g for metric %d at %d", bias, metric, dimensions);
    REQUIRE(spread < 2 / sqrt(8 * rig.layout.sketch_bytes), "spread %g for metric %d at %d", spread,
            metric, dimensions);
    free(rig.probe);
    free(rig.start);
    free(rig.target);
}

static void
check_all(void)
{
    static const int sizes[] = {16, 60, 100, 129, 384, MOST};

    for (Metric metric = METRIC_L2; metric < METRIC_L1; metric++)
        for (int i = 0; i < COUNT(sizes); i++)
        {
            check_layout(metric, sizes[i], false);
            check_layout(metric, sizes[i], true);
        }
}

int
main(void)
{
    return on_every_path(check_all);
}
