# A snapshot keeps its rows through updates, deletes and VACUUM, even where old and new versions
# share a node, and a key whose rows only that snapshot can see stays in the index.

setup
{
    CREATE TABLE items (id int PRIMARY KEY, tenant int, v vector(2))
        WITH (autovacuum_enabled = off, vacuum_truncate = off, vacuum_index_cleanup = on);
    CREATE INDEX items_v ON items USING hnsw (tenant, v vector_l2_ops);
    INSERT INTO items SELECT i, 1, ARRAY[i, 0] FROM generate_series(1, 100) AS i;
}

teardown { DROP TABLE items; }

session reader
setup { SET enable_seqscan = off; SET enable_sort = off; }
step begin { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step search { SELECT id, v FROM items WHERE tenant = 1 ORDER BY v <-> '[0,0]' LIMIT 4; }
step lock { SELECT id FROM items WHERE tenant = 1 ORDER BY v <-> '[0,0]' LIMIT 4 FOR UPDATE; }
step end { END; }
step verify { SELECT hnsw_check('items_v'); }

session writer
step change
{
    UPDATE items SET id = -1 WHERE id = 1;
    UPDATE items SET v = '[500,0]' WHERE id = 2;
    DELETE FROM items WHERE id = 3;
    INSERT INTO items VALUES (0, 1, '[0,0]');
}
step move_all { UPDATE items SET tenant = 2; }
step vacuum { VACUUM items; }

permutation begin search change vacuum search end search verify
permutation begin search move_all vacuum search end vacuum search verify
permutation begin search change lock end
