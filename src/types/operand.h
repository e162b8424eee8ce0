/* Detoasting the two operands of a distance, one of which is usually the same for every row. */
#ifndef HNSW_TYPES_OPERAND_H
#define HNSW_TYPES_OPERAND_H

#include "fmgr.h"

#include "compat.h"

extern const void *operand_fetch(FmgrInfo *function, int position, struct varlena *pointer);

/* The result lasts until the function's next call.  This takes over fn_extra. */
static inline const void *
operand_detoast(FunctionCallInfo fcinfo, int position)
{
    struct varlena *value = PG_GETARG_RAW_VARLENA_P(position);

    if (!VARATT_IS_EXTENDED(value))
        return value;
    if (VARATT_IS_EXTERNAL_ONDISK(value) && fcinfo->flinfo != NULL)
        return operand_fetch(fcinfo->flinfo, position, value);
    return pg_detoast_datum(value);
}

/* The same for the bytes after the header.  They may be unaligned, which spares short values a
 * copy. */
static inline const char *
operand_data(FunctionCallInfo fcinfo, int position)
{
    struct varlena *value = PG_GETARG_RAW_VARLENA_P(position);

    if (VARATT_IS_SHORT(value) && !VARATT_IS_EXTERNAL(value))
        return VARDATA_SHORT(value);
    return VARDATA((struct varlena *) operand_detoast(fcinfo, position));
}

#endif
