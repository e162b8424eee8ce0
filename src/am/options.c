#include "postgres.h"

#include "access/reloptions.h"

#include "am/options.h"
#include "graph/node.h"

static const Options defaults = {
    .m = 16,
    .ef_construction = 64,
    .storage = STORAGE_FAST,
    .lists = 100,
};

static relopt_enum_elt_def storages[] = {
    {"fast", STORAGE_FAST},
    {"compact", STORAGE_COMPACT},
    {NULL},
};

/* hnsw has all but the last. */
static const relopt_parse_elt fields[] = {
    {"m", RELOPT_TYPE_INT, offsetof(Options, m)},
    {"ef_construction", RELOPT_TYPE_INT, offsetof(Options, ef_construction)},
    {"storage", RELOPT_TYPE_ENUM, offsetof(Options, storage)},
    {"lists", RELOPT_TYPE_INT, offsetof(Options, lists)},
};

static relopt_kind hnsw_kind;
static relopt_kind ivfflat_kind;

void
options_init(void)
{
    hnsw_kind = add_reloption_kind();
    ivfflat_kind = add_reloption_kind();

    bits32 both = hnsw_kind | ivfflat_kind;

    add_int_reloption(both, "m", "Half the number of edges of a node", defaults.m, 2,
                      MAX_DEGREE / 2, AccessExclusiveLock);
    add_int_reloption(both, "ef_construction", "Candidates for the edges of a new node",
                      defaults.ef_construction, 4, 1000, ShareUpdateExclusiveLock);
    add_enum_reloption(both, "storage", "Whether the index favours speed or size", storages,
                       defaults.storage, "Valid values are \"fast\" and \"compact\".",
                       AccessExclusiveLock);
    add_int_reloption(ivfflat_kind, "lists", "Has no effect", defaults.lists, 1, 32768,
                      ShareUpdateExclusiveLock);
}

bytea *
options_parse_hnsw(Datum options, bool validate)
{
    return build_reloptions(options, validate, hnsw_kind, sizeof(Options), fields,
                            lengthof(fields) - 1);
}

bytea *
options_parse_ivfflat(Datum options, bool validate)
{
    return build_reloptions(options, validate, ivfflat_kind, sizeof(Options), fields,
                            lengthof(fields));
}

Options
options_of(Relation relation)
{
    return relation->rd_options != NULL ? *(Options *) relation->rd_options : defaults;
}
