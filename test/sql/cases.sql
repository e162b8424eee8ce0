-- Queries of the kinds that users of vector search report, each with its right result under
-- default settings.  Each runs with the planner's own choice and with enable_seqscan off.
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA cases;
SET search_path = cases, public;

CREATE FUNCTION answer(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result record;
    rows text[];
    plan json;
BEGIN
    FOR result IN EXECUTE query LOOP
        rows := rows || result::text;
    END LOOP;
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN array_to_string(rows, ' ')
        || CASE WHEN plan::text LIKE '%"Order By"%' THEN ' by index' ELSE ' by sort' END;
END $$;
CREATE FUNCTION forced_answer(query text) RETURNS text
LANGUAGE sql SET enable_seqscan = off AS 'SELECT answer(query)';
CREATE FUNCTION answers(query text) RETURNS SETOF text
LANGUAGE sql AS 'VALUES (answer(query)), (forced_answer(query))';

CREATE TABLE t (id int PRIMARY KEY, g int, note text, v vector(3)) WITH (autovacuum_enabled = off);
INSERT INTO t SELECT i, i % 100, '', ARRAY[i, 0, 0] FROM generate_series(1, 50000) i;
CREATE INDEX t_v ON t USING hnsw (v vector_l2_ops);
SET default_statistics_target = 200; -- samples every row, so the plans do not vary
ANALYZE t;

-- A filter does not shorten the result.
SELECT answers($$SELECT id FROM t WHERE g = 77 ORDER BY v <-> '[0,0,0]' LIMIT 4$$);

-- Nor when the matches are far away and the statistics do not know it.
UPDATE t SET note = 'far' WHERE id > 49000;
SELECT answers($$SELECT id FROM t WHERE note = 'far' ORDER BY v <-> '[0,0,0]' LIMIT 3$$);

-- Paging goes past ef_search.
SELECT answers($$SELECT id FROM t ORDER BY v <-> '[0,0,0]' LIMIT 3 OFFSET 2000$$);

-- With no LIMIT every row comes back once.
SELECT answers($$SELECT count(*), count(DISTINCT id)
    FROM (SELECT id FROM t ORDER BY v <-> '[0,0,0]' OFFSET 0) s$$);

-- A threshold ends the search early.
SELECT answers($$SELECT id FROM t WHERE v <-> '[0,0,0]' < 2.5 ORDER BY v <-> '[0,0,0]' LIMIT 10$$);

-- Rank fusion for hybrid search goes through the index.
SELECT answers($$SELECT id, rank() OVER (ORDER BY v <-> '[0,0,0]') FROM t
    ORDER BY v <-> '[0,0,0]' LIMIT 3$$);

-- So does a tie-breaker.
SELECT answers($$SELECT id FROM t ORDER BY v <-> '[10,0,0]', id LIMIT 3$$);

-- Dead rows do not crowd out live ones, before or after VACUUM.
DELETE FROM t WHERE id <= 500;
SELECT answers($$SELECT id FROM t ORDER BY v <-> '[0,0,0]' LIMIT 2$$);
VACUUM t;
SELECT answers($$SELECT id FROM t ORDER BY v <-> '[0,0,0]' LIMIT 2$$);

-- Copies of one vector do not trap the search.
INSERT INTO t SELECT i, 0, 'copy', '[0,0,0]' FROM generate_series(60001, 63000) i;
SELECT answers($$SELECT count(*) FILTER (WHERE note = 'copy'), count(*)
    FROM (SELECT note FROM t ORDER BY v <-> '[0,0,0]' LIMIT 3005) s$$);

-- The index returns the rows that a sort would, with NaN and then NULL last.
CREATE TABLE z (id int, v vector(2));
INSERT INTO z VALUES (1, NULL), (2, '[0,0]'), (3, '[0,5]'), (4, '[5,0]');
CREATE INDEX ON z USING hnsw (v vector_cosine_ops);
SELECT answers($$SELECT id FROM z ORDER BY v <=> '[1,0]' LIMIT 9$$);

-- It serves an order by similarity too, where DESC puts NULL and NaN first.
SELECT answers($$SELECT id FROM z ORDER BY 1 - (v <=> '[1,0]') DESC LIMIT 9$$);

SET client_min_messages = warning;
DROP SCHEMA cases CASCADE;
