/*
 * Writing floats in the shortest decimal form that reads back exactly.  As in decimal.h, the rare
 * float that double precision cannot decide is declined.
 */
#ifndef HNSW_KERNELS_DIGITS_H
#define HNSW_KERNELS_DIGITS_H

#include <stdlib.h>

#include "kernels/decimal.h"
#include "kernels/simd.h"

#define DIGITS_BATCH 64
#define DIGITS_WRITE_BYTES 16

/* For each float of a batch: nine digits, with the point after the first, times 10^power. */
typedef struct Digits
{
    int32_t length[DIGITS_BATCH]; /* without trailing zeros; 0 if declined */
    int32_t power[DIGITS_BATCH];
    uint32_t negative[DIGITS_BATCH];
    uint32_t first[DIGITS_BATCH]; /* a character */
    uint32_t upper[DIGITS_BATCH]; /* four digit values each, from the lowest byte */
    uint32_t lower[DIGITS_BATCH];
} Digits;

typedef struct DigitsKernels
{
    void (*shortest)(Digits *digits, const float *floats, int count);
} DigitsKernels;

SIMD_DECLARE(DigitsKernels, digits_kernels);

/* The floats must be finite, and at most DIGITS_BATCH. */
static inline void
digits_find(Digits *digits, const float *floats, int count)
{
    SIMD_CURRENT(digits_kernels)->shortest(digits, floats, count);
}

static inline void
write_eight(char *at, uint64_t digits)
{
    digits = little_endian(digits | EACH_BYTE('0'));
    memcpy(at, &digits, sizeof(digits));
}

/* Writes the form that type real has and returns its end.  May overwrite DIGITS_WRITE_BYTES. */
static inline char *
digits_write(char *at, const Digits *digits, int i)
{
    int power = digits->power[i];
    int length = digits->length[i];
    char first = (char) digits->first[i];
    uint64_t rest = digits->upper[i] | (uint64_t) digits->lower[i] << 32;

    *at = '-';
    at += digits->negative[i];
    if (power < 0 && power >= -4)
    {
        memcpy(at, "0.000", 5);
        at += 1 - power;
        *at = first;
        write_eight(at + 1, rest);
        return at + length;
    }

    bool fixed = power >= 0 && power < 6;
    int whole = fixed ? power + 1 : 1;

    *at = first;
    write_eight(at + 1, rest);
    at[whole] = '.';
    write_eight(at + whole + 1, rest >> 8 * (whole - 1));
    at += length > whole ? length + 1 : whole;
    if (fixed)
        return at;

    *at++ = 'e';
    *at++ = power < 0 ? '-' : '+';
    *at++ = (char) ('0' + abs(power) / 10);
    *at++ = (char) ('0' + abs(power) % 10);
    return at;
}

#endif
