# A cursor holds no lock or pin in the index, so VACUUM can free the nodes in its queue and
# inserts can take their slots. It must still return each row of its snapshot once, and no other.

setup
{
    CREATE TABLE items (id int, tenant int, v vector(2))
        WITH (autovacuum_enabled = off, vacuum_truncate = off, vacuum_index_cleanup = on);
    CREATE INDEX plain ON items USING hnsw (v vector_l2_ops) WITH (m = 2);
    CREATE INDEX keyed ON items USING hnsw (tenant, v vector_l2_ops) WITH (m = 2);
    INSERT INTO items SELECT i, 1, ARRAY[i, 0] FROM generate_series(1, 300) AS i;
    INSERT INTO items SELECT 1000 + i, 1, '[150,0]' FROM generate_series(1, 100) AS i;
    INSERT INTO items SELECT 2000 + i, 1, NULL FROM generate_series(1, 100) AS i;
    DELETE FROM items WHERE id % 50 <> 0;
}

teardown { DROP TABLE items; }

session reader
setup { SET enable_seqscan = off; SET enable_sort = off; SET hnsw.ef_search = 1; }
step only_plain { DROP INDEX keyed; }
step only_keyed { DROP INDEX plain; }
step search { SET hnsw.iterative_scan = relaxed_order; }
step sweep { SET hnsw.iterative_scan = off; }
step open
{
    BEGIN;
    DECLARE nearest CURSOR FOR SELECT id, tenant FROM items WHERE tenant = 1 ORDER BY v <-> '[0,0]';
    FETCH 1 FROM nearest;
}
step resume { FETCH ALL FROM nearest; COMMIT; }
step verify { SELECT hnsw_check(indexrelid) FROM pg_index WHERE indrelid = 'items'::regclass; }

session writer
# Without this, VACUUM would leave the dead rows on the heap page that the cursor pins.
step prune { VACUUM (INDEX_CLEANUP off) items; }
step vacuum { VACUUM items; }
step nodes
{
    SELECT nodes FROM pg_index, hnsw_stats(indexrelid) WHERE indrelid = 'items'::regclass;
}
step reuse
{
    INSERT INTO items SELECT -i, 1 + i % 2, ARRAY[i, 1] FROM generate_series(1, 300) AS i;
    INSERT INTO items SELECT -i, 1, '[150,0]' FROM generate_series(1, 100) AS i;
    INSERT INTO items SELECT -i, 1, NULL FROM generate_series(1, 100) AS i;
}

permutation only_plain prune search open vacuum nodes reuse resume verify
permutation only_keyed prune search open vacuum nodes reuse resume verify
permutation only_plain prune sweep open vacuum nodes reuse resume verify
permutation only_keyed prune sweep open vacuum nodes reuse resume verify
