\pset format unaligned
\pset tuples_only on

-- Casts.
SELECT ARRAY[1, 0]::vector, ARRAY[0.1, 1e-40]::vector, '{1,0}'::float8[]::halfvec,
    '{0,-0,3}'::real[]::sparsevec;
SELECT v::halfvec, v::sparsevec, v::real[], v::halfvec::real[], v::sparsevec::halfvec::vector
FROM CAST('[0.1,0,-2]' AS vector) v;
SELECT '{{1}}'::real[]::vector;
SELECT '{1,NULL}'::real[]::vector;
SELECT '{1e300}'::float8[]::vector;
SELECT '[70000]'::vector::halfvec;
SELECT '{}/16001'::sparsevec::vector;
SELECT array_fill(1, '{16001}')::sparsevec;

-- Distances, which the three types agree on.
CREATE TEMP TABLE pairs (a vector, b vector);
INSERT INTO pairs VALUES ('[3,0,0]', '[0,4,0]'), ('[1,2,2]', '[2,4,4]'), ('[0,0,0]', '[0,0,-1]');
SELECT a <-> b, a <#> b, a <=> b, a <+> b, inner_product(a, b) FROM pairs
UNION SELECT a <-> b, a <#> b, a <=> b, a <+> b, inner_product(a, b)
    FROM (SELECT a::halfvec, b::halfvec FROM pairs) h
UNION SELECT a <-> b, a <#> b, a <=> b, a <+> b, inner_product(a, b)
    FROM (SELECT a::sparsevec, b::sparsevec FROM pairs) s
ORDER BY 1;
SELECT v <-> '[-3e38]', v <#> v, v <=> v FROM CAST('[3e38]' AS vector) v;
SELECT B'1110' <~> B'0111', B'1110' <%> B'0111', B'00' <%> B'00';
SELECT '[1]'::vector <-> '[1,2]';
SELECT B'1' <~> B'10';

-- Arithmetic and shapes.
SELECT a + b, a - b, a * b, a || b, a FROM pairs;
SELECT a + b, a - b, a * b, a || b FROM (SELECT a::halfvec, b::halfvec FROM pairs) h;
SELECT '[3e38]'::vector + '[3e38]';
SELECT '[60000]'::halfvec + '[60000]';
SELECT '[1e-4]'::halfvec * '[1e-4]';
SELECT vector_norm('[3,4]'), l2_norm('[3,4]'::halfvec), l2_norm('{1:3,9:4}/9'::sparsevec);
SELECT l2_normalize('[3,4]'::vector), l2_normalize('[0,0]'::halfvec),
    l2_normalize('{2:1e-30,5:3e38}/9'::sparsevec);
SELECT vector_dims(v), binary_quantize(v), subvector(v, 0, 3), subvector(v, 8, 2147483647)
FROM CAST('[1,0,-1,2,2,0,0,0,5]' AS vector) v;
SELECT subvector('[1,2]'::vector, 3, 1);

-- Order.
SELECT array_agg(v ORDER BY v)::text, array_agg(v ORDER BY v::halfvec)::text,
    array_agg(v ORDER BY v::sparsevec)::text
FROM unnest('{[1],"[0,1]","[0,-1]",[0],"[-1,5]"}'::vector[]) v;
SELECT '[0]'::vector = '[-0]', '[0]'::halfvec <> '[-0]';

-- A short value is read where it lies in its row, unaligned.
SELECT a < b, a = a, vector_norm(a) FROM pairs;

-- Aggregates change their state in place, and never their input.
SELECT avg(a), sum(a), avg(b::halfvec), sum(b::halfvec) FROM pairs;
SELECT a, sum(a) OVER w, avg(a) OVER w FROM pairs WINDOW w AS (ORDER BY a ROWS 1 PRECEDING);
SELECT avg(a) IS NULL, sum(a) IS NULL FROM pairs WHERE false;
SELECT avg(v) FROM unnest('{[1],"[1,2]"}'::vector[]) v;
SELECT vector_avg('{}');

-- Values in TOAST. In a join, one operand repeats and then changes.
CREATE TABLE toasted (id int, v vector(1024)) WITH (parallel_workers = 2);
INSERT INTO toasted SELECT i, array_fill(i, '{1024}') FROM generate_series(1, 20) i;
SELECT count(*), bool_and(a.v <-> b.v = 32 * abs(a.id - b.id) AND b.v <+> a.v = 32 * (a.v <-> b.v))
FROM toasted a, toasted b;
SELECT DISTINCT vector_dims(v), vector_dims(v::halfvec) FROM toasted;

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
EXPLAIN (COSTS OFF) SELECT avg(v), sum(v) FROM toasted;
SELECT subvector(avg(v), 1, 2), subvector(sum(v), 1023, 2) FROM toasted;
DROP TABLE toasted;
