"""Values as PostgreSQL's protocol carries them."""

import struct
from collections.abc import Iterable, Sequence

import numpy as np

COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
COPY_TRAILER = b"\xff\xff"


def integers(values: Iterable[int]) -> list[bytes]:
    return [struct.pack(">i", value) for value in values]


def vectors(rows: np.ndarray, sql_type: str) -> list[bytes]:
    if sql_type == "sparsevec":
        return [_sparse(row) for row in rows]
    if sql_type == "bit":
        header, bodies = struct.pack(">i", rows.shape[1]), np.packbits(rows != 0, axis=1)
    else:
        header = struct.pack(">hh", rows.shape[1], 0)
        bodies = rows.astype(">f2" if sql_type == "halfvec" else ">f4")
    return [header + body.tobytes() for body in bodies]


def _sparse(row: np.ndarray) -> bytes:
    used = np.flatnonzero(row)
    header = struct.pack(">iii", len(row), len(used), 0)
    return header + used.astype(">i4").tobytes() + bytes(row[used].astype(">f4").tobytes())


def vector_texts(rows: np.ndarray) -> list[bytes]:
    """Spells each float as a double, as clients that hold Python or JSON numbers do."""
    return [str(row).replace(" ", "").encode() for row in rows.tolist()]


def copy_rows(rows: Iterable[Sequence[bytes]]) -> bytes:
    """The rows of a binary COPY, without its header and trailer."""
    parts: list[bytes] = []
    for row in rows:
        parts.append(struct.pack(">h", len(row)))
        for value in row:
            parts += (struct.pack(">i", len(value)), value)
    return b"".join(parts)
