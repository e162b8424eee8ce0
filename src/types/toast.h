/* Fetching TOASTed values without opening their table and its index for each. */
#ifndef HNSW_TYPES_TOAST_H
#define HNSW_TYPES_TOAST_H

extern void toast_init(void);

/* Like pg_detoast_datum, for a value that needs it. */
extern struct varlena *toast_fetch(struct varlena *value);

#endif
