"""Reads an index's pages as src/storage/format.h describes them, apart from the code under test."""

import struct
from collections import Counter
from dataclasses import dataclass

PAGE_SIZE = 8192
SLOTS_OFFSET = 24
POSITION_BITS = 5
CELL_SIZE = 248
CELL_ITEMS = 39
NODE_HEADER_SIZE = 64
TOP_SLOT = 1 << POSITION_BITS

VERSION_OFFSET = SLOTS_OFFSET + 4
_PAGE_NODES = 2
_NODE_DEAD = 1

FREE, NODE, GRAPH, DIRECTORY, TIDS, MEMBERS = range(6)


@dataclass
class Slot:
    id: int
    offset: int  # in the file
    data: bytes

    @property
    def kind(self):
        return self.data[0]

    @property
    def level(self):
        return self.data[1]

    @property
    def is_dead(self):
        return bool(self.data[2] & _NODE_DEAD)

    @property
    def degree(self):
        return self.data[3]

    def link(self, offset):
        return struct.unpack_from("I", self.data, offset)[0]

    @property
    def items(self):
        """The TIDs of a node or a cell, as text."""
        start, count = (48, 2) if self.kind == NODE else (12, CELL_ITEMS)
        places = struct.iter_unpack("3H", self.data[start : start + 6 * count])
        return [f"({high << 16 | low},{line})" for high, low, line in places if line]


class Pages:
    """The slots of an index, from the blocks that are not all zeroes."""

    def __init__(self, blocks):
        meta = struct.unpack_from("=3H4xI2xB", blocks[0], SLOTS_OFFSET + 30)
        self.edge_size, self.edges_offset, node_size, self.free_cell, self.repair_wanted = meta
        self.slots = {}
        for block, page in blocks.items():
            (lower,) = struct.unpack_from("H", page, 12)
            (kind,) = struct.unpack_from("H", page, PAGE_SIZE - 4)
            size = node_size if kind == _PAGE_NODES else CELL_SIZE
            for position, start in enumerate(range(SLOTS_OFFSET, lower if block else 0, size or 1)):
                slot_id = block << POSITION_BITS | position
                data = page[start : start + size]
                self.slots[slot_id] = Slot(slot_id, block * PAGE_SIZE + start, data)

    @classmethod
    def read(cls, conn, index):
        query = r"""
            SELECT block, page
            FROM generate_series(0, pg_relation_size(%(index)s::text) / 8192 - 1) AS block,
                get_raw_page(%(index)s, block) AS page
            WHERE substr(page, 13, 2) <> '\x0000'"""
        return cls(dict(conn.execute(query, {"index": index}, binary=True)))

    def of_kind(self, *kinds):
        return [slot for slot in self.slots.values() if slot.kind in kinds]

    @property
    def ground_nodes(self):
        return [node for node in self.of_kind(NODE) if node.level == 0]

    @property
    def tids(self):
        return Counter(tid for slot in self.of_kind(NODE, TIDS) for tid in slot.items)

    def edge_offsets(self, node):
        """Where each of the node's edges starts, within its slot."""
        return [self.edges_offset + i * self.edge_size for i in range(node.degree)]

    def starting_nodes(self):
        """The ground nodes of each graph's root and entry point."""
        for graph in self.of_kind(GRAPH):
            for slot_id in filter(None, (graph.link(4), graph.link(16))):
                node = self.slots[slot_id]
                while node.level > 0:
                    node = self.slots[node.link(4)]
                yield node
