/* The options of CREATE INDEX ... WITH. */
#ifndef HNSW_AM_OPTIONS_H
#define HNSW_AM_OPTIONS_H

#include "utils/rel.h"

typedef enum Storage
{
    STORAGE_FAST,
    STORAGE_COMPACT,
} Storage;

typedef struct Options
{
    int32 vl_len_;
    int m;
    int ef_construction;
    int storage; /* Storage */
    int lists;   /* accepted for ivfflat, and unused */
} Options;

extern void options_init(void);
extern bytea *options_parse_hnsw(Datum options, bool validate);
extern bytea *options_parse_ivfflat(Datum options, bool validate);

/* m and storage shape the layout; once that is fixed, the layout is what counts. */
extern Options options_of(Relation relation);

#endif
