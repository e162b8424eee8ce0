-- The access methods. ivfflat is the same graph under the name that pgvector's clients ask for.
CREATE FUNCTION hnswhandler(internal) RETURNS index_am_handler
AS 'MODULE_PATHNAME', 'hnsw_handler' LANGUAGE c;
CREATE FUNCTION ivfflathandler(internal) RETURNS index_am_handler
AS 'MODULE_PATHNAME', 'hnsw_ivfflat_handler' LANGUAGE c;

CREATE ACCESS METHOD hnsw TYPE INDEX HANDLER hnswhandler;
COMMENT ON ACCESS METHOD hnsw IS 'nearest neighbours through a layered graph';
CREATE ACCESS METHOD ivfflat TYPE INDEX HANDLER ivfflathandler;
COMMENT ON ACCESS METHOD ivfflat IS 'another name for hnsw';

-- Classes for the last column: strategy 1 is a distance, and function 1 is that operator's own.
DO $$
DECLARE
    class record;
BEGIN
    FOR class IN
        WITH metrics (metric, operator, function) AS (
            VALUES ('l2', '<->', 'l2_distance'), ('ip', '<#>', '%s_negative_inner_product'),
                ('cosine', '<=>', 'cosine_distance'), ('l1', '<+>', 'l1_distance'),
                ('hamming', '<~>', 'hamming_distance'), ('jaccard', '<%>', 'jaccard_distance')
        ), offers (method, types, metrics) AS (
            VALUES ('hnsw', '{vector,halfvec,sparsevec}'::text[], '{l2,ip,cosine,l1}'::text[]),
                ('hnsw', '{bit}', '{hamming,jaccard}'),
                ('ivfflat', '{vector,halfvec}', '{l2,ip,cosine}'),
                ('ivfflat', '{bit}', '{hamming}')
        )
        SELECT method, type, metric, operator, pg_catalog.format(function, type) AS function
        FROM offers, pg_catalog.unnest(types) AS type, metrics
        WHERE metric = ANY (offers.metrics)
    LOOP
        EXECUTE pg_catalog.format(
            'CREATE OPERATOR CLASS %1$s_%2$s_ops %3$s FOR TYPE %1$s USING %4$s AS
                OPERATOR 1 %5$s (%1$s, %1$s) FOR ORDER BY pg_catalog.float_ops,
                FUNCTION 1 %6$s(%1$s, %1$s)',
            class.type, class.metric,
            CASE WHEN (class.method, class.type, class.metric) = ('ivfflat', 'vector', 'l2')
                THEN 'DEFAULT' END,
            class.method, class.operator, class.function);
    END LOOP;
END
$$;

-- Classes for key columns: strategy 2 is the equality of the type's default hash class.
CREATE OPERATOR FAMILY integer_ops USING hnsw;
CREATE OPERATOR CLASS int2_ops DEFAULT FOR TYPE int2 USING hnsw FAMILY integer_ops AS OPERATOR 2 =;
CREATE OPERATOR CLASS int4_ops DEFAULT FOR TYPE int4 USING hnsw FAMILY integer_ops AS OPERATOR 2 =;
CREATE OPERATOR CLASS int8_ops DEFAULT FOR TYPE int8 USING hnsw FAMILY integer_ops AS OPERATOR 2 =;
ALTER OPERATOR FAMILY integer_ops USING hnsw ADD
    OPERATOR 2 = (int2, int4), OPERATOR 2 = (int2, int8),
    OPERATOR 2 = (int4, int2), OPERATOR 2 = (int4, int8),
    OPERATOR 2 = (int8, int2), OPERATOR 2 = (int8, int4);

CREATE OPERATOR CLASS text_ops DEFAULT FOR TYPE text USING hnsw AS OPERATOR 2 =;
ALTER OPERATOR FAMILY text_ops USING hnsw ADD OPERATOR 2 = (text, name);

CREATE OPERATOR CLASS uuid_ops DEFAULT FOR TYPE uuid USING hnsw AS OPERATOR 2 =;
CREATE OPERATOR CLASS bool_ops DEFAULT FOR TYPE bool USING hnsw AS OPERATOR 2 =;
CREATE OPERATOR CLASS enum_ops DEFAULT FOR TYPE anyenum USING hnsw AS OPERATOR 2 =;

