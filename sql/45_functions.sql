-- Norms, and the functions, arithmetic and aggregates of the dense types.
DO $$
DECLARE
    type text;
BEGIN
    FOREACH type IN ARRAY '{vector,halfvec,sparsevec}'::text[] LOOP
        EXECUTE pg_catalog.replace($each$
            CREATE FUNCTION l2_norm({type}) RETURNS float8
                AS 'MODULE_PATHNAME', 'hnsw_{type}_norm'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION l2_normalize({type}) RETURNS {type}
                AS 'MODULE_PATHNAME', 'hnsw_{type}_normalize'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
        $each$, '{type}', type);
    END LOOP;

    -- pgvector's name for it.
    ALTER FUNCTION l2_norm(vector) RENAME TO vector_norm;

    FOREACH type IN ARRAY '{vector,halfvec}'::text[] LOOP
        EXECUTE pg_catalog.replace($each$
            CREATE FUNCTION vector_dims({type}) RETURNS integer
                AS 'MODULE_PATHNAME', 'hnsw_{type}_dims'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION subvector({type}, integer, integer) RETURNS {type}
                AS 'MODULE_PATHNAME', 'hnsw_{type}_subvector'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION binary_quantize({type}) RETURNS bit
                AS 'MODULE_PATHNAME', 'hnsw_{type}_binary_quantize'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_spherical_distance({type}, {type}) RETURNS float8 COST 10
                AS 'MODULE_PATHNAME', 'hnsw_{type}_spherical_distance'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

            CREATE FUNCTION {type}_add({type}, {type}) RETURNS {type}
                AS 'MODULE_PATHNAME', 'hnsw_{type}_add'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_sub({type}, {type}) RETURNS {type}
                AS 'MODULE_PATHNAME', 'hnsw_{type}_sub'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_mul({type}, {type}) RETURNS {type}
                AS 'MODULE_PATHNAME', 'hnsw_{type}_mul'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_concat({type}, {type}) RETURNS {type}
                AS 'MODULE_PATHNAME', 'hnsw_{type}_concat'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

            CREATE OPERATOR + (LEFTARG = {type}, RIGHTARG = {type}, FUNCTION = {type}_add,
                COMMUTATOR = +);
            CREATE OPERATOR - (LEFTARG = {type}, RIGHTARG = {type}, FUNCTION = {type}_sub);
            CREATE OPERATOR * (LEFTARG = {type}, RIGHTARG = {type}, FUNCTION = {type}_mul,
                COMMUTATOR = *);
            CREATE OPERATOR || (LEFTARG = {type}, RIGHTARG = {type}, FUNCTION = {type}_concat);

            CREATE FUNCTION {type}_accum(float8[], {type}) RETURNS float8[]
                AS 'MODULE_PATHNAME', 'hnsw_{type}_accum'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_combine(float8[], float8[]) RETURNS float8[]
                AS 'MODULE_PATHNAME', 'hnsw_{type}_combine'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_avg(float8[]) RETURNS {type}
                AS 'MODULE_PATHNAME', 'hnsw_{type}_avg'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

            CREATE AGGREGATE avg({type}) (STYPE = float8[], INITCOND = '{0}', PARALLEL = SAFE,
                SFUNC = {type}_accum, COMBINEFUNC = {type}_combine, FINALFUNC = {type}_avg);
            CREATE AGGREGATE sum({type}) (STYPE = {type}, PARALLEL = SAFE,
                SFUNC = {type}_add, COMBINEFUNC = {type}_add);
        $each$, '{type}', type);
    END LOOP;
END
$$;

