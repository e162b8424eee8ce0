"""The crash and replication tests prove nothing unless these tools do what they say."""

import psycopg
import pytest


def test_kill_forces_recovery(make_server):
    server = make_server()
    server.psql("CREATE TABLE t AS SELECT 7 AS n")
    with server.connect() as conn:
        server.kill()
        with pytest.raises(psycopg.OperationalError):
            conn.execute("SELECT 1")
    server.start()
    assert "automatic recovery in progress" in server.log()
    assert server.psql("TABLE t") == "7"


def test_standby_follows_and_takes_over(make_server):
    primary = make_server()
    standby = make_server(standby_of=primary)
    primary.psql("CREATE TABLE t AS SELECT 7 AS n")
    standby.catch_up(primary)
    assert standby.psql("SELECT n, pg_is_in_recovery() FROM t") == "7|t"
    standby.promote()
    assert standby.psql("UPDATE t SET n = 8 RETURNING n") == "8"


def test_loopback_port_needs_the_password(make_server):
    server = make_server({"work_mem": "7MB"}, tcp=True)
    with psycopg.connect(server.url()) as conn:
        assert conn.execute("SHOW work_mem").fetchone() == ("7MB",)
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(server.url(), password="wrong")
