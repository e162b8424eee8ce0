#include "kernels/sketch.h"

#include <stddef.h>
#include <string.h>

#include "kernels/registers.h"

/* Sketches summed together, each in 16 bits of a 64-bit lane. */
#define GROUP 4

static float
make(const float *restrict vector, int bytes, uint8_t *restrict sketch)
{
    RegFloat magnitudes = {0};

    for (int start = 0; start < bytes; start += SKETCH_MIN_BYTES)
    {
        typedef float Floats UNALIGNED_VECTOR(4 * SKETCH_MIN_BYTES);
        typedef int32_t Words UNALIGNED_VECTOR(4 * SKETCH_MIN_BYTES);
        typedef uint8_t Bytes UNALIGNED_VECTOR(SKETCH_MIN_BYTES);

        /* The last step overlaps the one before. */
        int at = start + SKETCH_MIN_BYTES <= bytes ? start : bytes - SKETCH_MIN_BYTES;
        const float *plane = vector + at;
        Words signs = {0};

        for (int bit = 0; bit < 8; bit++, plane += bytes)
            signs |= (*(const Floats *) plane > 0) & (1 << bit);
        *(Bytes *) (sketch + at) = __builtin_convertvector(signs, Bytes);
    }
    for (int i = 0; i < 8 * bytes; i += REGISTER_FLOATS)
        magnitudes += register_abs(*(const RegFloat *) (vector + i));
    return register_sum(magnitudes);
}

static void
weigh(const float *restrict vector, float gain, int count, int8_t *restrict weights)
{
    for (int i = 0; i < count; i++)
    {
        int32_t weight = round_small(vector[i] * gain);

        weight = weight > SKETCH_MAX_WEIGHT ? SKETCH_MAX_WEIGHT : weight;
        weights[i] = (int8_t) (weight < -SKETCH_MAX_WEIGHT ? -SKETCH_MAX_WEIGHT : weight);
    }
}

/* Adds 128 to each byte, then sums each eight of them. */
KERNEL_INLINE RegUint64
sum_biased_bytes(RegInt8 signed_bytes)
{
    RegInt8 bytes = signed_bytes ^ INT8_MIN;

#if defined(ISA_avx512)
    return (RegUint64) _mm512_sad_epu8((__m512i) bytes, _mm512_setzero_si512());
#elif defined(ISA_avx2)
    return (RegUint64) _mm256_sad_epu8((__m256i) bytes, _mm256_setzero_si256());
#elif defined(ISA_neon)
    return (RegUint64) vpaddlq_u32(vpaddlq_u16(vpaddlq_u8((uint8x16_t) bytes)));
#else
    const uint64_t even = UINT64_C(0x00FF00FF00FF00FF);
    RegUint64 sums = ((RegUint64) bytes & even) + (((RegUint64) bytes >> 8) & even);

    sums += sums >> 32;
    return (sums + (sums >> 16)) & 0xFFFF;
#endif
}

KERNEL_INLINE uint64_t
sum_lanes(RegUint64 lanes)
{
    uint64_t sum = 0;

    for (int i = 0; i < REGISTER_BYTES / 8; i++)
        sum += lanes[i];
    return sum;
}

/* For each byte, the sum of the weights whose bits are set. */
KERNEL_INLINE RegInt8
sum_selected(const RegInt8 *planes, RegInt8 signs)
{
    RegInt8 sum = {0};

    for (int bit = 7; bit >= 0; bit--)
    {
#if defined(ISA_avx512)
        __mmask64 set = _mm512_test_epi8_mask((__m512i) signs, _mm512_set1_epi8((char) (1 << bit)));

        sum = (RegInt8) _mm512_mask_add_epi8((__m512i) sum, set, (__m512i) sum,
                                             (__m512i) planes[bit]);
#else
        sum += planes[bit] & (signs < 0);
        signs = (RegInt8) ((RegUint64) signs << 1);
#endif
    }
    return sum;
}

/* Loads the weights for one register of sketch bytes, with zeroes past the sketch's end. */
KERNEL_INLINE void
load_planes(const int8_t *weights, int bytes, int remaining, RegInt8 *planes)
{
    RegInt8 position = {0};

    for (int i = 0; i < REGISTER_BYTES; i++)
        position[i] = (int8_t) i;

    RegInt8 inside = position < (int8_t) (remaining < REGISTER_BYTES ? remaining : REGISTER_BYTES);

    for (int bit = 0; bit < 8; bit++, weights += bytes)
        planes[bit] = *(const RegInt8 *) weights & inside;
}

KERNEL_INLINE void
add_group(const RegInt8 *planes, int32_t offset, const uint8_t *sketches, int stride, int count,
          int32_t *sums)
{
    RegUint64 packed = {0};

    for (int i = 0; i < count; i++, sketches += stride)
        packed |= sum_biased_bytes(sum_selected(planes, *(const RegInt8 *) sketches)) << (16 * i);

    uint64_t fields = sum_lanes(packed);

    for (int i = 0; i < count; i++)
        sums[i] += 2 * (int32_t) ((fields >> (16 * i)) & 0xFFFF) - offset;
}

/* The sum with signs is twice the sum of the selected weights, less the sum of them all. */
static void
signed_sums(const int8_t *weights, const uint8_t *sketches, int bytes, int stride, int count,
            int32_t *sums)
{
    memset(sums, 0, count * sizeof(int32_t));
    for (int start = 0; start < bytes; start += REGISTER_BYTES)
    {
        RegInt8 planes[8];
        const uint8_t *next = sketches + start;
        int done = 0;

        load_planes(weights + start, bytes, bytes - start, planes);

        RegInt8 all = sum_selected(planes, (RegInt8){0} - 1);
        int32_t offset = (int32_t) sum_lanes(sum_biased_bytes(all)) + 128 * REGISTER_BYTES;

        for (; done + GROUP <= count; done += GROUP, next += (ptrdiff_t) GROUP * stride)
            add_group(planes, offset, next, stride, GROUP, sums + done);
        for (; done < count; done++, next += stride)
            add_group(planes, offset, next, stride, 1, sums + done);
    }
}

static int32_t
smallest(const int32_t *keys, int count)
{
    int32_t least = INT32_MAX;

    for (int i = 0; i < (count & -KEY_BLOCK); i++)
        least = keys[i] < least ? keys[i] : least;
    return least;
}

const SketchKernels ISA_SYMBOL(sketch_kernels) = {make, weigh, signed_sums, smallest};
