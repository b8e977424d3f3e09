"""PostgreSQL with a pool that hands out no connection which the server has closed, as it does when it restarts.

Django's own check costs a round trip for each use, and waits ever longer between one dead connection and the next.
"""

import select
from typing import Any

from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        while self.pool and _has_heard_from_server(connection):
            connection.close()
            self.pool.putconn(connection)
            connection = super().get_new_connection(conn_params)
        return connection


def _has_heard_from_server(connection: Any) -> bool:
    """All that a server says to an idle connection is that it is closing it."""
    watch = select.poll()
    watch.register(connection, select.POLLIN)
    return bool(watch.poll(0))
