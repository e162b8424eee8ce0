\pset format unaligned
\pset tuples_only on

-- What drivers and NumPy write.
SELECT t::vector, t::halfvec
FROM unnest(ARRAY['[1.5,2]', ' [ 1.5 , 2 ] ', '{1.5,2}', '{"1.5","2"}', '[1.5 2. ]',
    E'[1.5e+00,\r\n 2]', E'[ 1.5\n\t+2]\r\n', '[0x1.8p0,.2E1]']) t;
SELECT '[-1 -2e-1  3]'::vector, ' { 7 : 2 , 1:0.5, 3:0 } / 10 '::sparsevec, '{}/1'::sparsevec;

-- Rounding, and the shortest form that reads back.
SELECT '[-0,1e-50,1e-45,3.4028235e38,16777217,16777217.0000000001,0.10000000149011612]'::vector;
SELECT '[123456,1234567,0.0001,0.00001,100,0.5,12.25]'::vector;
SELECT '[65519,0.1,1e-8,6e-8,2049,2051]'::halfvec;

-- Elements read and print exactly as type real does.
SELECT setseed(0.5);
SELECT count(*), bool_and(t::vector::text = translate(t::real[]::text, '{}', '[]'))
FROM (
    SELECT array_agg((random() - 0.5) * 10 ^ (i % 66 - 30))::text
    FROM generate_series(1, 50000) i GROUP BY i % 50
) s(t);

-- Each refusal names its cause.
CREATE FUNCTION pg_temp.refusal(input text, type regtype) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    EXECUTE format('SELECT $1::%s', type) USING input;
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN concat_ws(E'\n    ', SQLSTATE || ' ' || SQLERRM, nullif(detail, ''), nullif(hint, ''));
END
$$;
SELECT pg_temp.refusal(t, 'vector')
FROM unnest(ARRAY['[1,,2]', '[]', '[NaN]', '[1 -inf]', '[1e50]', '[1,2]x', '[1,5;2,5]', '[1,5 2,5]',
    '[1 2,5]', '[0.1 ... 0.9]', '[0.1, ..., 0.9]', '[[1,2],[3,4]]', '', '1,2', '[1,2', '[1 ', '[1,2}',
    '[1-2]', '[1,]', '{"1,2}', '{1,NULL}', '{1:2}/3', '[np.float32(1.5)]',
    '[' || repeat('1,', 16000) || '1]', '[' || repeat('1,', 999) || repeat('x', 999)]) t;
SELECT pg_temp.refusal('[65520]', 'halfvec');
SELECT pg_temp.refusal(t, 'sparsevec')
FROM unnest(ARRAY['[1,2]', '{1:1}', '{1:1}/', '{1}/2', '{1:1 2:1}/2', '{0:1}/2', '{3:1}/2',
    '{1:1,1:2}/2', '{1:1e-50}/2', '{}/0', '{}/99999999999999999999',
    '{' || repeat('1:1,', 16000) || '1:1}/2']) t;

-- Declared dimensions.
SELECT '[1,2]'::vector(2), '[1]'::halfvec(1), '{}/1000000000'::sparsevec(1000000000);
SELECT '[1,2]'::vector(3);
SELECT '[1]'::vector(16001);
CREATE TEMP TABLE sized (v vector(2));
COPY sized FROM stdin;
[1,2]
[1]
\.

-- The binary forms.
SELECT vector_send('[1,-2]'), halfvec_send('[1,-2]'), sparsevec_send('{3:1}/5');
