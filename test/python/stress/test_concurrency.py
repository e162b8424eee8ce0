"""Sessions that use one index at the same time."""

import pytest

from stress.items import EXACT, ORDINARY, Items
from stress.workload import ROWS, WRITERS, Workload, maintain, search, vacuum


@pytest.mark.parametrize("maintenance", [vacuum, maintain])
def test_writers_searches_and_maintenance(items, rng, long, maintenance):
    items.insert_random(rng, ROWS)
    with Workload(items, rng, [*WRITERS, search, maintenance]) as workload:
        workload.wait_for(120 if long else 8)
    items.verify_no_leak()


def test_first_rows_race_for_the_layout_and_the_root(items, rng, long):
    def insert(session, own_rng):
        session.insert_random(own_rng, 3)

    for _ in range(30 if long else 3):
        items.run("TRUNCATE {table}")
        with Workload(items, rng, [insert] * 4) as workload:
            workload.wait_for(8)
        items.verify()


@pytest.mark.parametrize(
    ("change", "dimensions"),
    [
        ("TRUNCATE items", 3),
        ("DELETE FROM items; COMMIT; REINDEX INDEX items_v", 3),
        ("BEGIN; TRUNCATE items; INSERT INTO items (v) VALUES ('[1,2,3]'); ROLLBACK", 8),
        ("ALTER INDEX items_v SET (m = 40)", 8),
        ("ALTER INDEX items_v SET (m = 40); REINDEX INDEX items_v", 8),
        ("ALTER INDEX items_v SET (storage = compact); CLUSTER items USING items_serial", 8),
        ("ALTER TABLE items SET UNLOGGED", 8),
        # The second TRUNCATE empties the file in place.
        (
            "TRUNCATE items; INSERT INTO items (v) VALUES ('[1]'); TRUNCATE items;"
            "INSERT INTO items (v) VALUES ('[1,2,3]')",
            3,
        ),
    ],
)
def test_sessions_notice_a_new_layout(server, dbname, change, dimensions):
    with Items(server, dbname, EXACT) as items, items.session() as other:
        items.create().run("ALTER TABLE items ALTER v TYPE vector")
        for session in (items, other):
            session.insert(ORDINARY[:50])
            session.verify()
        other.run(change)
        items.run(f"ALTER TABLE pool ALTER v TYPE vector USING subvector(v, 1, {dimensions})")
        for session in (items, other):
            session.insert(ORDINARY[50:100])
            session.verify()
