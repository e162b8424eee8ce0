/*
 * Reading a float from decimal text.  The work is done in double precision, whose 29 spare bits
 * nearly always decide the rounding.  Where they might not, it declines, and strtof is needed.
 */
#ifndef HNSW_KERNELS_DECIMAL_H
#define HNSW_KERNELS_DECIMAL_H

#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "kernels/half.h"

#define DECIMAL_MIN_POWER (-60)
#define DECIMAL_MAX_POWER 49
#define DECIMAL_MAX_DIGITS 19 /* that fit in 64 bits */

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline double
power_of_ten(int power)
{
    static const double powers[] = {
        1e-60, 1e-59, 1e-58, 1e-57, 1e-56, 1e-55, 1e-54, 1e-53, 1e-52, 1e-51, 1e-50, 1e-49, 1e-48,
        1e-47, 1e-46, 1e-45, 1e-44, 1e-43, 1e-42, 1e-41, 1e-40, 1e-39, 1e-38, 1e-37, 1e-36, 1e-35,
        1e-34, 1e-33, 1e-32, 1e-31, 1e-30, 1e-29, 1e-28, 1e-27, 1e-26, 1e-25, 1e-24, 1e-23, 1e-22,
        1e-21, 1e-20, 1e-19, 1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9,
        1e-8,  1e-7,  1e-6,  1e-5,  1e-4,  1e-3,  1e-2,  1e-1,  1e0,   1e1,   1e2,   1e3,   1e4,
        1e5,   1e6,   1e7,   1e8,   1e9,   1e10,  1e11,  1e12,  1e13,  1e14,  1e15,  1e16,  1e17,
        1e18,  1e19,  1e20,  1e21,  1e22,  1e23,  1e24,  1e25,  1e26,  1e27,  1e28,  1e29,  1e30,
        1e31,  1e32,  1e33,  1e34,  1e35,  1e36,  1e37,  1e38,  1e39,  1e40,  1e41,  1e42,  1e43,
        1e44,  1e45,  1e46,  1e47,  1e48,  1e49,
    };

    return powers[power - DECIMAL_MIN_POWER];
}

static inline bool
is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Between a word and eight bytes of text, whose first is the word's lowest. */
static inline uint64_t
little_endian(uint64_t word)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

/* The number that eight digit values spell. */
static inline uint64_t
join_digits(uint64_t digits)
{
    digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    return (digits * 10000 + (digits >> 32)) & UINT32_MAX;
}

/* Appends digits to a number, which may wrap around, and returns their end. */
static inline const char *
read_digits(const char *at, uint64_t *number)
{
    for (; is_digit(*at); at++)
        *number = *number * 10 + (*at - '0');
    return at;
}

/* The same, eight at a time. */
static inline const char *
read_many_digits(const char *at, const char *end, uint64_t *number)
{
    static const uint32_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};

    for (; end - at >= 8; at += 8)
    {
        uint64_t word;

        memcpy(&word, at, sizeof(word));
        word = little_endian(word) ^ EACH_BYTE('0');

        uint64_t others = (word | (word + EACH_BYTE(0x80 - 10))) & EACH_BYTE(0x80);

        if (others != 0)
        {
            int count = __builtin_ctzll(others) / 8;

            *number = *number * scales[count] + join_digits(word << 8 << (56 - 8 * count));
            return at + count;
        }
        *number = *number * 100000000 + join_digits(word);
    }
    return read_digits(at, number);
}

/* Of a number with too many digits, keeps the leading ones.  Returns how many it dropped. */
static inline int64_t
keep_leading_digits(const char *at, const char *end, uint64_t *number)
{
    int64_t count = 0;

    while (at < end && (*at == '0' || *at == '.'))
        at++;
    if (end - at <= DECIMAL_MAX_DIGITS)
        return 0;
    for (*number = 0; at < end; at++)
        if (*at != '.' && count++ < DECIMAL_MAX_DIGITS)
            *number = *number * 10 + (*at - '0');
    return count - DECIMAL_MAX_DIGITS;
}

/* Rounds number * 10^power to a float, unless that is subnormal, too large, or nearly a tie. */
static inline bool
round_decimal(uint64_t number, int64_t power, float *result)
{
    if (power < DECIMAL_MIN_POWER || power > DECIMAL_MAX_POWER)
        return false;

    /* Three roundings and any dropped digits leave this within 4 units of its last place. */
    double near = (double) number * power_of_ten((int) power);
    uint64_t bits;

    memcpy(&bits, &near, sizeof(bits));
    if ((bits & 0x1FFFFFFF) - (0x10000000 - 8) <= 16)
        return false;
    if (near > FLT_MAX || (near < FLT_MIN && number != 0))
        return false;
    *result = (float) near;
    return true;
}

/*
 * Reads a number exactly as strtof would and returns its end, or declines with NULL.  The text must
 * have a NUL at end.
 */
static inline const char *
decimal_parse(const char *at, const char *end, float *result)
{
    uint32_t negative = *at == '-';
    const char *start = at + negative;
    uint64_t number = 0;
    int64_t power = 0;

    at = read_digits(start, &number);
    if (at == start || (*at | 0x20) == 'x')
        return NULL;
    if (*at == '.')
    {
        const char *fraction = at + 1;

        at = read_many_digits(fraction, end, &number);
        power = fraction - at;
    }
    if (at - start > DECIMAL_MAX_DIGITS)
        power += keep_leading_digits(start, at, &number);
    if ((*at | 0x20) == 'e')
    {
        const char *digits = at + 1 + (at[1] == '-' || at[1] == '+');
        uint64_t exponent = 0;

        at = read_digits(digits, &exponent);
        if (at == digits || at - digits > 9)
            return NULL;
        power += digits[-1] == '-' ? -(int64_t) exponent : (int64_t) exponent;
    }
    if (!round_decimal(number, power, result))
        return NULL;
    *result = float_from_bits(float_to_bits(*result) | negative << 31);
    return at;
}

#endif
