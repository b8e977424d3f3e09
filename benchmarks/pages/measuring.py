"""The order of a run: the new team, its growth, then the same again."""

import gc
import socket
from contextlib import contextmanager

from django.db import connection

from benchmarks.pages import commands, growing, reads, streaming, writes
from benchmarks.pages.stand_ins import stand_ins
from benchmarks.pages.visiting import Visitor
from retinue.server.web import serving
from retinue.server.worker import working
from runners.extensions.web_access.services import search_save
from runners.sessions.models import Session
from runners.sessions.services import session_send
from teams.access import actor_for_user
from teams.models import Team
from tests.fixtures.teams import create_person


def measure(only):
    """Return the timings of the new team and of the large one, by name."""
    with _database(), stand_ins() as outside, socket.create_server(("127.0.0.1", 0)) as listener, serving(listener):
        team = Team.objects.create(slug="acme", name="Acme", created_by_operator=True)
        user = create_person("owner", team=team, role="owner")
        user.is_operator = True
        user.save()
        visitor = Visitor(actor_for_user(user, team.slug), listener.getsockname()[1], outside, only)
        with working():
            visitor.changed_session = growing.changed_session(visitor.owner, outside.model)
            new = commands.time_task(visitor)
        new |= _time_requests(visitor, growing.short_session(visitor.owner))
        growing.grow(visitor.owner)
        large = _time_requests(visitor, growing.long_session(visitor.owner))
        with working():
            return new, large | commands.time_task(visitor) | streaming.time_words(visitor)


def _time_requests(visitor, session):
    visitor.session = session
    # So that the list of active sessions is not empty.
    session_send(actor=visitor.owner, session=growing.short_session(visitor.owner), text="Hello")
    gc.freeze()  # as `retinue up` does
    timings = reads.time_reads(visitor) | commands.time_commands(visitor) | writes.time_writes(visitor)
    # What the writes left would keep the next worker busy, and cost the search page a query.
    Session.objects.of(visitor.owner.team_id).filter(status="queued").delete()
    search_save(actor=visitor.owner, engine="")
    return timings


@contextmanager
def _database():
    name = connection.settings_dict["NAME"]
    connection.creation.create_test_db(verbosity=0, serialize=False)
    try:
        yield
    finally:
        connection.creation.destroy_test_db(name, verbosity=0)
