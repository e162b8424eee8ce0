#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/typcache.h"

#include "compat.h"
#include "inspect/ledger.h"

/* A bytea, which sorts by its subject because that is big-endian. */
typedef struct __attribute__((packed, aligned(4))) Entry
{
    int32 vl_len_;
    uint64 subject;
    uint32 side;
    Facts facts;
} Entry;

Ledger *
ledger_begin(int kilobytes)
{
    return tuplesort_begin_datum(BYTEAOID, lookup_type_cache(BYTEAOID, TYPECACHE_LT_OPR)->lt_opr,
                                 InvalidOid, false, kilobytes, NULL, TUPLESORT_NONE);
}

void
ledger_add(Ledger *ledger, uint64 subject, Side side, Facts facts)
{
    Entry entry = {.subject = pg_hton64(subject), .side = side, .facts = facts};

    SET_VARSIZE(&entry, sizeof(entry));
    tuplesort_putdatum(ledger, PointerGetDatum(&entry), false);
}

static bool
next_entry(Ledger *ledger, Entry *entry)
{
    Datum value;
    bool isnull;

    CHECK_FOR_INTERRUPTS();
    if (!tuplesort_copy_next_datum(ledger, &value, &isnull))
        return false;
    memcpy(entry, DatumGetPointer(value), sizeof(Entry));
    pfree(DatumGetPointer(value));
    entry->subject = pg_ntoh64(entry->subject);
    return true;
}

void
ledger_audit(Ledger *ledger, void (*audit)(const Account *, void *), void *context)
{
    Entry entry;

    tuplesort_performsort(ledger);
    for (bool more = next_entry(ledger, &entry); more;)
    {
        Account account = {.subject = entry.subject};

        for (; more && entry.subject == account.subject; more = next_entry(ledger, &entry))
        {
            account.count[entry.side]++;
            account.facts[entry.side] = entry.facts;
        }
        audit(&account, context);
    }
    tuplesort_end(ledger);
}
