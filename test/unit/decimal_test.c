/* Reading and writing decimal text, against the C library. */
#include "kernels/digits.h"

#include "every_path.h"

#define ROUNDS 300

/* Returns whether the fast path took the text. */
static bool
check_reading(const char *text)
{
    char *expected_end;
    float expected = strtof(text, &expected_end);
    float value;
    const char *end = decimal_parse(text, text + strlen(text), &value);

    if (end != NULL)
        REQUIRE(end == expected_end && float_to_bits(value) == float_to_bits(expected), "%s", text);
    return end != NULL;
}

static bool
check_printed(const char *format, int precision, double number)
{
    char text[128];

    snprintf(text, sizeof(text), format, precision, number);
    return check_reading(text);
}

/* The midpoint to the next float is the hardest case, in full and cut short or nudged. */
static void
check_reading_near(float value)
{
    double tie = ((double) value + nextafterf(value, 0)) / 2;

    check_printed("%.*g,1234567", 17, value);
    check_printed("%.*f]", (int) (draw_bits() % 30), value);
    check_printed("%.*e", 60, tie);
    check_printed("%.*g", 7 + (int) (draw_bits() % 18), tie);
    check_printed("%.*g", 17, tie * (1 + draw_float() * 0x1p-47));
}

static void
check_writing(const Digits *digits, int i, float value)
{
    char text[DIGITS_WRITE_BYTES + 1];
    char other[32];
    int length = digits->length[i];

    *digits_write(text, digits, i) = '\0';
    REQUIRE(float_to_bits(strtof(text, NULL)) == float_to_bits(value), "%s for %a", text, value);

    snprintf(other, sizeof(other), "%.*e", length - 1, value);
    REQUIRE(strtod(other, NULL) == strtod(text, NULL), "%s is nearer than %s", other, text);
    if (length > 1)
    {
        snprintf(other, sizeof(other), "%.*e", length - 2, value);
        REQUIRE(strtof(other, NULL) != value, "%s is shorter than %s", other, text);
    }
}

static float
draw_any_float(void)
{
    float value = float_from_bits(draw_bits());

    return isfinite(value) ? value : -0.0f;
}

static void
check_spellings(void)
{
    static const char *const taken[] = {"0",
                                        "-0",
                                        "1.",
                                        "1.e2",
                                        "1E+2",
                                        "0e5",
                                        "007",
                                        "1.5.5",
                                        "1.2345678\xFF",
                                        "0.000000000000000000000000001",
                                        "123456789012345678901234567890"};
    static const char *const declined[] = {
        "", "-", "0x10", "1e", "1e+", "inf", "1e39", "1e-45", "16777217", "1e18446744073709551617"};

    for (size_t i = 0; i < sizeof(taken) / sizeof(*taken); i++)
        REQUIRE(check_reading(taken[i]), "%s", taken[i]);
    for (size_t i = 0; i < sizeof(declined) / sizeof(*declined); i++)
        REQUIRE(!check_reading(declined[i]), "%s", declined[i]);
}

static void
checks(void)
{
    int read = 0;
    int written = 0;

    for (int round = 0; round < ROUNDS; round++)
    {
        float floats[DIGITS_BATCH];
        Digits digits;

        for (int i = 0; i < DIGITS_BATCH; i++)
            floats[i] = i % 2 ? draw_float() : draw_any_float();
        digits_find(&digits, floats, DIGITS_BATCH);
        for (int i = 0; i < DIGITS_BATCH; i++)
        {
            check_reading_near(floats[i]);
            read += check_printed("%.*g", 17, draw_float() / 3.0);
            written += digits.length[i] > 0;
            if (digits.length[i] > 0)
                check_writing(&digits, i, floats[i]);
        }
    }

    /* Declining is always correct, so it must also be rare. */
    REQUIRE(read > 0.99 * ROUNDS * DIGITS_BATCH, "%d", read);
    REQUIRE(written > 0.9 * ROUNDS * DIGITS_BATCH, "%d", written);
    check_spellings();
}

int
main(void)
{
    return on_every_path(checks);
}
