-- Columns with no declared dimension, and very wide ones.
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA index_dimensions;
SET search_path = index_dimensions, public;
SET enable_seqscan = off;

CREATE TABLE n (v vector);
INSERT INTO n VALUES ('[1,2]'), ('[8,9]');
CREATE INDEX ON n USING hnsw (v vector_l2_ops);
INSERT INTO n VALUES ('[1,2,3]');
SELECT v FROM n ORDER BY v <-> '[7,7]' LIMIT 1;
SELECT v FROM n ORDER BY v <-> '[7,7,7]' LIMIT 1;

-- An empty index has no size until its first value, and NULL is none.
TRUNCATE n;
INSERT INTO n VALUES (NULL);
SELECT v IS NULL FROM n ORDER BY v <-> '[7]' LIMIT 1;
SELECT hnsw_check('n_v_idx'), rows, layout IS NULL FROM hnsw_stats('n_v_idx');
INSERT INTO n VALUES ('[1,2,3]');
INSERT INTO n VALUES ('[1,2]');
SELECT hnsw_check('n_v_idx'), substring(layout FROM '\d+ dimensions') FROM hnsw_stats('n_v_idx');

-- So too when TRUNCATE reuses the file.
BEGIN;
CREATE TABLE fresh (v vector);
CREATE INDEX ON fresh USING hnsw (v vector_l2_ops);
INSERT INTO fresh VALUES ('[1]');
TRUNCATE fresh;
INSERT INTO fresh VALUES ('[1,2]');
SELECT hnsw_check('fresh_v_idx'), v FROM fresh ORDER BY v <-> '[0,0]' LIMIT 2;
COMMIT;

-- Mixed sizes need an index each.
DROP INDEX n_v_idx;
INSERT INTO n VALUES ('[1,2]'), ('[5,5]');
CREATE INDEX ON n USING hnsw (v vector_l2_ops) WITH (m = 4);
CREATE INDEX two ON n USING hnsw (v vector_l2_ops) WHERE vector_dims(v) = 2;
CREATE INDEX three ON n USING hnsw (v vector_l2_ops) WHERE vector_dims(v) = 3;
SELECT v FROM n WHERE vector_dims(v) = 2 ORDER BY v <-> '[4,4]' LIMIT 9;
SELECT v FROM n WHERE vector_dims(v) = 3 ORDER BY v <-> '[4,4,4]' LIMIT 9;

-- Today's large embeddings need no cast, and the widest fit beside the most edges.
CREATE TABLE h (id int, v vector(4096), w vector(16000), s sparsevec(1000000000), b bit(80000));
CREATE INDEX ON h USING hnsw (v vector_cosine_ops);
CREATE INDEX ON h USING hnsw (w vector_ip_ops) WITH (m = 100);
CREATE INDEX ON h USING hnsw (s sparsevec_l2_ops);
CREATE INDEX ON h USING hnsw (b bit_hamming_ops);
INSERT INTO h
SELECT i, array_fill(1, '{4095}') || i, array_fill(1, '{15999}') || i,
    format('{%s:1,1000000000:%s}/1000000000', i, i)::sparsevec,
    (repeat('0', 80000 - i) || repeat('1', i))::bit(80000)
FROM generate_series(1, 9) i;
SELECT count(hnsw_check(indexrelid)) FROM pg_index WHERE indrelid = 'h'::regclass;
SELECT ARRAY(SELECT id FROM h ORDER BY v <=> last.v LIMIT 3),
    ARRAY(SELECT id FROM h ORDER BY w <#> last.w LIMIT 3),
    ARRAY(SELECT id FROM h ORDER BY s <-> last.s LIMIT 3),
    ARRAY(SELECT id FROM h ORDER BY b <~> last.b LIMIT 3)
FROM h last WHERE id = 9;

SET client_min_messages = warning;
DROP SCHEMA index_dimensions CASCADE;
