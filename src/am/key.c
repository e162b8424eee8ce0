#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/qunique.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "am/key.h"
#include "kernels/rotation.h"

#define NULL_HASH UINT64CONST(0x6E756C6C206B6579)

/* Arrays on several columns multiply; past this many combinations, every graph is searched. */
#define MAX_COMBINATIONS 100000

static uint64
hash_column(const HnswIndex *index, int column, Oid type, Datum value)
{
    /* The hash of a name ignores the collation. */
    if (type == NAMEOID)
    {
        type = TEXTOID;
        value = CStringGetTextDatum(NameStr(*DatumGetName(value)));
    }

    FmgrInfo *hash =
        &lookup_type_cache(type, TYPECACHE_HASH_EXTENDED_PROC_FINFO)->hash_extended_proc_finfo;

    if (!OidIsValid(hash->fn_oid))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
                errmsg("type %s has no extended hash function", format_type_be(type)));
    return DatumGetUInt64(FunctionCall2Coll(hash, index->relation->rd_indcollation[column], value,
                                            UInt64GetDatum(0)));
}

static uint64
extend_key(uint64 key, uint64 column_hash)
{
    return scramble(key) + column_hash;
}

uint64
key_of_row(const HnswIndex *index, const Datum *values, const bool *isnull)
{
    const Oid *types = index->relation->rd_opcintype;
    uint64 key = 0;

    for (int i = 0; i < index->key_columns; i++)
        key = extend_key(key, isnull[i] ? NULL_HASH : hash_column(index, i, types[i], values[i]));
    return key;
}

static KeySet
single_key(uint64 key)
{
    KeySet set = {.count = 1, .keys = palloc(sizeof(uint64))};

    set.keys[0] = key;
    return set;
}

static KeySet
hash_elements(const HnswIndex *index, int column, Oid type, ArrayType *array)
{
    ArrayIterator iterator = array_create_iterator(array, 0, NULL);
    KeySet hashes = {
        .keys = palloc(ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) * sizeof(uint64)),
    };
    Datum value;
    bool isnull;

    while (array_iterate(iterator, &value, &isnull))
        if (!isnull)
            hashes.keys[hashes.count++] = hash_column(index, column, type, value);
    array_free_iterator(iterator);
    return hashes;
}

/* The hashes of the values that one condition allows. */
static KeySet
hash_condition(const HnswIndex *index, const ScanKeyData *condition)
{
    int column = condition->sk_attno - 1;
    Oid type = OidIsValid(condition->sk_subtype) ? condition->sk_subtype
                                                 : index->relation->rd_opcintype[column];

    if (condition->sk_flags & SK_SEARCHNULL)
        return single_key(NULL_HASH);
    if (condition->sk_flags & SK_ISNULL)
        return (KeySet){.any = (condition->sk_flags & SK_SEARCHNOTNULL) != 0};
    if (condition->sk_flags & SK_SEARCHARRAY)
        return hash_elements(index, column, type, DatumGetArrayTypeP(condition->sk_argument));
    return single_key(hash_column(index, column, type, condition->sk_argument));
}

static KeySet
narrowest_condition(const HnswIndex *index, int column, const ScanKeyData *conditions, int count)
{
    KeySet narrowest = {.any = true};

    for (int i = 0; i < count; i++)
    {
        if (conditions[i].sk_attno != column + 1)
            continue;

        KeySet hashes = hash_condition(index, &conditions[i]);

        if (!hashes.any && (narrowest.any || hashes.count < narrowest.count))
            narrowest = hashes;
    }
    return narrowest;
}

static KeySet
combine(KeySet prefixes, KeySet hashes)
{
    if ((!prefixes.any && prefixes.count == 0) || (!hashes.any && hashes.count == 0))
        return (KeySet){0};
    if (prefixes.any || hashes.any || (int64) prefixes.count * hashes.count > MAX_COMBINATIONS)
        return (KeySet){.any = true};

    KeySet set = {.keys = palloc((size_t) prefixes.count * hashes.count * sizeof(uint64))};

    for (int i = 0; i < prefixes.count; i++)
        for (int j = 0; j < hashes.count; j++)
            set.keys[set.count++] = extend_key(prefixes.keys[i], hashes.keys[j]);
    return set;
}

static int
compare_keys(const void *a, const void *b)
{
    uint64 left = *(const uint64 *) a;
    uint64 right = *(const uint64 *) b;

    return (left > right) - (left < right);
}

KeySet
keys_of_scan(const HnswIndex *index, const ScanKeyData *conditions, int count)
{
    KeySet set = single_key(0);

    for (int column = 0; column < index->key_columns; column++)
        set = combine(set, narrowest_condition(index, column, conditions, count));
    if (set.count > 1)
    {
        qsort(set.keys, set.count, sizeof(uint64), compare_keys);
        set.count = (int) qunique(set.keys, set.count, sizeof(uint64), compare_keys);
    }
    return set;
}
