/* Every allocation is its own malloc, so that AddressSanitizer sees its bounds. */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "backend.h"
#include "kernels/simd.h"
#include "types/toast.h"

sigjmp_buf *PG_exception_stack;

static void *allocations[1024];
static size_t allocation_count;

void
backend_reset(size_t choice)
{
    while (allocation_count > 0)
        free(allocations[--allocation_count]);
    simd_select(choice % SIMD_PATH_COUNT);
}

void *
palloc(Size size)
{
    if (allocation_count == lengthof(allocations))
        abort();
    return allocations[allocation_count++] = malloc(size);
}

/* Messages are formatted, so that their arguments are checked too. */
#define FORMAT_INTO(text, format, last)                                                            \
    do                                                                                             \
    {                                                                                              \
        va_list arguments;                                                                         \
                                                                                                   \
        va_start(arguments, last);                                                                 \
        vsnprintf(text, MESSAGE_SIZE, format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)
#define MESSAGE_SIZE 512

#define DEFINE_MESSAGE_PART(name)                                                                  \
    int name(const char *fmt, ...)                                                                 \
    {                                                                                              \
        FORMAT_INTO(palloc(MESSAGE_SIZE), fmt, fmt);                                               \
        return 0;                                                                                  \
    }

DEFINE_MESSAGE_PART(errmsg)
DEFINE_MESSAGE_PART(errdetail)
DEFINE_MESSAGE_PART(errhint)

int
errmsg_plural(const char *fmt_singular, const char *fmt_plural, unsigned long n, ...)
{
    FORMAT_INTO(palloc(MESSAGE_SIZE), n == 1 ? fmt_singular : fmt_plural, n);
    return 0;
}

char *
psprintf(const char *fmt, ...)
{
    char *text = palloc(MESSAGE_SIZE);

    FORMAT_INTO(text, fmt, fmt);
    return text;
}

bool
errstart(int elevel, const char *domain)
{
    return true;
}

bool
errstart_cold(int elevel, const char *domain)
{
    return true;
}

int
errcode(int sqlerrcode)
{
    return 0;
}

void
errfinish(const char *filename, int lineno, const char *funcname)
{
    siglongjmp(*PG_exception_stack, 1);
}

/* Nothing here is ever toasted. */
struct varlena *
toast_fetch(struct varlena *value)
{
    abort();
}

/* The encoding has one byte a character. */
int
pg_mbcliplen(const char *mbstr, int len, int limit)
{
    return Min(len, limit);
}

int
pg_mbstrlen_with_len(const char *mbstr, int limit)
{
    return limit;
}

const char *
pq_getmsgbytes(StringInfo msg, int datalen)
{
    if (datalen < 0 || datalen > msg->len - msg->cursor)
        siglongjmp(*PG_exception_stack, 1);
    msg->cursor += datalen;
    return msg->data + msg->cursor - datalen;
}

unsigned int
pq_getmsgint(StringInfo msg, int b)
{
    unsigned int number = 0;

    while (b-- > 0)
        number = number << 8 | (uint8) *pq_getmsgbytes(msg, 1);
    return number;
}

int
pg_ltoa(int32 value, char *a)
{
    return sprintf(a, "%d", value);
}

int
pg_ultoa_n(uint32 value, char *a)
{
    return sprintf(a, "%u", value);
}
