/* amvalidate: an operator class is either one distance, or the equalities of a hashable key. */
#include "postgres.h"

#include "access/amvalidate.h"
#include "access/htup_details.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_type.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "am/am.h"
#include "types/value.h"

static bool
is_distance_function(Oid function)
{
    FmgrInfo info;
    ValueKind kind;
    Metric metric;

    fmgr_info(function, &info);
    return distance_identify(info.fn_addr, &kind, &metric);
}

/* These return what is wrong with the operator, or NULL. */
static const char *
distance_fault(Form_pg_amop member)
{
    Oid type = member->amoplefttype;
    Oid function = get_opcode(member->amopopr);

    if (member->amoppurpose != AMOP_ORDER)
        return "is not an ordering operator";
    if (!check_amop_signature(member->amopopr, FLOAT8OID, type, type) ||
        !opfamily_can_sort_type(member->amopsortfamily, FLOAT8OID))
        return "has the wrong signature";
    if (!is_distance_function(function))
        return "is not a distance that the index knows";
    if (get_opfamily_proc(member->amopfamily, type, type, DISTANCE_PROC) != function)
        return "does not have its own function as support function 1";
    return NULL;
}

static const char *
key_fault(Form_pg_amop member)
{
    const int wanted = TYPECACHE_HASH_OPFAMILY | TYPECACHE_HASH_EXTENDED_PROC;
    TypeCacheEntry *left = lookup_type_cache(member->amoplefttype, wanted);
    TypeCacheEntry *right = lookup_type_cache(member->amoprighttype, wanted);

    if (member->amoppurpose != AMOP_SEARCH)
        return "is not a search operator";
    if (!OidIsValid(left->hash_extended_proc) || !OidIsValid(right->hash_extended_proc) ||
        left->hash_opf != right->hash_opf || !op_in_opfamily(member->amopopr, left->hash_opf))
        return "is not the equality of its types' default hash operator family";
    return NULL;
}

static const char *
member_fault(Form_pg_amop member)
{
    if (member->amopstrategy == DISTANCE_STRATEGY)
        return distance_fault(member);
    return member->amopstrategy == KEY_STRATEGY ? key_fault(member) : "has an unknown strategy";
}

bool
hnsw_validate(Oid opclass)
{
    HeapTuple class_tuple = SearchSysCache1(CLAOID, ObjectIdGetDatum(opclass));

    if (!HeapTupleIsValid(class_tuple))
        elog(ERROR, "cache lookup failed for operator class %u", opclass);

    Form_pg_opclass class = (Form_pg_opclass) GETSTRUCT(class_tuple);
    CatCList *members = SearchSysCacheList1(AMOPSTRATEGY, ObjectIdGetDatum(class->opcfamily));
    int own_operators = 0;
    bool valid = true;

    for (int i = 0; i < members->n_members; i++)
    {
        Form_pg_amop member = (Form_pg_amop) GETSTRUCT(&members->members[i]->tuple);
        const char *fault = member_fault(member);

        own_operators +=
            member->amoplefttype == class->opcintype && member->amoprighttype == class->opcintype;
        if (fault != NULL)
            ereport(INFO, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                    errmsg("operator %s in the family of operator class \"%s\" %s",
                           format_operator(member->amopopr), NameStr(class->opcname), fault));
        valid &= fault == NULL;
    }
    if (own_operators != 1)
        ereport(INFO, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("operator class \"%s\" has %d operators for its type, not 1",
                       NameStr(class->opcname), own_operators));
    ReleaseCatCacheList(members);
    ReleaseSysCache(class_tuple);
    return valid && own_operators == 1;
}
