/* The builder's kernels: matrix distances against double precision, shortlists against a sort. */
#include <math.h>

#include "every_path.h"
#include "kernels/matrix.h"
#include "kernels/shortlist.h"

#define MAX_WIDTH 1024
#define COLUMNS 100
#define COLUMN_ROOM 128
#define VECTORS (COLUMNS + MATRIX_ROWS)
#define OFFERED 1000

static float vectors[VECTORS][MAX_WIDTH];
static Rounded rounded[VECTORS];

/* The kernel's result must be that of the rounded elements, and near that of the vectors. */
static void
check_distance(int a, int b, int width, float distance)
{
    double squares = (double) rounded[a].squared_length + rounded[b].squared_length;
    double product = 0;
    double exact = 0;

    for (int i = 0; i < width; i++)
    {
        product += rounded[a].elements[i] * rounded[b].elements[i];
        exact += pow((double) vectors[a][i] - vectors[b][i], 2);
    }
    product *= (double) rounded[a].unit * rounded[b].unit;
    REQUIRE(fabs(distance - (squares - 2 * product)) < 1e-5 * squares, "%g", distance);
    REQUIRE(fabs(distance - exact) < 0.02 * squares, "%g, not %g", distance, exact);
}

static void
check_matrix(int width)
{
    static int8_t elements[VECTORS][MAX_WIDTH];
    static int8_t columns[COLUMN_ROOM * MAX_WIDTH];
    static float units[COLUMN_ROOM];
    static float lengths[COLUMN_ROOM];
    const MatrixKernels *kernels = SIMD_CURRENT(matrix_kernels);
    Matrix matrix = {width, columns, units, lengths};
    const Rounded *others[COLUMNS];
    int32_t keys[MATRIX_ROWS][COLUMN_ROOM];
    float distances[COLUMNS];

    memset(elements, 0, sizeof(elements));
    for (int v = 0; v < VECTORS; v++)
    {
        for (int i = 0; i < width; i++)
            vectors[v][i] = draw_float() * (float) (1 + v % 5);
        rounded[v].elements = elements[v];
        kernels->round(vectors[v], width, &rounded[v]);
    }
    for (int column = 0; column < COLUMNS; column++)
    {
        kernels->set_column(&matrix, column, &rounded[column]);
        others[column] = &rounded[column];
    }
    kernels->to_columns(&matrix, COLUMNS, &rounded[COLUMNS], &keys[0][0]);
    kernels->to_others(&rounded[COLUMNS], others, COLUMNS - 1, width, distances);
    for (int column = 0; column < COLUMNS - 1; column++)
    {
        for (int row = 0; row < MATRIX_ROWS; row++)
            check_distance(COLUMNS + row, column, width, distance_of_key(keys[row][column]));
        check_distance(COLUMNS, column, width, distances[column]);
    }
}

/* Few distinct keys, so that many tie; between equals the first offered must stay. */
static void
check_shortlist(int wanted)
{
    const ShortlistKernels *kernels = SIMD_CURRENT(shortlist_kernels);
    static int32_t keys[OFFERED + SHORTLIST_OVERREAD];
    static int32_t memory[4 * (OFFERED + SHORTLIST_OVERREAD)];
    Shortlist list = shortlist_init(memory, wanted);
    uint32_t ids[OFFERED];

    for (int i = 0; i < OFFERED; i++)
        keys[i] = (int32_t) (draw_bits() % 200) * SHORTLIST_MAX_SORTED;
    for (int first = 0; first < OFFERED; first += 125)
        kernels->offer(&list, keys + first, 125, first);
    kernels->trim(&list);
    kernels->sort(&list, ids);
    REQUIRE(list.count == wanted, "%d", list.count);
    for (int place = 0; place < wanted; place++)
    {
        int before = 0;

        for (uint32_t i = 0; i < OFFERED; i++)
            before += keys[i] < keys[ids[place]] || (keys[i] == keys[ids[place]] && i < ids[place]);
        REQUIRE(before == place, "%d items come before place %d", before, place);
    }
}

static void
check_all(void)
{
    for (int width = 16; width <= MAX_WIDTH; width = width * 2 + 16)
        check_matrix(width);
    check_matrix(MAX_WIDTH);
    for (int wanted = 1; wanted < OFFERED; wanted = wanted * 3 + 1)
        check_shortlist(wanted);
}

int
main(void)
{
    return on_every_path(check_all);
}
