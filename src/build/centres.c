/* A few rounds of k-means on a group's first entries, which are a random sample of it. */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "build/centres.h"
#include "build/team.h"

#define SAMPLE_PER_CENTRE 40
#define ROUNDS 3

typedef struct Means
{
    int count;
    int width;
    float *centres;
    float *sums;
    float weights[MAX_CHILDREN];
} Means;

Classifier *
classifier_new(Build *build)
{
    Classifier *classifier = palloc(sizeof(Classifier));

    classifier->build = build;
    classifier->panel = panel_new(build);
    classifier->node = palloc(build->index.layout.edges_offset);
    classifier->rooms = palloc(CLASSIFY_ENTRIES * point_size(&build->index.layout));
    return classifier;
}

static const Point *
load_point(Classifier *classifier, const Entry *entry, int place)
{
    const Layout *layout = &classifier->build->index.layout;

    scratch_read(&classifier->build->arrays[CODES], entry->code, 1, classifier->node);
    classifier->points[place] =
        point_of_node(layout, classifier->node, classifier->rooms + place * point_size(layout));
    return &classifier->points[place];
}

static int
position_of_smallest(const int32 *keys, int count)
{
    int32 smallest = keys[0];
    int position = 0;

    for (int i = 1; i < count; i++)
    {
        position = keys[i] < smallest ? i : position;
        smallest = Min(smallest, keys[i]);
    }
    return position;
}

void
centres_classify(Classifier *classifier, const Entry *entries, int count, int centres)
{
    for (int i = 0; i < count; i++)
        load_point(classifier, &entries[i], i);
    for (int i = 0; i < count; i++)
    {
        if (i % MATRIX_ROWS == 0)
            panel_measure(classifier->panel, &classifier->points[i], Min(MATRIX_ROWS, count - i),
                          centres);

        const int32 *keys = panel_keys(classifier->panel, i % MATRIX_ROWS, centres);

        classifier->nearest[i] = position_of_smallest(keys, centres);
        classifier->distances[i] = distance_of_key(keys[classifier->nearest[i]]);
    }
}

/* The distance that three quarters of the entries are within. */
static float
usual_distance(const float *distances, int count)
{
    float usual = FLT_MAX;

    for (int i = 0; i < count; i++)
    {
        int within = 0;

        for (int j = 0; j < count; j++)
            within += distances[j] <= distances[i];
        if (4 * within >= 3 * count)
            usual = Min(usual, distances[i]);
    }
    return usual;
}

/* An outlier counts for less, so that it pulls no harder than a usual entry. */
static void
add_to_means(Means *means, const Classifier *classifier, int count)
{
    float usual = Max(usual_distance(classifier->distances, count), FLT_MIN);

    for (int i = 0; i < count; i++)
    {
        const Point *point = &classifier->points[i];
        float weight = sqrtf(usual / Max(classifier->distances[i], usual));
        float *sum = means->sums + (Size) classifier->nearest[i] * means->width;

        point->kernels->combine(sum, 1, point->code, weight * point->scale, means->width, sum);
        means->weights[classifier->nearest[i]] += weight;
    }
}

static void
improve(Means *means, Classifier *classifier, const Entry *sample, int count)
{
    memset(means->sums, 0, sizeof(float) * means->count * means->width);
    memset(means->weights, 0, sizeof(means->weights));
    panel_set_centres(classifier->panel, means->centres, means->count);
    for (int done = 0; done < count; done += CLASSIFY_ENTRIES)
    {
        int chunk = Min(CLASSIFY_ENTRIES, count - done);

        centres_classify(classifier, sample + done, chunk, means->count);
        add_to_means(means, classifier, chunk);
    }
    for (int i = 0; i < means->count * means->width; i++)
        if (means->weights[i / means->width] > FLT_EPSILON)
            means->centres[i] = means->sums[i] / means->weights[i / means->width];
}

void
centres_choose(Classifier *classifier, const EntryGroup *group)
{
    Build *build = classifier->build;
    int count = (int) Min(group->count, group->children * SAMPLE_PER_CENTRE);
    Entry *sample = palloc(count * sizeof(Entry));
    Size size = group->children * build->arrays[CENTRES].item_size;
    Means means = {(int) group->children, point_width(&build->index.layout), palloc(size),
                   palloc(size)};

    scratch_read(&build->arrays[ENTRIES], group->first, count, sample);
    for (int i = 0; i < means.count; i++)
    {
        const Point *seed = load_point(classifier, &sample[i], 0);

        seed->kernels->decode(seed->code, seed->scale, means.width,
                              means.centres + (Size) i * means.width);
    }
    for (int round = 0; round < ROUNDS; round++)
        improve(&means, classifier, sample, count);
    scratch_write(&build->arrays[CENTRES], group->first_child - build->shared->graphs, means.count,
                  means.centres);
    pfree(sample);
    pfree(means.centres);
    pfree(means.sums);
}
