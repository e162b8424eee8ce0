# CREATE INDEX CONCURRENTLY adds the rows that its first scan missed, after asking the index which
# it has. A row that the index leaves out of that answer would be added twice.

setup
{
    CREATE TABLE items (id int, tenant int, v vector(2));
    CREATE VIEW mixed AS
        SELECT i, i % 3,
            CASE i % 4 WHEN 0 THEN NULL WHEN 1 THEN ARRAY[0, 0] WHEN 2 THEN ARRAY[1, 1]
                ELSE ARRAY[i, 1] END
        FROM generate_series(1, 600) AS i;
    INSERT INTO items TABLE mixed;

    -- Holds the build in its first scan of the table.
    CREATE FUNCTION gate(id int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_advisory_lock_shared(1), pg_advisory_unlock_shared(1);
        RETURN true;
    END $$;
}

teardown { DROP TABLE items; DROP VIEW mixed; DROP FUNCTION gate; }

session builder
step plain
{
    CREATE INDEX CONCURRENTLY items_v ON items USING hnsw (v vector_cosine_ops) WHERE gate(id);
}
step keyed
{
    CREATE INDEX CONCURRENTLY items_v ON items USING hnsw (tenant, v vector_cosine_ops)
    WHERE gate(id);
}
step verify
{
    SELECT hnsw_check('items_v'), rows, (SELECT count(*) FROM items) FROM hnsw_stats('items_v');
}

session writer
step close_gate { SELECT pg_advisory_lock(1); }
step insert { INSERT INTO items TABLE mixed; }
step open_gate { SELECT pg_advisory_unlock(1); }

permutation close_gate plain insert open_gate verify
permutation close_gate keyed insert open_gate verify
