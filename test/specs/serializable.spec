# Each transaction adds a row only because it saw none nearby. Were both to commit, no serial
# order could explain it, although neither read a row that the other wrote.

setup
{
    CREATE TABLE items (id int, tenant int, v vector(2));
    INSERT INTO items SELECT i, 1, ARRAY[i, 0] FROM generate_series(10, 100) AS i;
}

teardown { DROP TABLE items; }

session a
setup { SET enable_seqscan = off; SET enable_sort = off; }
step plain { CREATE INDEX ON items USING hnsw (v vector_l2_ops); }
step keyed { CREATE INDEX ON items USING hnsw (tenant, v vector_l2_ops); }
step a_search
{
    BEGIN ISOLATION LEVEL SERIALIZABLE;
    SELECT id FROM items WHERE tenant = 1 ORDER BY v <-> '[0,0]' LIMIT 1;
}
step a_insert { INSERT INTO items VALUES (1, 1, '[1,0]'); }
step a_commit { COMMIT; }

session b
setup { SET enable_seqscan = off; SET enable_sort = off; }
step b_search
{
    BEGIN ISOLATION LEVEL SERIALIZABLE;
    SELECT id FROM items WHERE tenant = 1 ORDER BY v <-> '[0,0]' LIMIT 1;
}
step b_insert { INSERT INTO items VALUES (2, 1, '[2,0]'); }
step b_commit { COMMIT; }

permutation plain a_search b_search a_insert b_insert a_commit b_commit
permutation keyed a_search b_search a_insert b_insert a_commit b_commit
permutation keyed a_search a_insert a_commit b_search b_insert b_commit
