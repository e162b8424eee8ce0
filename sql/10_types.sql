-- The types. Here and in the parts that follow, a definition is written once and run for each type.
DO $$
DECLARE
    type text;
BEGIN
    FOREACH type IN ARRAY '{vector,halfvec,sparsevec}'::text[] LOOP
        EXECUTE pg_catalog.replace($each$
            CREATE TYPE {type};

            CREATE FUNCTION {type}_in(cstring, oid, integer) RETURNS {type}
                AS 'MODULE_PATHNAME', 'hnsw_{type}_in'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_out({type}) RETURNS cstring
                AS 'MODULE_PATHNAME', 'hnsw_{type}_out'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_typmod_in(cstring[]) RETURNS integer
                AS 'MODULE_PATHNAME', 'hnsw_{type}_typmod_in'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_recv(internal, oid, integer) RETURNS {type}
                AS 'MODULE_PATHNAME', 'hnsw_{type}_recv'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_send({type}) RETURNS bytea
                AS 'MODULE_PATHNAME', 'hnsw_{type}_send'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

            CREATE TYPE {type} (
                INPUT = {type}_in, OUTPUT = {type}_out, TYPMOD_IN = {type}_typmod_in,
                RECEIVE = {type}_recv, SEND = {type}_send, STORAGE = external
            );
        $each$, '{type}', type);
    END LOOP;
END
$$;

