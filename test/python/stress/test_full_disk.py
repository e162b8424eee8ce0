"""An index that cannot grow refuses rows, stays sound, and goes on when there is room."""

import subprocess
from contextlib import contextmanager

import psycopg
import pytest

from stress.items import ORDINARY, SHAPES
from tools import process
from tools.host import run

ROOM = 256 * 1024


@contextmanager
def small_file_system(items):
    """Yields a function that makes room."""
    directory = items.server.directory / "small"
    directory.mkdir(exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", f"size={ROOM}", "tmpfs", directory]
    if subprocess.run(mount, capture_output=True, check=False).returncode != 0:
        pytest.skip("this user cannot mount a file system")
    try:
        process.give_to_server(directory)
        items.run(f"CREATE TABLESPACE small LOCATION '{directory}'")
        items.run("ALTER INDEX {index} SET TABLESPACE small")
        yield lambda: subprocess.run(["mount", "-o", "remount,size=64m", directory], check=True)
        items.run("DROP TABLE {table}")
        items.run("DROP TABLESPACE small")
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)


@contextmanager
def file_size_limit(items):
    """Limits one backend, which must then leave the writing of WAL and old pages to others."""
    items.run("ALTER TABLE {table} SET UNLOGGED")
    items.run("CHECKPOINT")
    items.run("SET synchronous_commit = off")

    def set_limit(size):
        pid = items.conn.info.backend_pid
        run("prlimit", f"--pid={pid}", f"--fsize={size}:", **process.server_account())

    set_limit(ROOM)
    yield lambda: set_limit("unlimited")


@pytest.mark.parametrize("limit", [small_file_system, file_size_limit])
@pytest.mark.parametrize("shape", SHAPES[4:], ids=str)
def test_full_disk(items, limit):
    with limit(items) as make_room:
        refused = []
        for start in range(0, 1000, 20):
            try:
                items.insert(ORDINARY[start : start + 20], tenant=start % 7)
            except psycopg.Error as error:
                refused.append(error.diag.message_primary)
        assert 5 < len(refused) < 45
        assert all(message.startswith("could not extend file") for message in refused)
        if limit is small_file_system:
            with pytest.raises(psycopg.errors.DiskFull):
                items.run("REINDEX INDEX {index}")
        items.verify()
        make_room()
        items.insert(ORDINARY[1000:1200])
        items.verify_no_leak()
