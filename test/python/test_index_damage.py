"""hnsw_check names each kind of damage, and accepts what a crash can leave.

Each case edits the file of its own copy of one index while the server is stopped.
"""

from contextlib import suppress

import psycopg
import pytest
from index_data import check, point
from index_file import (
    DEAD,
    DIRECTORY,
    FREE,
    GRAPH,
    MEMBERS,
    PAGE,
    PINNED,
    SHARABLE,
    TIDS,
    IndexFile,
    row_pointer,
)

from tools.server import Server
from tools.stage import stage

NO_ROW = bytes(6)
TABLE = "CREATE TABLE t (id int, k int, v vector(3)) WITH (autovacuum_enabled = off)"
ROWS = f"""INSERT INTO t VALUES (0, 0, '[9,9,9]');
    INSERT INTO t SELECT i, i % 2, {point("least(i, 200)")} FROM generate_series(1, 300) i;
    INSERT INTO t VALUES (301, 0, NULL), (302, 0, '[0,0,0]');"""
INDEX = "CREATE INDEX {} ON t USING hnsw (k, v vector_cosine_ops) WITH (m = 3) WHERE id > 0"
CASES = {}


def case(message):
    """Registers an edit, and what hnsw_check must say of it: None if it must pass."""

    def register(edit):
        CASES[edit.__name__] = (edit, message)

    return register


def leaf(file):
    """A ground node with one row, no child and no tower."""
    return file.node(
        lambda node: (
            node.level == 0
            and not (node.up or file.edges(node, PINNED))
            and node.second_row == NO_ROW
        )
    )


def edge_from_parent(file, node):
    return next(edge for edge in file.edges(file.nodes[node.parent]) if edge.target == node.id)


def upper(file):
    """The top of a tower that is no entry point."""
    entries = {cell.entry for cell in file.cells.values() if cell.kind == GRAPH}
    return file.node(lambda node: node.level == 1 and not node.up and node.id not in entries)


def shared(file):
    return file.node(lambda node: node.more_head)


@case("is not a metapage")
def magic(file):
    file.meta.magic = 1


@case("in pgvector's format")
def pgvector_magic(file):
    file.meta.magic = 0xA953A953


@case("unknown format version 99")
def later_version(file):
    file.meta.version = 99


@case("metapage does not match")
def slot_size(file):
    file.meta.slot_size += 8


@case("is not an hnsw page")
def foreign_page(file):
    file.pages[-1].page_id = 0


@case("whole number of slots")
def partial_slot(file):
    file.pages[-1].lower -= 8


@case("leads to no node slot|the end of the")
def truncated(file):
    del file.data[-PAGE:]


@case("is not a valid node")
def degree(file):
    leaf(file).degree = 200


@case("has unknown flags")
def node_flags(file):
    leaf(file).flags |= 0x80


@case("edge with unknown flags")
def edge_flags(file):
    file.edges(leaf(file))[0].flags = 0x80


@case("leads to no node slot")
def edge_past_the_end(file):
    file.edges(leaf(file))[0].target = 1 << 30


@case("leads to no node slot")
def edge_to_a_cell(file):
    file.edges(leaf(file))[0].target = file.cell(GRAPH).id


@case("two edges to one node")
def double_edge(file):
    first, second, *_ = file.edges(leaf(file))
    second.target = first.target


@case("no pinned edge from its parent")
def unpinned(file):
    edge_from_parent(file, leaf(file)).flags = 0


@case("not its child")
def stray_pin(file):
    file.edges(leaf(file))[0].flags = PINNED


@case("no parent but is not its graph's root")
def second_root(file):
    node = leaf(file)
    edge_from_parent(file, node).flags = 0
    node.parent = node.id


@case("cannot be reached from a root")
def loop_of_parents(file):
    child = file.node(
        lambda node: (
            node.level == 0
            and file.nodes[node.parent].parent != node.parent
            and node.parent in [edge.target for edge in file.edges(node)]
        )
    )
    parent = file.nodes[child.parent]
    edge_from_parent(file, parent).flags = 0
    parent.parent = child.id
    edge_from_parent(file, parent).flags = PINNED


@case("missing from the level below")
def tower_without_base(file):
    file.nodes[upper(file).down].up = 0


@case("upward link")
def tower_without_top(file):
    leaf(file).up = upper(file).id


@case("root is not a root")
def root(file):
    file.cell(GRAPH).root = leaf(file).id


@case("entry point is not on the level")
def entry_level(file):
    file.cell(GRAPH).entry_level += 1


@case("no VACUUM is pending")
def dead_without_vacuum(file):
    leaf(file).flags |= DEAD


@case("holds rows but is not a live ground node")
def dead_with_rows(file):
    file.meta.repair_wanted = 1
    leaf(file).flags |= DEAD


@case("live node with no row")
def node_without_rows(file):
    leaf(file).row = NO_ROW


@case(r"row \(\d+,\d+\) is not indexed")
def lost_row(file):
    shared(file).second_row = NO_ROW


@case("is indexed more than once")
def double_row(file):
    node = leaf(file)
    node.second_row = node.row


@case(r"row \(999,1\) is indexed but is not in the table")
def row_past_the_table(file):
    leaf(file).second_row = row_pointer(999, 1)


@case(r"row \(0,999\) is indexed but is not in the table")
def row_past_its_page(file):
    leaf(file).second_row = row_pointer(0, 999)


@case(r"row \(0,1\) is indexed but does not belong")
def row_outside_the_predicate(file):
    leaf(file).second_row = row_pointer(0, 1)


@case("under another key")
def rows_swapped_between_graphs(file):
    one = leaf(file)
    other = file.node(lambda node: node.level == 0 and node.graph != one.graph)
    one.row, other.row = other.row, one.row


@case("does not match its value")
def code(file):
    leaf(file).code ^= 1


@case("does not match its value")
def rounding_error(file):
    leaf(file).error = 0


@case("on the wrong list")
def null_among_the_zeros(file):
    graph = file.cell(GRAPH, lambda cell: cell.nulls)
    graph.nulls, graph.zeros = graph.zeros, graph.nulls


@case("insert did not finish")
def unfinished_node_with_a_live_row(file):
    leaf(file).flags &= ~SHARABLE


@case("not part of the list")
def cell_of_another_owner(file):
    file.cell(TIDS).owner += 1


@case("form a loop")
def circular_chain(file):
    cell = file.cell(TIDS)
    cell.next = cell.id


@case("open cell is not on it")
def open_cell(file):
    shared(file).more_open = file.cell(MEMBERS).id


@case("cell that nothing leads to")
def leaked_cell(file):
    node = shared(file)
    node.more_head = node.more_open = 0


@case("cell that two links lead to")
def shared_cell(file):
    graph = file.cell(GRAPH, lambda cell: cell.nulls)
    graph.zeros = graph.nulls
    file.cell(
        TIDS, lambda cell: cell.owner == graph.id and cell.id != graph.nulls >> 32
    ).kind = FREE
    lost = file.cell(FREE, lambda cell: cell.owner == graph.id)
    lost.next, file.meta.free_cell = file.meta.free_cell, lost.id


@case("both free and in use")
def used_cell_on_the_free_list(file):
    file.meta.free_cell = file.cell(TIDS).id


@case("its key does not lead to|belongs to no graph")
def misplaced_graph(file):
    top = file.cell(DIRECTORY)
    children = slice(top.start + 4, top.start + 248)
    file.data[children] = file.data[children][4:] + file.data[children][:4]


@case("missing from its graph's members")
def lost_member(file):
    file.cell(MEMBERS).item = NO_ROW


@case("listed as a member twice")
def double_member(file):
    cell = file.cell(MEMBERS, lambda cell: cell.last_item == NO_ROW)
    cell.last_item = cell.item


@case("member of a graph that it is not in")
def foreign_member(file):
    cell = file.cell(MEMBERS, lambda cell: cell.last_item == NO_ROW)
    cell.last_item = row_pointer(upper(file).id, 1)


@case(None)
def untouched(file):
    pass


@case(None)
def pages_of_zeroes(file):
    file.data.extend(bytes(2 * PAGE))


@case(None)
def stale_edge(file):
    file.edges(leaf(file))[0].target = upper(file).id


@case(None)
def short_tower(file):
    node = upper(file)
    file.nodes[node.down].up = 0
    node.kind = FREE


@case(None)
def no_entry_point(file):
    graph = file.cell(GRAPH)
    graph.entry_level = graph.entry = 0


@pytest.fixture(scope="module")
def damaged(pg_version, variant):
    with Server(stage(pg_version, variant)) as server:
        dbname = server.create_database()
        server.psql(";".join([TABLE, *map(INDEX.format, CASES), ROWS]), dbname)
        with server.connect(dbname) as conn:
            query = "SELECT name, pg_relation_filepath(name) FROM unnest(%s::text[]) name"
            paths = dict(conn.execute(query, (list(CASES),)).fetchall())
        server.stop()
        for name, (edit, _) in CASES.items():
            file = IndexFile((server.data / paths[name]).read_bytes())
            edit(file)
            (server.data / paths[name]).write_bytes(file.data)
        server.start({"ignore_checksum_failure": "on"})
        with server.connect(dbname) as conn:
            yield conn
        assert not server.crash_report()


@pytest.mark.parametrize("name", CASES)
def test_check(damaged, name):
    message = CASES[name][1]
    if message is None:
        check(damaged, name)
    else:
        refusals = (psycopg.errors.IndexCorrupted, psycopg.errors.ObjectNotInPrerequisiteState)
        with pytest.raises(refusals, match=message):
            check(damaged, name)


@pytest.mark.parametrize("name", CASES)
def test_readers_survive_and_reindex_repairs(damaged, name):
    with damaged.transaction(force_rollback=True):
        for function in ("hnsw_stats(%s)", "hnsw_recall(%s, 5, 5)"):
            with suppress(psycopg.DatabaseError), damaged.transaction():
                damaged.execute(f"SELECT * FROM {function}", (name,))
        damaged.execute(f"REINDEX INDEX {name}")
        check(damaged, name)
