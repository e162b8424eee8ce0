-- Casts. Only those along vector, halfvec, sparsevec are implicit, and vector to real[].
DO $$
DECLARE
    source text;
    target text;
    function text;
    symbol text;
    context text;
BEGIN
    FOR source, target, function, symbol, context IN
        SELECT s, t, CASE s WHEN t THEN t ELSE s || '_to_' || t END, t || '_from_' || s,
            CASE WHEN s = 'sparsevec' AND t <> s OR t = 'vector' AND s <> t
                THEN 'ASSIGNMENT' ELSE 'IMPLICIT' END
        FROM (VALUES ('vector'), ('halfvec'), ('sparsevec')) AS sources (s),
            (VALUES ('vector'), ('halfvec'), ('sparsevec')) AS targets (t)
        UNION ALL
        SELECT s, t, 'array_to_' || t, t || '_from_array', 'ASSIGNMENT'
        FROM (VALUES ('integer[]'), ('real[]'), ('float8[]'), ('numeric[]')) AS sources (s),
            (VALUES ('vector'), ('halfvec'), ('sparsevec')) AS targets (t)
        UNION ALL
        VALUES ('vector', 'real[]', 'vector_to_float4', 'vector_to_array', 'IMPLICIT'),
            ('halfvec', 'real[]', 'halfvec_to_float4', 'halfvec_to_array', 'ASSIGNMENT')
    LOOP
        EXECUTE pg_catalog.format($each$
            CREATE FUNCTION %3$s(%1$s, integer, boolean) RETURNS %2$s
            AS 'MODULE_PATHNAME', 'hnsw_%4$s' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE CAST (%1$s AS %2$s) WITH FUNCTION %3$s(%1$s, integer, boolean) AS %5$s;
        $each$, VARIADIC ARRAY[source, target, function, symbol, context]);
    END LOOP;
END
$$;

