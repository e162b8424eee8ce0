"""Stops a statement after a chosen WAL record, with the stop points of a test build."""

import time

import psycopg
from psycopg.pq import ExecStatus


def stop_after(session, records, action):
    session.run(f"SET hnsw.stop_action = {action}; SET hnsw.stop_after_records = {records}")


def fails_after(items, records, statement):
    """Runs the statement, and returns whether it wrote enough records to be stopped."""
    stop_after(items, records, "error")
    try:
        items.run(statement)
    except psycopg.errors.QueryCanceled:
        return True
    finally:
        stop_after(items, 0, "error")
    return False


class Gate:
    """Holds statements of other sessions at their stop points, until it is opened."""

    def __init__(self, items):
        self._items = items
        self._held = []
        items.run("SELECT pg_advisory_lock(1)")

    def hold(self, session, records, statement):
        """Starts the statement, and returns False if it ended before that many records."""
        stop_after(session, records, "wait")
        connection = session.conn.pgconn
        waiting = "SELECT cardinality(pg_blocking_pids(%s)) > 0"
        connection.send_query(session.sql(statement).encode())
        self._held.append(connection)
        while not self._items.value(waiting, connection.backend_pid):
            connection.consume_input()
            if not connection.is_busy():
                return False
            time.sleep(0.001)
        return True

    def open(self):
        """Lets the statements finish, which they must do without an error."""
        self._items.run("SELECT pg_advisory_unlock(1)")
        for connection in self._held:
            while (result := connection.get_result()) is not None:
                assert result.status != ExecStatus.FATAL_ERROR, result.error_message
