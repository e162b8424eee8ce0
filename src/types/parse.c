/* Text input.  docs/types.md lists the accepted spellings. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "kernels/decimal.h"
#include "types/check.h"
#include "types/function.h"

/* How much of the text an error quotes, in bytes. */
#define QUOTED_LENGTH 40

typedef struct Parser
{
    ValueKind kind;
    const char *text;
    const char *end;
} Parser;

static inline bool
is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline const char *
skip_spaces(const char *at)
{
    while (is_space(*at))
        at++;
    return at;
}

static char *
excerpt(const char *start, const char *end)
{
    int length = pg_mbcliplen(start, end - start, QUOTED_LENGTH);

    return psprintf("%.*s%s", length, start, start + length < end ? "..." : "");
}

/* The likely reason for text that stops making sense here, or NULL. */
static const char *
likely_cause(const Parser *parser, const char *at)
{
    bool sparse = parser->kind == VALUE_SPARSEVEC;

    if (strncmp(at, "...", 3) == 0)
        return "The text was abbreviated with \"...\", as NumPy prints long arrays. Send tolist() "
               "instead.";
    if (*at == ';')
        return "Separate elements with commas, and write decimals with a point.";
    if (!sparse && (*at == '[' || *at == '{'))
        return "Lists cannot be nested. Send one flat list for each value.";
    if (!sparse && *at == ':')
        return "Index and value pairs are for type sparsevec.";
    if (strncmp(at, "np.", 3) == 0 || strncmp(at, "array(", 6) == 0 ||
        strncmp(at, "tensor(", 7) == 0)
        return "This is how Python prints an object. Send tolist() instead.";
    if (strncmp(at, "\xEF\xBB\xBF", 3) == 0)
        return "Remove the byte order mark.";
    return sparse ? "A sparsevec is written like {1:0.5,7:2}/10." : NULL;
}

static void
syntax_error(const Parser *parser, const char *at, const char *expected, const char *hint)
{
    int position = pg_mbstrlen_with_len(parser->text, at - parser->text) + 1;

    if (hint == NULL)
        hint = likely_cause(parser, at);
    ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
            errmsg("invalid input syntax for type %s: \"%s\"", kind_name(parser->kind),
                   excerpt(parser->text, parser->end)),
            at == parser->end ? errdetail("Expected %s, but the input ended.", expected)
                              : errdetail("Expected %s at character %d, but found \"%s\".",
                                          expected, position, excerpt(at, parser->end)),
            hint ? errhint("%s", hint) : 0);
}

/* Skips a character and the spaces around it. */
static inline const char *
expect(const Parser *parser, const char *at, char wanted)
{
    at = skip_spaces(at);
    if (*at != wanted)
        syntax_error(parser, at, psprintf("\"%c\"", wanted), NULL);
    return skip_spaces(at + 1);
}

static void
expect_end(const Parser *parser, const char *at)
{
    at = skip_spaces(at);
    if (at != parser->end)
        syntax_error(parser, at, "the end of the value", NULL);
}

static void
range_error(const Parser *parser, const char *start, const char *end)
{
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("element \"%s\" is out of range for type %s", excerpt(start, end),
                   kind_name(parser->kind)));
}

/* The server always runs with LC_NUMERIC set to "C", so strtof takes only a decimal point. */
static pg_noinline const char *
parse_unusual_element(const Parser *parser, const char *at, float *element)
{
    char *end;

    errno = 0;
    *element = strtof(at, &end);
    if (end == at)
        syntax_error(parser, at, "a number", NULL);

    /* In a sparsevec, an element that underflows would vanish. */
    if (errno == ERANGE && (isinf(*element) || (*element == 0 && parser->kind == VALUE_SPARSEVEC)))
        range_error(parser, at, end);
    check_finite(parser->kind, element, 1);
    return end;
}

static pg_attribute_always_inline const char *
parse_element(const Parser *parser, const char *at, float *element)
{
    const char *end = decimal_parse(at, parser->end, element);

    if (unlikely(end == NULL))
        end = parse_unusual_element(parser, at, element);
    if (parser->kind == VALUE_HALFVEC && fabsf(*element) >= HALF_OVERFLOW)
        range_error(parser, at, end);
    return end;
}

/* Some drivers quote every element of an array. */
static pg_noinline const char *
parse_quoted_element(const Parser *parser, const char *at, float *element)
{
    at = parse_element(parser, skip_spaces(at + 1), element);
    if (*at != '"')
        syntax_error(parser, at, "a closing quote", NULL);
    return at + 1;
}

/*
 * Skips to the next element.  The first separator, a comma or a space, sets the style of the rest,
 * so that "1,5 2,5" is never read as four numbers.
 */
static const char *
skip_separator(const Parser *parser, const char *at, char closer, char *style)
{
    const char *next = skip_spaces(at);
    char separator = *next == ',' ? ',' : ' ';

    if (*next != ',' && (next == at || !(is_digit(*next) || strchr("+-.nNiI", *next)) || !*next))
        syntax_error(parser, next, psprintf("\",\" or \"%c\"", closer), NULL);
    if (*style != '\0' && *style != separator)
        syntax_error(parser, next, *style == ',' ? "a comma" : "a space",
                     "Separate all elements with commas or all with spaces, and write decimals "
                     "with a point.");
    *style = separator;
    return separator == ',' ? skip_spaces(next + 1) : next;
}

/* Reads a list up to its closing bracket, and returns the number of elements. */
static int
parse_list(const Parser *parser, const char *at, char closer, float *floats)
{
    char style = '\0';

    for (int count = 0;;)
    {
        if (count == DENSE_MAX_DIMENSIONS)
            check_dimensions(parser->kind, count + 1, -1);
        if (unlikely(*at == '"') && closer == '}')
            at = parse_quoted_element(parser, at, &floats[count++]);
        else
            at = parse_element(parser, at, &floats[count++]);

        if (likely(*at == ',' && style == ','))
            at = skip_spaces(at + 1);
        else if (*skip_spaces(at) != closer)
            at = skip_separator(parser, at, closer, &style);
        else
        {
            expect_end(parser, skip_spaces(at) + 1);
            return count;
        }
    }
}

static Datum
dense_in(ValueKind kind, FunctionCallInfo fcinfo)
{
    const char *text = PG_GETARG_CSTRING(0);
    Parser parser = {kind, text, text + strlen(text)};
    const char *at = skip_spaces(text);
    char closer = *at == '{' ? '}' : ']';
    float floats[DENSE_MAX_DIMENSIONS];

    at = expect(&parser, at, *at == '{' ? '{' : '[');

    int dimensions = *at == closer ? 0 : parse_list(&parser, at, closer, floats);

    check_dimensions(kind, dimensions, PG_GETARG_INT32(2));
    PG_RETURN_POINTER(dense_from_floats(kind, floats, dimensions));
}

typedef struct Pair
{
    int32 index;
    float value;
} Pair;

#define ST_SORT sort_pairs
#define ST_ELEMENT_TYPE Pair
#define ST_COMPARE(a, b) (((a)->index > (b)->index) - ((a)->index < (b)->index))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* A number that is too large for an index or a dimension stays too large, without overflowing. */
static inline const char *
parse_integer(const Parser *parser, const char *at, const char *expected, int32 *result)
{
    const char *digit = at + (*at == '-' || *at == '+');
    int64 number = 0;

    if (!is_digit(*digit))
        syntax_error(parser, at, expected, NULL);
    for (; is_digit(*digit); digit++)
        number = Min(number * 10 + (*digit - '0'), PG_INT32_MAX);
    *result = (int32) (*at == '-' ? -number : number);
    return digit;
}

/* Reads up to the closing brace, leaving out the zeros. */
static const char *
parse_pairs(const Parser *parser, const char *at, Pair *pairs, int *count)
{
    for (int seen = 1;; seen++)
    {
        Pair *pair = &pairs[*count];

        if (seen > SPARSE_MAX_NONZERO)
            check_nonzero_count(seen);
        at = parse_integer(parser, at, "an index", &pair->index);
        at = skip_spaces(parse_element(parser, expect(parser, at, ':'), &pair->value));
        *count += pair->value != 0;
        if (*at == '}')
            return at;
        if (*at != ',')
            syntax_error(parser, at, "\",\" or \"}\"", NULL);
        at = skip_spaces(at + 1);
    }
}

static Datum
sparse_in(FunctionCallInfo fcinfo)
{
    const char *text = PG_GETARG_CSTRING(0);
    Parser parser = {VALUE_SPARSEVEC, text, text + strlen(text)};
    Pair pairs[SPARSE_MAX_NONZERO];
    int count = 0;
    int32 dimensions;
    const char *at = expect(&parser, text, '{');

    if (*at != '}')
        at = parse_pairs(&parser, at, pairs, &count);
    at = expect(&parser, at + 1, '/');
    expect_end(&parser, parse_integer(&parser, at, "the number of dimensions", &dimensions));
    check_dimensions(VALUE_SPARSEVEC, dimensions, PG_GETARG_INT32(2));

    Sparse *sparse = sparse_allocate(dimensions, count);
    float *values = sparse_values(sparse);

    sort_pairs(pairs, count);
    for (int i = 0; i < count; i++)
    {
        sparse->indices[i] = pairs[i].index - 1;
        values[i] = pairs[i].value;
    }
    check_sparse_indices(sparse);
    PG_RETURN_POINTER(sparse);
}

FOR_DENSE_TYPES(in, dense_in);
SQL_FUNCTION(sparsevec_in, sparse_in(fcinfo));
