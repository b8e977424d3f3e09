"""The `retinue` command, except that a session titled "stall N" stands still at its Nth step boundary.

One `kill -9` then catches a session at every boundary: before and after each write to its log.
"""

import itertools
import os
import threading
from collections import defaultdict
from pathlib import Path

from retinue.cli import serve
from retinue.cli.main import app

passed = defaultdict(itertools.count)


def boundary(session):
    if session.title == f"stall {next(passed[session.pk])}":
        Path(os.environ["STALLED_DIR"], session.pk).touch()
        threading.Event().wait()


def stalling(write):
    def wrapped(journal, *arguments):
        from retinue.core.database import release_connection

        if not (journal._events or arguments):
            return
        release_connection()
        boundary(journal.session)
        write(journal, *arguments)
        release_connection()
        boundary(journal.session)

    return wrapped


def serve_stalling(_serve=serve._serve, **options):
    from runners.sessions.journal import Journal

    Journal.commit, Journal.release = stalling(Journal.commit), stalling(Journal.release)
    _serve(**options)


if __name__ == "__main__":
    serve._serve = serve_stalling
    app()
