-- The plans that each shape of query gets, on every version.
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA plan_shapes;
SET search_path = plan_shapes, public;
SET max_parallel_workers_per_gather = 0;

-- The plan's nodes from the top down, without the details that differ between versions.
CREATE FUNCTION plan(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON, VERBOSE) ' || query INTO plan;
    RETURN (SELECT string_agg(concat(coalesce(node->>'Custom Plan Provider', node->>'Index Name',
                                              node->>'Node Type'),
                                     CASE WHEN node ? 'Index Cond' THEN ' (keyed)' END), ' > ')
            FROM jsonb_path_query(plan, 'strict $.** ? (exists(@."Node Type"))') node);
END $$;

CREATE TABLE t (id int PRIMARY KEY, g int, v vector(3), w vector(3));
INSERT INTO t SELECT i, i % 10, ARRAY[i, 1, 0], ARRAY[1, i, 0] FROM generate_series(1, 10000) i;
CREATE INDEX t_l2 ON t USING hnsw (v vector_l2_ops) WITH (m = 4, ef_construction = 8);
CREATE INDEX t_cosine ON t USING hnsw (v vector_cosine_ops) WITH (m = 4, ef_construction = 8);
CREATE INDEX t_ip ON t USING hnsw (v vector_ip_ops) WITH (m = 4, ef_construction = 8);
CREATE INDEX t_half ON t USING hnsw ((w::halfvec(3)) halfvec_l2_ops)
    WITH (m = 4, ef_construction = 8);
ANALYZE t;

EXPLAIN (COSTS OFF) SELECT id FROM t WHERE g > 6 ORDER BY v <-> '[0,0,0]' LIMIT 4;

-- A distance that nothing reads is not computed.
EXPLAIN (COSTS OFF, VERBOSE) SELECT id FROM t ORDER BY v <-> '[0,0,0]' LIMIT 4;

-- Spellings of a distance.
SELECT key, plan(format('SELECT id FROM t ORDER BY %s LIMIT 3', replace(key, '?', '''[1,2,3]''')))
FROM unnest(ARRAY[
    '? <-> v', 'l2_distance(v, ?)', 'cosine_distance(?, v)', 'w::halfvec(3) <-> ?',
    'v <-> ?, id', 'v <-> ?, v <-> ''[0,0,0]''', '2 * (v <-> ?) + 1',
    '1 - (v <=> ?) DESC', '(v <#> ?) * -1 DESC NULLS LAST', 'inner_product(v, ?) DESC',
    'v <-> ? NULLS FIRST']) key;

-- The index cannot serve these.
SELECT key, plan(format('SELECT id FROM t ORDER BY %s LIMIT 3', replace(key, '?', '''[1,2,3]''')))
FROM unnest(ARRAY[
    'v <-> ? DESC', '1 - (v <=> ?)', 'inner_product(v, ?)', '0 * (v <-> ?)', '(v <-> ?) + 0', '1 / (v <-> ?)',
    'v <+> ?', 'w <-> ?', 'l2_distance(v, w)', 'g, v <-> ?',
    'l2_distance(v, ARRAY[random(), 0, 0]::vector)']) key;

-- Windows and subqueries.
SELECT plan($$SELECT id, rank() OVER (ORDER BY v <-> '[0,0,0]') r FROM t ORDER BY r LIMIT 3$$);
SELECT plan($$SELECT id, rank() OVER (ORDER BY v <-> '[0,0,0]') r FROM t ORDER BY r DESC LIMIT 3$$);
SELECT plan($$SELECT id FROM (SELECT * FROM t ORDER BY v <-> '[0,0,0]') s WHERE g > 1 LIMIT 3$$);
SELECT plan($$SELECT id FROM (SELECT * FROM t ORDER BY v <-> '[0,0,0]' OFFSET 0) s
    WHERE g > 1 LIMIT 3$$);

-- An exact plan wins with no LIMIT, with a LIMIT of most rows, or when few rows qualify.
SELECT plan($$SELECT id FROM t ORDER BY v <-> '[0,0,0]'$$);
SELECT plan($$SELECT id FROM t ORDER BY v <-> '[0,0,0]' LIMIT ALL$$);
SELECT plan($$SELECT id FROM t ORDER BY v <-> '[0,0,0]' LIMIT 9000$$);
SELECT plan($$SELECT id FROM t WHERE id < 20 ORDER BY v <-> '[0,0,0]' LIMIT 3$$);

SET enable_indexscan = off;
SELECT plan($$SELECT id FROM t ORDER BY v <-> '[0,0,0]' LIMIT 3$$);
RESET enable_indexscan;

SET enable_seqscan = off;
SELECT plan($$SELECT id FROM t WHERE id < 20 ORDER BY v <-> '[0,0,0]' LIMIT 3$$);
SELECT plan($$SELECT id FROM t ORDER BY v <-> '[0,0,0]'$$);
SELECT plan($$SELECT count(*) FROM t WHERE v IS NOT NULL$$);
RESET enable_seqscan;

-- Key columns.
CREATE TABLE k (tenant int, live bool, kind text, v vector(3));
INSERT INTO k SELECT nullif(i % 4, 0), i % 3 > 0, i % 5, ARRAY[i, 0, 0]
FROM generate_series(1, 20000) i;
CREATE INDEX k_v ON k USING hnsw (tenant, live, kind, v vector_l2_ops);
ANALYZE k;
SELECT keys, plan(format($$SELECT 1 FROM k WHERE %s ORDER BY v <-> '[0,0,0]', ctid LIMIT 3$$, keys))
FROM unnest(ARRAY[
    $$tenant = 1 AND live AND kind = '2'$$,
    $$tenant IN (1, 2) AND NOT live AND kind IN ('1', '2')$$,
    $$tenant IS NULL AND live IS TRUE AND kind = current_setting('extra_float_digits')$$,
    $$tenant = 1::bigint AND live AND kind = '1'$$]) keys;
EXPLAIN (COSTS OFF)
SELECT 1 FROM k WHERE tenant = 1 AND live AND kind IN ('1', '2') ORDER BY v <-> '[0,0,0]' LIMIT 3;
SELECT plan($$SELECT 1 FROM generate_series(1, 3) i, LATERAL
    (SELECT FROM k WHERE tenant = i AND live AND kind = '1' ORDER BY v <-> '[0,0,0]' LIMIT 3) s$$);
SELECT plan($$SELECT 1 FROM k WHERE tenant = 1 AND live AND kind = '2'$$);

SET client_min_messages = warning;
DROP SCHEMA plan_shapes CASCADE;
