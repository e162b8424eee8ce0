/* The distance kernels against double precision, and against the portable path bit for bit. */
#include "kernels/distance.h"

#include "every_path.h"

#define MOST 16000

typedef enum Form
{
    FLOATS,
    HALVES,
    SPARSE,
} Form;

/* One vector in each form. */
typedef struct Operand
{
    float floats[MOST + 1];
    Half halves[MOST + 1];
    int32_t indices[MOST];
    float values[MOST];
    int count;
} Operand;

static void
fill(Operand *operand, Form form, int dimensions, uint32_t percent_nonzero)
{
    operand->count = 0;
    for (int i = 0; i < dimensions; i++)
    {
        float value = draw_bits() % 100 < percent_nonzero ? ldexpf(draw_float(), 6) : 0;

        operand->halves[i] = half_from_float(value);
        operand->floats[i] = form == HALVES ? half_to_float(operand->halves[i]) : value;
        operand->indices[operand->count] = i;
        operand->values[operand->count] = value;
        operand->count += value != 0;
    }

    /* Reading past the end would spoil the sum. */
    operand->floats[dimensions] = 1e30f;
    operand->halves[dimensions] = HALF_INFINITY - 1;
}

static DistanceSums
sums_of(Form form, Metric metric, const Operand *a, const Operand *b, int dimensions)
{
    if (form == FLOATS)
        return float_sums(metric, a->floats, b->floats, dimensions);
    if (form == HALVES)
        return half_sums(metric, a->halves, b->halves, dimensions);
    return sparse_sums(metric, (SparseElements){a->count, a->indices, a->values},
                       (SparseElements){b->count, b->indices, b->values});
}

static void
check_sum(float sum, Metric metric, const float *a, const float *b, int dimensions, int roundings)
{
    double exact = 0;
    double magnitude = 0;

    for (int i = 0; i < dimensions; i++)
    {
        double gap = fabs((double) a[i] - b[i]);
        double term = metric == METRIC_L2   ? gap * gap
                      : metric == METRIC_L1 ? gap
                                            : (double) a[i] * b[i];

        exact += term;
        magnitude += fabs(term);
    }
    REQUIRE(fabs(sum - exact) <= roundings * 0x1p-24 * magnitude, "metric %d, %d dimensions",
            metric, dimensions);
}

static void
check_pair(Form form, Metric metric, const Operand *a, const Operand *b, int dimensions)
{
    DistanceSums sums = sums_of(form, metric, a, b, dimensions);
    int roundings = 10 + (form == SPARSE ? a->count + b->count : dimensions / 32);

    check_sum(sums.terms, metric, a->floats, b->floats, dimensions, roundings);
    if (metric == METRIC_COSINE)
    {
        check_sum(sums.a_squares, METRIC_IP, a->floats, a->floats, dimensions, roundings);
        check_sum(sums.b_squares, METRIC_IP, b->floats, b->floats, dimensions, roundings);
    }

    SimdPath path = simd_path;

    simd_select(SIMD_PORTABLE);

    DistanceSums swapped = sums_of(form, metric, b, a, dimensions);

    simd_select(path);
    REQUIRE(float_to_bits(sums.terms) == float_to_bits(swapped.terms) &&
                sums.a_squares == swapped.b_squares && sums.b_squares == swapped.a_squares,
            "form %d, metric %d, %d dimensions", form, metric, dimensions);
}

static void
check_numbers(int dimensions)
{
    static const uint32_t percents[][2] = {{100, 100}, {30, 30}, {3, 60}, {0, 50}};
    static Operand a, b;

    for (Form form = FLOATS; form <= SPARSE; form++)
        for (size_t i = 0; i < sizeof(percents) / sizeof(*percents); i++)
        {
            fill(&a, form, dimensions, percents[i][0]);
            fill(&b, form, dimensions, percents[i][1]);
            for (Metric metric = METRIC_L2; metric <= METRIC_L1; metric++)
                check_pair(form, metric, &a, &b, dimensions);
        }
}

static void
check_bits(int bytes)
{
    static uint8_t a[MOST], b[MOST];
    int both = 0;
    int either = 0;

    for (int i = 0; i < bytes; i++)
    {
        a[i] = draw_bits();
        b[i] = draw_bits();
        for (int bit = 0; bit < 8; bit++)
        {
            both += (a[i] & b[i]) >> bit & 1;
            either += (a[i] | b[i]) >> bit & 1;
        }
    }
    REQUIRE(distance_bits(METRIC_HAMMING, a, b, bytes) == either - both, "%d bytes", bytes);
    REQUIRE(distance_bits(METRIC_JACCARD, a, b, bytes) == (both ? 1 - (double) both / either : 1),
            "%d bytes", bytes);
}

static void
check_extremes(void)
{
    const float huge[] = {3e38f}, opposite[] = {-3e38f}, zero[] = {0};

    REQUIRE(distance_floats(METRIC_L2, huge, opposite, 1) == INFINITY, "%s", "overflow");
    REQUIRE(distance_floats(METRIC_IP, huge, huge, 1) == -INFINITY, "%s", "overflow");
    REQUIRE(isnan(distance_floats(METRIC_COSINE, huge, huge, 1)), "%s", "overflow");
    REQUIRE(isnan(distance_floats(METRIC_COSINE, zero, zero, 1)), "%s", "no direction");
}

static void
checks(void)
{
    for (int size = 1; size <= MOST; size = size < 125 ? size + 1 : size * 2)
    {
        check_numbers(size);
        check_bits(size);
    }
    check_extremes();
}

int
main(void)
{
    return on_every_path(checks);
}
