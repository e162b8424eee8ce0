/* Matches what exists with what is listed, in bounded memory, by sorting both. */
#ifndef HNSW_INSPECT_LEDGER_H
#define HNSW_INSPECT_LEDGER_H

#include "utils/tuplesort.h"

/* What one side says of a subject. */
typedef struct Facts
{
    uint64 graph;
    uint64 fingerprint; /* of a node's value and code */
    uint32 placement;
    uint32 unfinished; /* the node is not NODE_SHARABLE */
} Facts;

typedef enum Side
{
    SIDE_EXISTS,
    SIDE_LISTED,
} Side;

typedef struct Account
{
    uint64 subject;
    int64 count[2]; /* by Side */
    Facts facts[2];
} Account;

typedef Tuplesortstate Ledger;

extern Ledger *ledger_begin(int kilobytes);
extern void ledger_add(Ledger *ledger, uint64 subject, Side side, Facts facts);

/* Offers each subject's account in ascending order, and frees the ledger. */
extern void ledger_audit(Ledger *ledger, void (*audit)(const Account *, void *), void *context);

#endif
