/*
 * A query vector that comes from a table, by a subquery or a join, arrives as the same TOAST
 * pointer for every row.  A pointer that is seen twice in a row has its value kept.
 *
 * A TOAST value never changes, but its OID can be used again once it has been vacuumed away.  An
 * FmgrInfo can live that long, so a kept value serves only the statement that fetched it.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/xact.h"

#include "types/operand.h"
#include "types/toast.h"

typedef struct Operand
{
    TimestampTz statement;
    varatt_external pointer;
    struct varlena *value; /* NULL until the pointer repeats */
} Operand;

const void *
operand_fetch(FmgrInfo *function, int position, struct varlena *pointer)
{
    if (function->fn_extra == NULL)
        function->fn_extra = MemoryContextAllocZero(function->fn_mcxt, 2 * sizeof(Operand));

    Operand *last = (Operand *) function->fn_extra + position;
    Operand next = {.statement = GetCurrentStatementStartTimestamp()};

    VARATT_EXTERNAL_GET_POINTER(next.pointer, pointer);
    if (next.statement != last->statement ||
        memcmp(&next.pointer, &last->pointer, sizeof(next.pointer)) != 0)
    {
        if (last->value != NULL)
            pfree(last->value);
        *last = next;
        return toast_fetch(pointer);
    }

    if (last->value == NULL)
    {
        struct varlena *value = toast_fetch(pointer);

        last->value = MemoryContextAlloc(function->fn_mcxt, VARSIZE(value));
        memcpy(last->value, value, VARSIZE(value));
    }
    return last->value;
}
