"""Stops an insert or a VACUUM after each of its WAL records: by an error, a crash, or a rival.

The long form stops after every record. The short form does so for inserts into one shape, and
takes a seeded sample of the rest.
"""

from dataclasses import dataclass
from itertools import count

import pytest

from stress import pages
from stress.items import EXACT_SHAPES, NULL, ORDINARY, POPULAR, SHAPES, ZERO
from stress.stops import Gate, fails_after

pytestmark = pytest.mark.usefixtures("stop_points")

VALUES = [*ORDINARY[:16], *[POPULAR[0]] * 4, NULL, ZERO]
TENANTS = [1] * 13 + [2, 2, 3] + [1] * 4 + [4, 4]
VACUUM = "VACUUM {table}"

# Of the sessions that one crash stops.
BATCH = 60


@dataclass
class Scenario:
    name: str
    doomed: str  # the rows that are dead when the statement starts
    inserts: bool

    def __str__(self):
        return self.name

    def prepare(self, items):
        """Fills the table in the same way each time, and returns the statement to stop."""
        items.run("TRUNCATE {table} RESTART IDENTITY")
        items.run(items.insertion(VALUES, TENANTS))
        items.run(f"DELETE FROM {{table}} WHERE {self.doomed}")
        if not self.inserts:
            return VACUUM
        # Twins, rows with no node, a new key, and values enough that one has a tower.
        values = [ORDINARY[0], POPULAR[0], NULL, ZERO, *ORDINARY[100:105], ORDINARY[1]]
        return items.insertion(values, [1, 1, 1, 5, 1, 1, 1, 2, 6, 1])

    def records(self, items):
        """How many the statement writes."""
        low, high = 0, 1024
        while high - low > 1:
            middle = (low + high) // 2
            stopped = fails_after(items, middle, self.prepare(items))
            low, high = (middle, high) if stopped else (low, middle)
        assert 15 < low < 1023
        return low


SCENARIOS = [
    Scenario("insert", "id % 4 <> 0", inserts=True),
    Scenario("insert-among-the-dead", "true", inserts=True),
    Scenario("vacuum", "id % 3 <> 0", inserts=False),
    Scenario("vacuum-of-all", "true", inserts=False),
]
_records = {}


@pytest.fixture(params=SCENARIOS, ids=str)
def scenario(request):
    return request.param


@pytest.fixture
def stops(items, scenario, rng, long):
    """The numbers of the records to stop after."""
    key = (items.shape, scenario.name)
    if key not in _records:
        _records[key] = scenario.records(items)
    every = range(1, _records[key] + 1)
    if long or (items.shape, scenario) == (SHAPES[1], SCENARIOS[0]):
        return every
    return sorted(rng.sample(every, 2))


def write_more(items):
    """Rows that join dying nodes, hang under them, bring keys back, and take freed slots."""
    items.run(items.insertion(VALUES[::2] + list(ORDINARY[200:211]), TENANTS[::2] * 2))


def test_error(items, scenario, stops):
    for record in stops:
        assert fails_after(items, record, scenario.prepare(items))
        items.verify()
        write_more(items)
        items.verify_no_leak()


def test_crash(items, scenario, stops, cleanup):
    """Each session stops in a table of its own, so one kill serves many records."""
    for start in range(0, len(stops), BATCH):
        tables = {n: items.sibling(f"items_{n}").create() for n in stops[start : start + BATCH]}
        statements = {record: scenario.prepare(table) for record, table in tables.items()}
        gate = Gate(items)
        for record, table in tables.items():
            assert gate.hold(cleanup.enter_context(table.session()), record, statements[record])
        items.server.kill()
        items.disconnect()
        items.server.start()
        for table in tables.values():
            table.verify()
            write_more(table)
            table.verify_after_vacuum()


def test_rival(items, scenario, stops):
    """An insert waits while VACUUM frees the nodes it has seen, or VACUUM while rows arrive."""
    with items.session() as stopped:
        for record in stops:
            statement = scenario.prepare(items)
            gate = Gate(items)
            assert gate.hold(stopped, record, statement)
            if scenario.inserts:
                items.vacuum()
            write_more(items)
            items.compare_with_heap(ORDINARY[0], "tenant = 1" if items.shape.keyed else "true")
            gate.open()
            items.verify()
            items.verify_no_leak()


@pytest.mark.parametrize("shape", EXACT_SHAPES, ids=str)
@pytest.mark.parametrize("value", [NULL, POPULAR[0]])
@pytest.mark.parametrize("arrivals", [1, 2 * pages.CELL_ITEMS])
def test_rows_arrive_while_their_chain_is_freed(items, value, arrivals):
    with items.session() as stopped:
        for record in count(1):
            items.run("TRUNCATE {table}")
            items.insert([value] * 4 * pages.CELL_ITEMS)
            items.run("DELETE FROM {table}")
            gate = Gate(items)
            was_held = gate.hold(stopped, record, VACUUM)
            items.insert([value] * arrivals)
            gate.open()
            items.verify_no_leak()
            if not was_held:
                break
    assert record > 8


def test_vacuum_that_is_cancelled_again_and_again(items, rng):
    items.insert_random(rng, 300)
    items.run("DELETE FROM {table} WHERE id % 4 <> 0")
    for attempt in count(1):
        if not fails_after(items, rng.randint(1, 30 * attempt), VACUUM):
            break
        items.insert_random(rng, 10)
        items.verify()
    assert attempt > 2
    items.verify_no_leak()


@pytest.mark.parametrize("shape", EXACT_SHAPES[1:], ids=str)
def test_key_that_never_got_a_row_is_reclaimed(items):
    items.insert(ORDINARY[:5])
    assert fails_after(items, 1, items.insertion([ORDINARY[9]], [2]))
    assert len(items.pages().of_kind(pages.GRAPH)) == 2
    items.verify_after_vacuum()


@pytest.mark.parametrize("shape", EXACT_SHAPES[1:], ids=str)
def test_row_does_not_join_an_unfinished_node_in_its_twins_slot(items):
    twin = ORDINARY[0]
    items.insert([ORDINARY[1], twin, twin])
    while items.pages().free_cell:
        items.insert([NULL] * pages.CELL_ITEMS)
    items.run("DELETE FROM {table} WHERE n = %s", twin)
    (slot,) = (node.id for node in items.pages().ground_nodes if len(node.items) == 2)

    with items.session() as joiner:
        # It has found its twin full, and waits having made a page of cells.
        gate = Gate(items)
        assert gate.hold(joiner, 2, items.insertion([twin], [1]))
        items.vacuum()
        assert items.pages().slots[slot].kind == pages.FREE
        assert fails_after(items, 1, items.insertion([twin], [1]))
        assert items.pages().slots[slot].kind == pages.NODE
        gate.open()
    items.verify()
