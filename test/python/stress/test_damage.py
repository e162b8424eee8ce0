"""Damaged pages and foreign files give an error that says so: never a crash or an endless loop."""

import random
import struct
from collections import Counter

import psycopg
import pytest

from stress import pages
from stress.items import EXACT, EXACT_SHAPES, NULL, ORDINARY, POPULAR, Items
from stress.pages import PAGE_SIZE

INDEX_CORRUPTED = "XX002"
CLEAR_ERRORS = {
    INDEX_CORRUPTED,
    "55000",  # an unknown format
    "22000",  # the metapage gives other dimensions
    "XX001",  # PostgreSQL's own, for an invalid page header
}


def _overwrite(image, offset, data):
    image[offset : offset + len(data)] = data


def _random_page(image, rng):
    return rng.randrange(len(image) // PAGE_SIZE) * PAGE_SIZE


def scatter_bytes(image, found, rng):
    for slot in rng.choices(list(found.slots.values()), k=rng.choice([3, 30, 300])):
        image[slot.offset + rng.randrange(len(slot.data))] = rng.randrange(256)


def flip_header_bits(image, found, rng):
    for slot in rng.choices(list(found.slots.values()), k=rng.choice([1, 5, 40])):
        image[slot.offset + rng.randrange(pages.NODE_HEADER_SIZE)] ^= 1 << rng.randrange(8)


def flip_metapage_bit(image, found, rng):
    image[pages.SLOTS_OFFSET + rng.randrange(48)] ^= 1 << rng.randrange(8)


def flip_page_header_bit(image, found, rng):
    field = rng.choice([*range(12, 20), *range(PAGE_SIZE - 4, PAGE_SIZE)])
    image[_random_page(image, rng) + field] ^= 1 << rng.randrange(8)


def replace_page(image, found, rng):
    other = _random_page(image, rng)
    page = rng.choice([bytes(PAGE_SIZE), rng.randbytes(PAGE_SIZE), image[other:][:PAGE_SIZE]])
    _overwrite(image, _random_page(image, rng), page)


def cut_short(image, found, rng):
    del image[_random_page(image, rng) :]


def spoil_numbers(image, found, rng):
    for node in rng.choices(found.of_kind(pages.NODE), k=rng.choice([2, 60])):
        number = rng.choice([float("nan"), float("inf"), -1, 0, 3e38, 1e-44])
        place = rng.choice([28, 32, 36, rng.randrange(64, found.edges_offset, 4)])
        _overwrite(image, node.offset + place, struct.pack("f", number))


def _link_offsets(found, slot):
    if slot.kind == pages.NODE:
        return [4, 24, 40, 44, *found.edge_offsets(slot)]
    if slot.kind == pages.GRAPH:
        return [4, *range(16, 52, 4)]
    if slot.kind == pages.DIRECTORY:
        return range(4, pages.CELL_SIZE, 4)
    return [4, 8]


def cross_links(image, found, rng):
    """Links to slots that exist pass the simplest checks, and make loops."""
    slots = rng.choice([found.of_kind(pages.NODE), found.of_kind(pages.FREE, *range(2, 6))])
    for slot in rng.choices(slots, k=rng.choice([1, 10, 300])):
        offsets = _link_offsets(found, slot)
        target = rng.choice([slot.id, rng.choice(slots).id, slot.link(rng.choice(offsets))])
        _overwrite(image, slot.offset + rng.choice(offsets), struct.pack("I", target))


def flip_pins(image, found, rng):
    for node in found.of_kind(pages.NODE):
        for edge in found.edge_offsets(node):
            image[node.offset + edge + 9] ^= rng.random() < 0.4


DAMAGE = [
    scatter_bytes,
    flip_header_bits,
    flip_metapage_bit,
    flip_page_header_bit,
    replace_page,
    cut_short,
    spoil_numbers,
    cross_links,
    cross_links,
    flip_pins,
]


def damage(server, changes):
    """Lets each function edit the file of its table's index, while the server is down."""
    plans = [(items.file, items.pages(), change) for items, change in changes.items()]
    server.stop()
    for file, found, change in plans:
        image = bytearray(file.read_bytes())
        change(image, found)
        file.write_bytes(image)
    server.start()
    for items in changes:
        items.disconnect()


def use(items, rng):
    """Searches, inserts, vacuums and checks, and returns the errors."""
    tenant = "tenant = 1" if items.shape.keyed else "true"
    statements = [
        items.query(ORDINARY[0], tenant) + " LIMIT 10",
        items.query(ORDINARY[1], tenant),
        "SET hnsw.iterative_scan = relaxed_order;" + items.query(ORDINARY[2]),
        *(items.random_insertion(rng, 8) for _ in range(4)),
        "VACUUM {table}",
        items.random_insertion(rng, 20),
        "SELECT hnsw_check('{index}')",
    ]
    errors = []
    heap_file = items.value("SELECT pg_relation_filepath(%s)", items.name)
    # An endless loop ends as a cancel, which is not among the clear errors.
    items.run("SET statement_timeout = '20s'; SET enable_seqscan = off; SET enable_sort = off")
    for statement in statements:
        try:
            items.run(statement)
        except psycopg.Error as error:
            # A damaged TID can lead beyond the table's file, which is for the table to report.
            assert error.sqlstate in CLEAR_ERRORS or heap_file in str(error), items.name
            errors.append(error)
    items.run("RESET ALL")
    return errors


def rebuild(items):
    items.run("REINDEX INDEX {index}")
    items.verify()


def test_random_damage(server, items, rng, long):
    changes = {}
    for number, kind in enumerate(DAMAGE * (10 if long else 1)):
        table = items.sibling(f"{kind.__name__}_{number}").create()
        table.insert_random(rng, 100)
        table.insert([NULL, POPULAR[0]] * 50)
        table.run("DELETE FROM {table} WHERE mod(id, 3) = 0")
        changes[table] = lambda *file, kind=kind: kind(*file, rng)
    damage(server, changes)
    states = Counter(error.sqlstate for table in changes for error in use(table, rng))
    assert states[INDEX_CORRUPTED] > 0
    rebuild(next(iter(changes)))


@pytest.mark.parametrize("shape", [EXACT], ids=str)
def test_link_beyond_the_end_of_the_file(server, items):
    def stray(image, found):
        _overwrite(image, found.slots[pages.TOP_SLOT].offset + 16, struct.pack("I", 2**31))

    items.insert(ORDINARY[:50])
    damage(server, {items: stray})
    with pytest.raises(psycopg.errors.IndexCorrupted, match="beyond the end"):
        items.insert(ORDINARY[50:51])


def _close_lists(image, found):
    for cell in found.of_kind(pages.TIDS):
        _overwrite(image, cell.offset + 4, struct.pack("I", cell.id))


def _pin_parents_to_themselves(image, found):
    for node in found.ground_nodes:
        for edge in found.edge_offsets(node):
            _overwrite(image, node.offset + edge, struct.pack("I", node.id))
            image[node.offset + edge + 9] = 1


@pytest.mark.parametrize("shape", EXACT_SHAPES[1:], ids=str)
def test_loops_are_reported(server, items):
    changes = {
        items: _close_lists,
        items.sibling("other").create(): _pin_parents_to_themselves,
    }
    for table in changes:
        table.insert([*ORDINARY[:50], *[NULL] * 100])
    damage(server, changes)
    for table in changes:
        assert any("form a loop" in str(error) for error in use(table, random.Random(0)))


@pytest.mark.parametrize("shape", [EXACT], ids=str)
def test_insert_gets_past_repeated_pins_on_a_missing_child(server, items):
    def repeat_pins(image, found):
        missing = next(node.id for node in found.of_kind(pages.NODE) if node.level > 0)
        for node in found.ground_nodes:
            for edge in found.edge_offsets(node):
                _overwrite(image, node.offset + edge, struct.pack("I", missing))
                image[node.offset + edge + 9] = 1

    items.insert(ORDINARY[:50])
    damage(server, {items: repeat_pins})
    items.run("SET statement_timeout = '10s'")
    items.insert(ORDINARY[50:60])
    rebuild(items)


def assert_refused(items, message):
    errors = use(items, random.Random(0))
    assert len(errors) == 10
    for error in errors:
        assert message in error.diag.message_primary
        assert "REINDEX" in error.diag.message_hint
    rebuild(items)


@pytest.mark.parametrize("shape", [EXACT], ids=str)
def test_unknown_format_version(server, items, rng):
    items.insert_random(rng, 50)
    damage(server, {items: lambda image, _: _overwrite(image, pages.VERSION_OFFSET, b"\x63")})
    assert_refused(items, "has unknown format version 99")


@pytest.mark.parametrize("method", ["hnsw", "ivfflat"])
def test_pgvector_index_file(server, dbname, pgvector_server, pgvector_conn, rng, method):
    pgvector_conn.execute(f"""
        CREATE TABLE items AS SELECT array_fill(i, '{{8}}')::vector(8) AS v
        FROM generate_series(1, 200) AS i;
        CREATE INDEX items_v ON items USING {method} (v vector_l2_ops)""")
    pgvector_conn.execute("CHECKPOINT")
    (path,) = pgvector_conn.execute("SELECT pg_relation_filepath('items_v')").fetchone()
    theirs = (pgvector_server.data / path).read_bytes()
    with Items(server, dbname, EXACT) as items:
        items.create().insert_random(rng, 50)
        damage(server, {items: lambda image, _: image.__setitem__(slice(None), theirs)})
        assert_refused(items, "is in pgvector's format")
