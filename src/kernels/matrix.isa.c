#include "kernels/matrix.h"

#include "kernels/registers.h"

/* Added to one side of each product, as x86 multiplies unsigned bytes by signed ones. */
#define BIAS 64

/* A strip holds four elements of each of its columns, then the next four. */
#define STRIP_COLUMNS 16

/* Registers of columns in progress for each row. */
#if defined(ISA_avx512) || defined(ISA_neon)
#define TILE_REGISTERS 4
#else
#define TILE_REGISTERS 2
#endif

#define OTHERS_AT_ONCE 4

/* Adds four products to each lane. */
KERNEL_INLINE RegInt32
add_products(RegInt32 sums, RegInt8 biased, RegInt8 plain)
{
#if defined(ISA_avx512)
    /* With the intrinsic, GCC copies every sum to another register and back. */
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(biased), "v"(plain));
    return sums;
#elif defined(ISA_avx2)
    __m256i pairs = _mm256_maddubs_epi16((__m256i) biased, (__m256i) plain);

    return sums + (RegInt32) _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
#elif defined(ISA_neon)
    int16x8_t low = vmull_s8(vget_low_s8((int8x16_t) biased), vget_low_s8((int8x16_t) plain));
    int16x8_t high = vmull_high_s8((int8x16_t) biased, (int8x16_t) plain);

    return (RegInt32) vpadalq_s16((int32x4_t) sums, vpaddq_s16(low, high));
#else
    typedef int16_t Shorts UNALIGNED_VECTOR(REGISTER_BYTES);
    Shorts a = (Shorts) biased;
    Shorts b = (Shorts) plain;
    RegInt32 pairs = (RegInt32) ((a & 0xFF) * (((b & 0xFF) ^ 0x80) - 0x80) + (a >> 8) * (b >> 8));

    return sums + (pairs >> 16) + (((pairs & 0xFFFF) ^ 0x8000) - 0x8000);
#endif
}

KERNEL_INLINE int32_t
sum_integers(RegInt32 lanes)
{
#pragma GCC unroll 4
    for (int stride = REGISTER_FLOATS / 2; stride > 0; stride /= 2)
        lanes += (RegInt32) register_exchange((RegFloat) lanes, stride);
    return lanes[0];
}

/* Of floats that are not negative, which order as their bits do. */
KERNEL_INLINE RegFloat
larger(RegFloat a, RegFloat b)
{
#if defined(ISA_avx512)
    return (RegFloat) _mm512_max_epi32((__m512i) a, (__m512i) b);
#else
    RegInt32 first = (RegInt32) a > (RegInt32) b;

    return (RegFloat) (((RegInt32) a & first) | ((RegInt32) b & ~first));
#endif
}

/* Writes the nearest integers to gain * vector, and returns their sum. */
KERNEL_INLINE int32_t
round_elements(const float *restrict vector, float gain, int width, int8_t *restrict elements)
{
#if defined(ISA_avx512)
    RegInt32 sums = {0};

    for (int i = 0; i < width; i += REGISTER_FLOATS)
    {
        __m512i whole = _mm512_cvtps_epi32((__m512) (*(const RegFloat *) (vector + i) * gain));

        _mm_storeu_si128((void *) (elements + i), _mm512_cvtepi32_epi8(whole));
        sums += (RegInt32) whole;
    }
    return sum_integers(sums);
#else
    int32_t sum = 0;

    for (int i = 0; i < width; i++)
    {
        int32_t whole = round_small(vector[i] * gain);

        elements[i] = (int8_t) whole;
        sum += whole;
    }
    return sum;
#endif
}

static void
round_vector(const float *vector, int width, Rounded *rounded)
{
    RegFloat squares = {0};
    RegFloat largest = {0};

    for (int i = 0; i < width; i += REGISTER_FLOATS)
    {
        RegFloat part = *(const RegFloat *) (vector + i);

        squares += part * part;
        largest = larger(largest, register_abs(part));
    }
#pragma GCC unroll 4
    for (int stride = REGISTER_FLOATS / 2; stride > 0; stride /= 2)
        largest = larger(largest, register_exchange(largest, stride));

    float magnitude = largest[0] > 0x1p-100F ? largest[0] : 0x1p-100F;

    rounded->unit = magnitude / MATRIX_MAX_ELEMENT;
    rounded->squared_length = register_sum(squares);
    rounded->sum = round_elements(vector, MATRIX_MAX_ELEMENT / magnitude, width, rounded->elements);
}

KERNEL_INLINE int8_t *
column_start(const Matrix *matrix, int column)
{
    size_t within = (size_t) column % STRIP_COLUMNS;

    return matrix->elements + (column - within) * matrix->width + 4 * within;
}

static void
set_column(Matrix *matrix, int column, const Rounded *rounded)
{
    typedef int8_t Four UNALIGNED_VECTOR(4);
    Four *to = (Four *) column_start(matrix, column);
    const Four *from = (const Four *) rounded->elements;
    int count = matrix->width / 4;

    for (int i = 0; i < count; i++, to += STRIP_COLUMNS)
        *to = from[i] + BIAS;
    matrix->units[column] = rounded->unit;
    matrix->squared_lengths[column] = rounded->squared_length;
}

KERNEL_INLINE RegInt32
keys_from_sums(const Matrix *matrix, int column, const Rounded *row, RegInt32 sums)
{
    RegFloat products = __builtin_convertvector(sums - BIAS * row->sum, RegFloat) *
                        *(const RegFloat *) (matrix->units + column) * (2 * row->unit);
    RegFloat squares = *(const RegFloat *) (matrix->squared_lengths + column) + row->squared_length;

    return (RegInt32) larger(squares - products, (RegFloat){0});
}

KERNEL_INLINE void
measure_tile(const Matrix *matrix, int column, int registers, const Rounded *rows, int32_t *keys,
             size_t stride)
{
    RegInt32 sums[MATRIX_ROWS][TILE_REGISTERS] = {{{0}}};
    const int8_t *starts[TILE_REGISTERS];

    for (int i = 0; i < registers; i++)
        starts[i] = column_start(matrix, column + i * REGISTER_FLOATS);
    for (size_t at = 0; at < (size_t) matrix->width; at += 4)
#pragma GCC unroll 4
        for (int row = 0; row < MATRIX_ROWS; row++)
        {
            int32_t four;

            memcpy(&four, rows[row].elements + at, sizeof(four));
#pragma GCC unroll 4
            for (int i = 0; i < registers; i++)
                sums[row][i] =
                    add_products(sums[row][i], *(const RegInt8 *) (starts[i] + at * STRIP_COLUMNS),
                                 (RegInt8) ((RegInt32){0} + four));
        }
#pragma GCC unroll 4
    for (int row = 0; row < MATRIX_ROWS; row++)
#pragma GCC unroll 4
        for (int i = 0; i < registers; i++)
        {
            int first = column + i * REGISTER_FLOATS;

            *(RegInt32 *) (keys + row * stride + first) =
                keys_from_sums(matrix, first, &rows[row], sums[row][i]);
        }
}

static void
to_columns(const Matrix *matrix, int columns, const Rounded *rows, int32_t *keys)
{
    const int tile = TILE_REGISTERS * REGISTER_FLOATS;
    size_t stride = matrix_room(columns);
    int column = 0;

    for (; columns - column > tile / 2; column += tile)
        measure_tile(matrix, column, TILE_REGISTERS, rows, keys, stride);
    if (column < columns)
        measure_tile(matrix, column, TILE_REGISTERS / 2, rows, keys, stride);
}

KERNEL_INLINE void
measure_others(const Rounded *from, const Rounded *const *others, int count, int width,
               float *distances)
{
    RegInt32 sums[OTHERS_AT_ONCE] = {{0}};

    for (int at = 0; at < width; at += REGISTER_BYTES)
    {
        RegInt8 biased = *(const RegInt8 *) (from->elements + at) + BIAS;

#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            sums[i] = add_products(sums[i], biased, *(const RegInt8 *) (others[i]->elements + at));
    }
#pragma GCC unroll 4
    for (int i = 0; i < count; i++)
    {
        float product = (float) (sum_integers(sums[i]) - BIAS * others[i]->sum) * from->unit;

        distances[i] =
            from->squared_length + others[i]->squared_length - 2 * product * others[i]->unit;
    }
}

static void
to_others(const Rounded *from, const Rounded *const *others, int count, int width, float *distances)
{
    int done = 0;

    for (; done + OTHERS_AT_ONCE <= count; done += OTHERS_AT_ONCE)
        measure_others(from, others + done, OTHERS_AT_ONCE, width, distances + done);
    for (; done < count; done++)
        measure_others(from, others + done, 1, width, distances + done);
}

const MatrixKernels ISA_SYMBOL(matrix_kernels) = {round_vector, set_column, to_columns, to_others};
