-- What CREATE INDEX accepts and refuses, and amvalidate.
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA index_options;
SET search_path = index_options, public;
CREATE TABLE t (id int, price float8, v vector(3), w vector(3));
INSERT INTO t SELECT i, i, ARRAY[i, 1, 0], ARRAY[0, 1, i] FROM generate_series(1, 300) i;

-- The ends of each range.
CREATE INDEX least ON t USING hnsw (v vector_l2_ops) WITH (m = 2, ef_construction = 4);
CREATE INDEX most ON t USING hnsw (v vector_l2_ops) WITH (m = 100, ef_construction = 1000, storage = compact);
SELECT hnsw_check(index), substring(layout FROM '\d+ edges'), layout LIKE '% 8-bit coordinates%'
FROM unnest('{least,most}'::regclass[]) index, hnsw_stats(index);

-- m and storage wait for a rebuild.
ALTER INDEX least SET (m = 8, ef_construction = 32, storage = compact);
INSERT INTO t VALUES (0, 0, '[0,1,0]');
SELECT hnsw_check('least'), substring(layout FROM '\d+ edges') FROM hnsw_stats('least');
REINDEX INDEX least;
SELECT hnsw_check('least'), substring(layout FROM '\d+ edges') FROM hnsw_stats('least');
DROP INDEX least, most;

CREATE INDEX ON t USING hnsw (v vector_l2_ops) WITH (m = 1);
CREATE INDEX ON t USING hnsw (v vector_l2_ops) WITH (m = 101);
CREATE INDEX ON t USING hnsw (v vector_l2_ops) WITH (ef_construction = 3);
CREATE INDEX ON t USING hnsw (v vector_l2_ops) WITH (ef_construction = 1001);
CREATE INDEX ON t USING hnsw (v vector_l2_ops) WITH (storage = tiny);
CREATE INDEX ON t USING hnsw (v vector_l2_ops) WITH (lists = 10);

-- Shapes of index that make no sense.
CREATE INDEX ON t USING hnsw (v);
CREATE INDEX ON t USING hnsw (v vector_l2_ops, id);
CREATE INDEX ON t USING hnsw (id);
CREATE INDEX ON t USING hnsw (v vector_l2_ops, w vector_l2_ops);
CREATE INDEX ON t USING hnsw (price, v vector_l2_ops);
CREATE INDEX ON t USING hnsw (v vector_l2_ops DESC);
CREATE INDEX ON t USING hnsw (v vector_l2_ops) INCLUDE (id);
CREATE UNIQUE INDEX ON t USING hnsw (v vector_l2_ops);

-- ivfflat is the same graph, and says so.
CREATE INDEX lists ON t USING ivfflat (v) WITH (lists = 10);
SET ivfflat.probes = 5;
SET enable_seqscan = off;
SELECT id FROM t ORDER BY v <-> '[41.8,1,0]' LIMIT 3;
SELECT hnsw_check('lists'), rows FROM hnsw_stats('lists');
CREATE INDEX ON t USING ivfflat (v) WITH (lists = 0);
CLUSTER t USING lists;

-- Every class that we ship is valid.
SELECT amname, count(*), bool_and(amvalidate(class.oid))
FROM pg_opclass class JOIN pg_am ON pg_am.oid = opcmethod
WHERE amname IN ('hnsw', 'ivfflat') GROUP BY amname ORDER BY amname;

-- Users may add a hashable key type.  Each of the other classes has one fault.
CREATE OPERATOR CLASS date_key FOR TYPE date USING hnsw AS OPERATOR 2 =;
CREATE OPERATOR CLASS not_equality FOR TYPE date USING hnsw AS OPERATOR 2 <;
CREATE OPERATOR CLASS not_hashable FOR TYPE money USING hnsw AS OPERATOR 2 =;
CREATE OPERATOR CLASS unknown_strategy FOR TYPE date USING hnsw AS OPERATOR 3 =;
CREATE OPERATOR CLASS not_ordering FOR TYPE vector USING hnsw AS OPERATOR 1 =;
CREATE OPERATOR CLASS no_operator FOR TYPE vector USING hnsw AS FUNCTION 1 l2_distance(vector, vector);
CREATE OPERATOR CLASS no_function FOR TYPE vector USING hnsw AS OPERATOR 1 <-> FOR ORDER BY float_ops;
CREATE OPERATOR CLASS other_function FOR TYPE vector USING hnsw AS
    OPERATOR 1 <-> FOR ORDER BY float_ops, FUNCTION 1 l1_distance(vector, vector);
CREATE OPERATOR CLASS wrong_sort FOR TYPE vector USING hnsw AS
    OPERATOR 1 <-> FOR ORDER BY integer_ops, FUNCTION 1 l2_distance(vector, vector);
CREATE OPERATOR CLASS foreign_distance FOR TYPE point USING hnsw AS
    OPERATOR 1 <-> FOR ORDER BY float_ops, FUNCTION 1 point_distance(point, point);
SELECT opcname, amvalidate(oid) FROM (
    SELECT * FROM pg_opclass WHERE opcnamespace = 'index_options'::regnamespace ORDER BY oid OFFSET 0) s;
CREATE INDEX ON t USING hnsw (v no_function);
CREATE INDEX ON t USING hnsw (point(id, id) foreign_distance);

SET client_min_messages = warning;
DROP SCHEMA index_options CASCADE;
