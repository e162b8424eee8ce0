#include "kernels/code.h"

#include <float.h>
#include <string.h>

#include "kernels/registers.h"

typedef enum Term
{
    TERM_SQUARED_DIFFERENCE,
    TERM_PRODUCT,
    TERM_ABSOLUTE_DIFFERENCE,
} Term;

/* Compilers split a generic widening load into several narrow steps. */
KERNEL_INLINE RegInt32
load_widened(Precision precision, const char *at)
{
#if defined(ISA_avx512)
    return (RegInt32) (precision == PRECISION_INT8
                           ? _mm512_cvtepi8_epi32(_mm_loadu_si128((const void *) at))
                           : _mm512_cvtepi16_epi32(_mm256_loadu_si256((const void *) at)));
#elif defined(ISA_avx2)
    return (RegInt32) (precision == PRECISION_INT8
                           ? _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *) at))
                           : _mm256_cvtepi16_epi32(_mm_loadu_si128((const void *) at)));
#else
    typedef int8_t Bytes UNALIGNED_VECTOR(REGISTER_FLOATS);
    typedef int16_t Shorts UNALIGNED_VECTOR(2 * REGISTER_FLOATS);
    Shorts shorts = precision == PRECISION_INT8
                        ? __builtin_convertvector(*(const Bytes *) at, Shorts)
                        : *(const Shorts *) at;

    return __builtin_convertvector(shorts, RegInt32);
#endif
}

KERNEL_INLINE RegFloat
load_code(Precision precision, const void *code, int position)
{
    const char *at = (const char *) code + (position << precision);

    if (precision == PRECISION_FLOAT)
        return *(const RegFloat *) at;
    return __builtin_convertvector(load_widened(precision, at), RegFloat);
}

KERNEL_INLINE RegFloat
add_term(RegFloat sum, Term term, RegFloat vector, RegFloat code, float scale)
{
    if (term == TERM_PRODUCT)
        return register_multiply_add(vector, code * scale, sum);

    RegFloat difference = register_multiply_add(code, (RegFloat){0} - scale, vector);

    if (term == TERM_SQUARED_DIFFERENCE)
        return register_multiply_add(difference, difference, sum);
    return sum + register_abs(difference);
}

KERNEL_INLINE float
sum_terms(Term term, Precision precision, const float *vector, const void *code, float scale,
          int count)
{
    const RegFloat *registers = (const RegFloat *) vector;
    RegFloat sums[4] = {{0}};
    int at = 0;

    for (; at + 4 * REGISTER_FLOATS <= count; at += 4 * REGISTER_FLOATS)
        for (int i = 0; i < 4; i++)
            sums[i] = add_term(sums[i], term, *registers++,
                               load_code(precision, code, at + i * REGISTER_FLOATS), scale);
    for (; at < count; at += REGISTER_FLOATS)
        sums[0] = add_term(sums[0], term, *registers++, load_code(precision, code, at), scale);
    return register_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

/* Magnitudes order as their bits do, and an integer maximum vectorises. */
static float
largest_magnitude(const float *vector, int count)
{
    int32_t largest = 0;
    float magnitude;

    for (int i = 0; i < count; i++)
    {
        int32_t bits;

        memcpy(&bits, vector + i, sizeof(bits));
        bits &= INT32_MAX;
        largest = bits > largest ? bits : largest;
    }
    memcpy(&magnitude, &largest, sizeof(magnitude));
    return magnitude;
}

KERNEL_INLINE float
encode(Precision precision, const float *restrict vector, int count, void *restrict code)
{
    if (precision == PRECISION_FLOAT)
    {
        memcpy(code, vector, count * sizeof(float));
        return 1;
    }

    float scale = largest_magnitude(vector, count) /
                  (float) (precision == PRECISION_INT8 ? INT8_MAX : INT16_MAX);

    scale = scale < FLT_MIN ? FLT_MIN : scale;

    float gain = 1 / scale;

    for (int i = 0; i < count; i++)
    {
        if (precision == PRECISION_INT8)
            ((int8_t *) code)[i] = (int8_t) round_small(vector[i] * gain);
        else
            ((int16_t *) code)[i] = (int16_t) round_small(vector[i] * gain);
    }
    return scale;
}

#define DEFINE_SUM(name, term, precision)                                                          \
    static float name(const float *vector, const void *code, float scale, int count)               \
    {                                                                                              \
        return sum_terms(term, precision, vector, code, scale, count);                             \
    }

#define DEFINE_PRECISION(name, precision)                                                          \
    static float encode_##name(const float *vector, int count, void *code)                         \
    {                                                                                              \
        return encode(precision, vector, count, code);                                             \
    }                                                                                              \
    static void decode_##name(const void *code, float scale, int count, float *vector)             \
    {                                                                                              \
        for (int i = 0; i < count; i += REGISTER_FLOATS)                                           \
            *(RegFloat *) (vector + i) = load_code(precision, code, i) * scale;                    \
    }                                                                                              \
    static void combine_##name(const float *vector, float weight, const void *code, float scale,   \
                               int count, float *out)                                              \
    {                                                                                              \
        for (int i = 0; i < count; i += REGISTER_FLOATS)                                           \
            *(RegFloat *) (out + i) =                                                              \
                *(const RegFloat *) (vector + i) * weight + load_code(precision, code, i) * scale; \
    }                                                                                              \
    DEFINE_SUM(squared_l2_##name, TERM_SQUARED_DIFFERENCE, precision)                              \
    DEFINE_SUM(product_##name, TERM_PRODUCT, precision)                                            \
    DEFINE_SUM(l1_##name, TERM_ABSOLUTE_DIFFERENCE, precision)

DEFINE_PRECISION(int8, PRECISION_INT8)
DEFINE_PRECISION(int16, PRECISION_INT16)
DEFINE_PRECISION(float, PRECISION_FLOAT)

static double
squared_norm(const float *vector, int count)
{
    double sums[CODE_BLOCK] = {0};
    double sum = 0;

    for (int start = 0; start < count; start += CODE_BLOCK)
#pragma GCC unroll 1
        for (int i = 0; i < CODE_BLOCK; i++)
            sums[i] += (double) vector[start + i] * vector[start + i];
    for (int i = 0; i < CODE_BLOCK; i++)
        sum += sums[i];
    return sum;
}

#define PRECISION_TABLE(name)                                                                      \
    {                                                                                              \
        encode_##name, decode_##name, combine_##name, squared_l2_##name, product_##name, l1_##name \
    }

const CodeKernels ISA_SYMBOL(code_kernels) = {
    {PRECISION_TABLE(int8), PRECISION_TABLE(int16), PRECISION_TABLE(float)},
    squared_norm,
};
