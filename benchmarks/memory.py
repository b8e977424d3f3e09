"""Times recall among 10,000 notes of one team, on a throwaway database.

Run it from a checkout: python -m benchmarks.memory
"""

import itertools
import os
import random
import statistics
import string
import time

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

import psutil  # noqa: E402
from django.db import connection, transaction  # noqa: E402

from runners.extensions.memory import store  # noqa: E402
from runners.extensions.memory.models import Note  # noqa: E402
from runners.extensions.memory.services import note_search  # noqa: E402
from runners.extensions.memory.sessions import SessionMemory  # noqa: E402
from runners.sessions.models import Session, Snapshot  # noqa: E402
from teams.access import actor_for_command  # noqa: E402
from teams.models import Team  # noqa: E402

NOTES = 10_000
RUNS = 100

chance = random.Random(1)
WORDS = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 10))) for _ in range(20_000)]
# As in real text, a few words are in nearly every note.
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def sentence(words):
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=words))


def report(label, work, *, runs=RUNS, before=lambda: None):
    times = []
    for _ in range(runs):
        before()
        started = time.perf_counter()
        assert work()
        times.append(1000 * (time.perf_counter() - started))
    print(f"{label:42} median {statistics.median(times):6.1f} ms, worst {max(times):6.1f} ms")


def measure():
    team = Team.objects.create(slug="bench", name="Bench")
    snapshot = Snapshot.unscoped.create(team=team)
    fields = {"snapshot": snapshot, "model_choice": {}, "repository": "acme/app-1"}
    Session(id="root", root_id="root", team=team, **fields).save()
    with transaction.atomic():
        for number in range(NOTES):
            note = Note(team=team, repository=f"acme/app-{number % 5}" if number % 2 else "", session_ids=["root"])
            store.write(note, text=sentence(25), revision=store.next_revision(team.pk))

    def recall(words):
        return lambda: SessionMemory(team.pk, "root").recall(f"{WORDS[0]} {sentence(words - 1)}", limit=10)

    def remember():
        return SessionMemory(team.pk, "root").remember(sentence(25), scope="team")

    print(f"{NOTES:,} notes on {connection.vendor}")
    memory = psutil.Process().memory_info().rss
    report("First recall, which builds the index", recall(5), runs=1)
    print(f"{'The index and its library':42} {(psutil.Process().memory_info().rss - memory) / 1e6:.0f} MB")
    report("Recall by 5 words", recall(5))
    report("Recall by a task of 500 words", recall(500))
    report("Remember", remember)
    report("Recall after a new note", recall(5), before=remember)
    actor = actor_for_command(team)
    report("Search as the API does", lambda: note_search(actor=actor, query=f"{WORDS[0]} {sentence(4)}", limit=100))


if __name__ == "__main__":
    name = connection.settings_dict["NAME"]
    connection.creation.create_test_db(verbosity=0, serialize=False)
    try:
        measure()
    finally:
        connection.creation.destroy_test_db(name, verbosity=0)
