/* Every request gets a sound layout, of the size that the documentation promises. */
#include "nodes.h"

static Layout
choose_sound(LayoutRequest request)
{
    Layout layout = choose(request);

    REQUIRE(layout_is_sound(&layout, PAGE_BYTES, PAGE_SLOTS) &&
                layout.max_degree == 2 * request.m && layout.dimensions == request.dimensions,
            "metric %d, %d dimensions, m = %d, compact %d, sparse %d", request.metric,
            request.dimensions, request.m, request.compact, request.is_sparse);
    return layout;
}

static void
check_soundness(int dimensions, int m)
{
    for (Metric metric = METRIC_L2; metric <= METRIC_JACCARD; metric++)
    {
        LayoutRequest request = {.metric = metric, .dimensions = dimensions, .m = m};

        choose_sound(request);
        request.compact = true;
        REQUIRE(choose_sound(request).sketch_bytes == 0, "%d dimensions", dimensions);
        request.is_sparse = metric <= METRIC_L1;
        request.nonzeros = dimensions;
        request.dimensions *= dimensions % 2 == 0 ? 1 : 4000;
        choose_sound(request);
    }
}

/*
 * Pages for each row, against an index of whole float vectors with 6-byte links: measured on
 * pgvector at m = 16, a row there takes 4 bytes a dimension and 288 more, within one page.
 */
static double
relative_size(Metric metric, int dimensions, bool compact)
{
    Layout layout = choose_sound(
        (LayoutRequest){.metric = metric, .dimensions = dimensions, .m = 16, .compact = compact});
    double slots_per_row = 1 + 1.0 / (layout.max_degree - 1);

    return slots_per_row / layout.slots_per_page * fmax(1, floor(8160.0 / (4 * dimensions + 288)));
}

static void
check_sizes(Metric metric)
{
    for (int dimensions = 256; dimensions <= 2000; dimensions++)
    {
        double size = relative_size(metric, dimensions, false);

        REQUIRE(size <= (dimensions < 768 ? 1.75 : 1.1), "%g for metric %d at %d", size, metric,
                dimensions);
    }
    for (int dimensions = 768; dimensions <= 1536; dimensions *= 2)
    {
        double size = relative_size(metric, dimensions, true);

        REQUIRE(size <= 0.3, "%g for metric %d at %d", size, metric, dimensions);
    }
}

/* A damaged metapage must not give a layout whose nodes leave their slots. */
static void
check_damage(int dimensions)
{
    const Layout sound = choose_sound((LayoutRequest){.dimensions = dimensions, .m = 16});

    for (size_t bit = 8 * offsetof(Layout, dimensions); bit < 8 * offsetof(Layout, unused); bit++)
    {
        Layout layout = sound;

        ((uint8_t *) &layout)[bit / 8] ^= 1 << bit % 8;
        if (!layout_is_sound(&layout, PAGE_BYTES, PAGE_SLOTS))
            continue;
        REQUIRE(layout.slot_size == sound.slot_size && layout.edges_offset == sound.edges_offset &&
                    layout.slots_per_page <= sound.slots_per_page &&
                    layout.dimensions <= layout.width,
                "bit %zu at %d dimensions", bit, dimensions);
    }
}

int
main(void)
{
    /* Each dimension meets the extremes of m, the default, and a few others. */
    for (int dimensions = 1; dimensions <= MOST_DIMENSIONS; dimensions++)
    {
        bool is_edge = dimensions % 16 <= 1;

        for (int m = 2; m <= MAX_DEGREE / 2; m++)
            if (is_edge || m == 2 || m == 16 || m == MAX_DEGREE / 2 || m % 16 == dimensions % 16)
                check_soundness(dimensions, m);
    }
    for (Metric metric = METRIC_L2; metric <= METRIC_L1; metric++)
        check_sizes(metric);
    check_damage(3);
    check_damage(768);
    return EXIT_SUCCESS;
}
