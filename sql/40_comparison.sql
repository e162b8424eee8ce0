-- Comparison, and the B-tree classes that sorting, grouping and unique constraints use.
DO $$
DECLARE
    type text;
    relation text[];
BEGIN
    FOREACH type IN ARRAY '{vector,halfvec,sparsevec}'::text[] LOOP
        -- Name, operator, commutator, negator, and the prefix of the selectivity estimators.
        FOREACH relation SLICE 1 IN ARRAY '{
            {lt, <,  >,  >=, scalarlt},
            {le, <=, >=, >,  scalarle},
            {eq, =,  =,  <>, eq},
            {ne, <>, <>, =,  neq},
            {ge, >=, <=, <,  scalarge},
            {gt, >,  <,  <=, scalargt}
        }'::text[] LOOP
            EXECUTE pg_catalog.format($each$
                CREATE FUNCTION %1$s_%2$s(%1$s, %1$s) RETURNS boolean
                    AS 'MODULE_PATHNAME', 'hnsw_%1$s_%2$s'
                    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
                CREATE OPERATOR %3$s (LEFTARG = %1$s, RIGHTARG = %1$s, FUNCTION = %1$s_%2$s,
                    COMMUTATOR = %4$s, NEGATOR = %5$s, RESTRICT = %6$ssel, JOIN = %6$sjoinsel);
            $each$, VARIADIC pg_catalog.array_prepend(type, relation));
        END LOOP;

        EXECUTE pg_catalog.replace($each$
            CREATE FUNCTION {type}_cmp({type}, {type}) RETURNS integer
                AS 'MODULE_PATHNAME', 'hnsw_{type}_cmp'
                LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE OPERATOR CLASS {type}_ops DEFAULT FOR TYPE {type} USING btree AS
                OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
                FUNCTION 1 {type}_cmp({type}, {type});
        $each$, '{type}', type);
    END LOOP;
END
$$;

