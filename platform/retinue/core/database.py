from django.db import connection


def release_connection() -> None:
    """Call before blocking: a few pooled connections serve many sessions only if none is held while waiting."""
    if connection.settings_dict["CONN_MAX_AGE"] == 0 and not connection.in_atomic_block:
        connection.close()
