-- Distances. The cost is for several hundred dimensions, and leaves out detoasting.
DO $$
DECLARE
    type text;
BEGIN
    FOREACH type IN ARRAY '{vector,halfvec,sparsevec}'::text[] LOOP
        EXECUTE pg_catalog.replace($each$
            CREATE FUNCTION l2_distance({type}, {type}) RETURNS float8 COST 10
                AS 'MODULE_PATHNAME', 'hnsw_{type}_l2_distance'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_l2_squared_distance({type}, {type}) RETURNS float8 COST 10
                AS 'MODULE_PATHNAME', 'hnsw_{type}_l2_squared_distance'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION inner_product({type}, {type}) RETURNS float8 COST 10
                AS 'MODULE_PATHNAME', 'hnsw_{type}_inner_product'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION {type}_negative_inner_product({type}, {type}) RETURNS float8 COST 10
                AS 'MODULE_PATHNAME', 'hnsw_{type}_negative_inner_product'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION cosine_distance({type}, {type}) RETURNS float8 COST 10
                AS 'MODULE_PATHNAME', 'hnsw_{type}_cosine_distance'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION l1_distance({type}, {type}) RETURNS float8 COST 10
                AS 'MODULE_PATHNAME', 'hnsw_{type}_l1_distance'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

            CREATE OPERATOR <-> (LEFTARG = {type}, RIGHTARG = {type}, COMMUTATOR = <->,
                FUNCTION = l2_distance);
            CREATE OPERATOR <#> (LEFTARG = {type}, RIGHTARG = {type}, COMMUTATOR = <#>,
                FUNCTION = {type}_negative_inner_product);
            CREATE OPERATOR <=> (LEFTARG = {type}, RIGHTARG = {type}, COMMUTATOR = <=>,
                FUNCTION = cosine_distance);
            CREATE OPERATOR <+> (LEFTARG = {type}, RIGHTARG = {type}, COMMUTATOR = <+>,
                FUNCTION = l1_distance);
        $each$, '{type}', type);
    END LOOP;
END
$$;

CREATE FUNCTION hamming_distance(bit, bit) RETURNS float8 COST 2
AS 'MODULE_PATHNAME', 'hnsw_hamming_distance' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION jaccard_distance(bit, bit) RETURNS float8 COST 2
AS 'MODULE_PATHNAME', 'hnsw_jaccard_distance' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR <~> (LEFTARG = bit, RIGHTARG = bit, COMMUTATOR = <~>, FUNCTION = hamming_distance);
CREATE OPERATOR <%> (LEFTARG = bit, RIGHTARG = bit, COMMUTATOR = <%>, FUNCTION = jaccard_distance);

