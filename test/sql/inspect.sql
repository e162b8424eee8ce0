-- hnsw_check, hnsw_stats and hnsw_recall: what they report, and to whom.
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA inspect;
SET search_path = inspect, public;

CREATE TABLE t (id int PRIMARY KEY, k int, v vector(2)) WITH (autovacuum_enabled = off);
CREATE INDEX t_v ON t USING hnsw (k, v vector_cosine_ops);
SELECT hnsw_check('t_v'), rows, nodes, levels, level_nodes, graphs, mean_degree, bytes_per_row, layout
FROM hnsw_stats('t_v');
SELECT count(*) FROM hnsw_recall('t_v');

-- 300 distinct values in 3 graphs, 30 copies, a zero and a NULL.
INSERT INTO t SELECT i, i % 3, ARRAY[cos(i % 300), sin(i % 300)] FROM generate_series(1, 330) i;
INSERT INTO t VALUES (331, 0, '[0,0]'), (332, 9, NULL);
SELECT hnsw_check('t_v'), rows, nodes, graphs, rows_without_node, dead_slots, unreachable_nodes,
    vacuum_pending, format_version
FROM hnsw_stats('t_v');
SELECT levels = cardinality(level_nodes), level_nodes[1] = nodes, level_nodes[2] BETWEEN 1 AND 30,
    mean_degree BETWEEN 4 AND 32, bytes = pg_relation_size('t_v'), bytes_per_row = bytes::float8 / rows
FROM hnsw_stats('t_v');
SET hnsw.simd = portable;
SELECT simd FROM hnsw_stats('t_v');
RESET hnsw.simd;

-- A sample's neighbours are in its own graph, and the caller's setting is left alone.
SET hnsw.ef_search = 7;
SELECT ef_search, recall > 0.9, milliseconds > 0, nodes_read BETWEEN 5 AND 220 FROM hnsw_recall('t_v', 5);
SHOW hnsw.ef_search;

-- A row that is alone in its graph has no neighbour, not even itself.
CREATE INDEX alone ON t USING hnsw (id, v vector_l2_ops);
SELECT count(*) FROM hnsw_recall('alone');
DROP INDEX alone;

-- Refusals.
SELECT hnsw_check('t');
SELECT hnsw_stats('t_pkey');
SELECT hnsw_recall(0);
SELECT hnsw_recall('t_v', k => 0);
SELECT hnsw_recall('t_v', samples => 100001);
BEGIN;
UPDATE pg_index SET indisvalid = false WHERE indexrelid = 't_v'::regclass;
SELECT hnsw_check('t_v');
ROLLBACK;

-- The check keeps no lock.
BEGIN READ ONLY;
SELECT hnsw_check('t_v');
SELECT count(*) FROM pg_locks WHERE relation IN ('t'::regclass, 't_v'::regclass);
COMMIT;

-- Only a role that may read every row and column learns anything.
CREATE ROLE regress_hnsw_reader;
GRANT USAGE ON SCHEMA inspect TO regress_hnsw_reader;
CREATE FUNCTION outcomes(index regclass) RETURNS SETOF text LANGUAGE plpgsql
SET role = regress_hnsw_reader AS $$
DECLARE
    function text;
BEGIN
    FOREACH function IN ARRAY '{hnsw_check,hnsw_stats,hnsw_recall}'::text[] LOOP
        BEGIN
            EXECUTE format('SELECT count(*) FROM %I($1)', function) USING index;
            RETURN NEXT 'allowed';
        EXCEPTION WHEN insufficient_privilege THEN
            RETURN NEXT SQLERRM;
        END;
    END LOOP;
END $$;
SELECT outcomes('t_v');
GRANT SELECT (k, v) ON t TO regress_hnsw_reader;
SELECT DISTINCT outcomes('t_v');
GRANT SELECT ON t TO regress_hnsw_reader;
SELECT DISTINCT outcomes('t_v');
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
SELECT DISTINCT outcomes('t_v');
ALTER TABLE t OWNER TO regress_hnsw_reader;
SELECT DISTINCT outcomes('t_v');
ALTER TABLE t FORCE ROW LEVEL SECURITY;
SELECT DISTINCT outcomes('t_v');

-- A partitioned index counts as one, under its own table's privileges.
CREATE TABLE p (id int, v vector(2)) PARTITION BY RANGE (id);
CREATE INDEX p_v ON p USING hnsw (v vector_l2_ops);
SELECT hnsw_check('p_v'), rows, graphs FROM hnsw_stats('p_v');
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (100);
CREATE TABLE p2 PARTITION OF p DEFAULT PARTITION BY HASH (id);
CREATE TABLE p3 PARTITION OF p2 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO p SELECT i, ARRAY[cos(i), sin(i)] FROM generate_series(1, 250) i;
SELECT hnsw_check('p_v'), rows, graphs, layout NOT LIKE '%;%' FROM hnsw_stats('p_v');
SELECT recall, nodes_read FROM hnsw_recall('p_v') WHERE ef_search IS NULL;
GRANT SELECT ON p TO regress_hnsw_reader;
SELECT DISTINCT outcomes('p_v');
SELECT DISTINCT outcomes('p1_v_idx');

-- Expressions run as the table's owner, with no schema of the caller's in the search path.
CREATE TABLE e (id int);
INSERT INTO e SELECT generate_series(1, 20);
CREATE FUNCTION embed(id int) RETURNS vector IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'regress_hnsw_reader' OR current_setting('search_path') LIKE '%inspect%' THEN
        RAISE 'running with the rights or search path of the caller';
    END IF;
    RETURN ARRAY[id]::public.vector;
END $$;
ALTER TABLE e OWNER TO regress_hnsw_reader;
SET search_path = public;
CREATE INDEX e_v ON inspect.e USING hnsw (inspect.embed(id) vector_l2_ops) WHERE id > 5;
SET search_path = inspect, public;
SELECT hnsw_check('e_v'), recall, nodes_read FROM hnsw_recall('e_v') WHERE ef_search IS NULL;
SELECT embed(1);

SET client_min_messages = warning;
DROP SCHEMA inspect CASCADE;
DROP ROLE regress_hnsw_reader;
