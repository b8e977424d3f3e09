"""SQLite for a process with hundreds of threads, which take turns at a few connections and queue for the write lock."""

import atexit
import sqlite3
import threading
from collections import defaultdict
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from retinue.core.turns import Turns

# Python runs one thread at a time, and changes threads at every call into SQLite. With dozens at work each would be
# slower, the holder of the write lock included.
_turns = Turns(2, seconds=0.05)
# By file. The latest is taken first, since it has the pages and statements that will be needed.
_idle: defaultdict[str, list[sqlite3.Connection]] = defaultdict(list)
# SQLite's own way to wait for the write lock is to sleep and retry, for up to 100 ms at a time.
_write_lock = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    _is_writing = False

    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        _turns.take(self)
        self._home = _idle[str(conn_params["database"])]
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()
        with suppress(IndexError):
            return self._home.pop()
        opened: sqlite3.Connection = super().get_new_connection(conn_params)
        return opened

    def create_cursor(self, name: str | None = None) -> Any:
        cursor = super().create_cursor(name)
        self._cursors.add(cursor)
        return cursor

    def _start_transaction_under_autocommit(self) -> None:
        if not _write_lock.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        self._is_writing = True
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._end_writing()
            raise

    def _commit(self) -> None:
        # A commit that fails is followed by a rollback.
        super()._commit()  # type: ignore[misc]
        self._end_writing()

    def _rollback(self) -> None:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._end_writing()

    def _close(self) -> None:
        try:
            if self.in_atomic_block or self.errors_occurred or self.connection.in_transaction:
                super()._close()  # type: ignore[misc]
            else:
                # A result that is half read would keep the next thread in the past.
                for cursor in self._cursors:
                    cursor.close()
                self._home.append(self.connection)
        finally:
            self._end_writing()
            _turns.pass_on(self)

    def _end_writing(self) -> None:
        if self._is_writing:
            self._is_writing = False
            _write_lock.release()


@atexit.register
def _close_idle() -> None:
    """The last connection to close folds the write-ahead log into the database's file."""
    for connections in _idle.values():
        while connections:
            connections.pop().close()
