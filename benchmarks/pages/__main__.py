"""Every page, API read and listing command on a new team and on a large one, and a word's way to 100 viewers.

Run it from a checkout: python -m benchmarks.pages [--all]
On PostgreSQL and Redis: python scripts/with_servers.py python -m benchmarks.pages
The product's web server and worker run in this process, so that their queries can be counted.
"""

import gc
import os
import socket
import sys

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.conf import settings  # noqa: E402
from django.db import connection  # noqa: E402
from django.utils import timezone  # noqa: E402

from benchmarks.pages import growing, streaming  # noqa: E402
from benchmarks.pages.visiting import Visitor  # noqa: E402
from retinue.server.web import serving  # noqa: E402
from retinue.server.worker import working  # noqa: E402
from runners.sessions.models import Session  # noqa: E402
from runners.worker.models import Runner  # noqa: E402
from teams.access import actor_for_user  # noqa: E402
from teams.models import Team, User  # noqa: E402
from tests.fixtures.sessions import model_environment  # noqa: E402
from tests.fixtures.teams import create_person  # noqa: E402
from tests.isolation import things  # noqa: E402
from tests.servers.model import ScriptedModel  # noqa: E402

SLOWEST = 12
TARGET_MS = 100


def measure(model, port):
    team = Team.objects.create(slug="acme", name="Acme", created_by_operator=True)
    user = create_person("owner", team=team, role="owner")
    User.objects.update(is_operator=True)
    visitor = Visitor(actor_for_user(user, team.slug), port)
    gc.freeze()  # as `retinue up` does
    sessions = Session.objects.of(team.pk)
    new = visitor.time_everything(sessions.get(pk=things.session_id(visitor.owner)))
    growing.grow(visitor.owner, Runner.objects.create(id="earlier", seen_at=timezone.now()).pk)
    large = visitor.time_everything(growing.long_session(visitor.owner))
    sessions.filter(status="queued").delete()
    with working():
        return new, large, streaming.time_words(visitor, model)


def report(new, large, word):
    def cells(timing):
        return f"{timing.p95:>10.0f}{timing.cpu:>8.1f}{timing.queries:>9}"

    commands = [name for name in large if name.startswith("retinue ")]
    routes = sorted(large.keys() - commands, key=lambda name: -large[name].cpu)
    grew = [name for name in routes if large[name].queries > new[name].queries]
    shown = [name for rank, name in enumerate(routes) if rank < SLOWEST or name in grew or "--all" in sys.argv]
    print(f"{connection.display_name:<34}{'New team':>27}{'Large team':>27}")
    print(f"{'Milliseconds':<34}" + f"{'p95':>10}{'CPU':>8}{'Queries':>9}" * 2)
    for name in shown + commands:
        print(f"{name:<34}{cells(new[name])}{cells(large[name])}")
    print(f"{f'A word to {streaming.VIEWERS} viewers':<61}{cells(word)}")
    quick = sum(max(new[name].p95, large[name].p95) < TARGET_MS for name in routes)
    print(f"{quick} of {len(routes)} requests have a p95 under {TARGET_MS} ms on both teams.")


def main():
    name = connection.settings_dict["NAME"]
    connection.creation.create_test_db(verbosity=0, serialize=False)
    try:
        with ScriptedModel() as model, socket.create_server(("127.0.0.1", 0)) as listener, serving(listener):
            settings.RETINUE_ENVIRONMENT = model_environment(model)
            report(*measure(model, listener.getsockname()[1]))
    finally:
        connection.creation.destroy_test_db(name, verbosity=0)


if __name__ == "__main__":
    main()
