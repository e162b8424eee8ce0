"""Reads and edits an index's file, following src/storage/format.h and src/graph/node.h."""

import struct

PAGE = 8192
SLOTS_OFFSET = 24
POSITION_BITS = 5
CELL_SIZE = 248
PAGE_NODES, PAGE_CELLS = 2, 3
FREE, NODE, GRAPH, DIRECTORY, TIDS, MEMBERS = range(6)
DEAD, SHARABLE = 1, 2
PINNED = 1


class Field:
    def __init__(self, offset, code):
        self.offset, self.format = offset, "=" + code

    def __get__(self, record, _):
        return struct.unpack_from(self.format, record.data, record.start + self.offset)[0]

    def __set__(self, record, value):
        struct.pack_into(self.format, record.data, record.start + self.offset, value)


class Record:
    def __init__(self, data, start, slot=None):
        self.data, self.start, self.id = data, start, slot


class PageHeader(Record):
    lower = Field(12, "H")
    kind = Field(PAGE - 4, "H")
    page_id = Field(PAGE - 2, "H")


class Meta(Record):
    magic = Field(0, "I")
    version = Field(4, "I")
    edge_size = Field(30, "H")
    edges_offset = Field(32, "H")
    slot_size = Field(34, "H")
    free_cell = Field(40, "I")
    repair_wanted = Field(46, "B")


class Node(Record):
    kind = Field(0, "B")
    level = Field(1, "B")
    flags = Field(2, "B")
    degree = Field(3, "B")
    parent = down = Field(4, "I")
    graph = Field(8, "Q")
    up = Field(24, "I")
    error = Field(32, "f")
    more_head = Field(40, "I")
    more_open = Field(44, "I")
    row = Field(48, "6s")
    second_row = Field(54, "6s")
    code = Field(64, "B")


class Edge(Record):
    target = Field(0, "I")
    flags = Field(9, "B")


class Cell(Record):
    """The fields of every kind of cell."""

    kind = Field(0, "B")
    next = entry = Field(4, "I")
    owner = Field(8, "I")
    item = Field(12, "6s")
    last_item = Field(240, "6s")
    entry_level = Field(1, "B")
    key = Field(8, "Q")
    root = Field(16, "I")
    zeros = Field(28, "Q")
    nulls = Field(44, "Q")


def row_pointer(block, offset):
    return struct.pack("=3H", block >> 16, block & 0xFFFF, offset)


class IndexFile:
    def __init__(self, content):
        self.data = bytearray(content)
        self.meta = Meta(self.data, SLOTS_OFFSET)
        self.pages = [PageHeader(self.data, start) for start in range(0, len(content), PAGE)]
        self.nodes = self._slots(PAGE_NODES, Node, self.meta.slot_size)
        self.cells = self._slots(PAGE_CELLS, Cell, CELL_SIZE)

    def _slots(self, kind, record, size):
        slots = (
            record(self.data, page.start + start, block << POSITION_BITS | position)
            for block, page in enumerate(self.pages)
            if page.kind == kind
            for position, start in enumerate(range(SLOTS_OFFSET, page.lower, size))
        )
        return {slot.id: slot for slot in slots}

    def edges(self, node, flags=None):
        first = node.start + self.meta.edges_offset
        edges = (Edge(self.data, first + i * self.meta.edge_size) for i in range(node.degree))
        return [edge for edge in edges if flags in (None, edge.flags)]

    def node(self, test):
        return next(node for node in self.nodes.values() if node.kind == NODE and test(node))

    def cell(self, kind, test=lambda _: True):
        return next(cell for cell in self.cells.values() if cell.kind == kind and test(cell))
