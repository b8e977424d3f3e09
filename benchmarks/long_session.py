"""Time for each turn of a 1,000-turn session on a 32,000-token window, on a real `retinue up` and a scripted model.

Run it from a checkout: python -m benchmarks.long_session
"""

import os
import tempfile
import time
from collections import Counter
from pathlib import Path

import django
import psutil

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from tests.fixtures.compaction import TASK, Shepherd, printing  # noqa: E402
from tests.fixtures.server import Installation  # noqa: E402
from tests.fixtures.sessions import eventually, model_environment  # noqa: E402
from tests.servers.model import ScriptedModel  # noqa: E402

TURNS = 1000
STRETCH = 200
WINDOW = 32_000


def measure(installation, model):
    server, samples = psutil.Process(installation.process.popen.pid), {}

    def step(number):
        if number % STRETCH == 0:
            samples[number] = (time.perf_counter(), sum(server.cpu_times()[:2]), server.memory_info().rss)
        model.requests.clear()
        return printing(number, 8000 if number % 10 == 0 else 300)

    shepherd = Shepherd(model, rounds=TURNS + 1, window=WINDOW, step=step)
    api = installation.team_api()
    session_id = api.start(TASK)
    eventually(lambda: TURNS in samples, seconds=900)
    assert (api.wait(session_id)["result"], shepherd.overflows, model.violations) == ("Counted.", 0, [])

    print(f"{'Turns':<14}{'Time per turn':>16}{'Server CPU per turn':>22}{'Server memory':>16}")
    for end in range(STRETCH, TURNS + 1, STRETCH):
        wall, cpu = ((samples[end][kind] - samples[end - STRETCH][kind]) / STRETCH * 1000 for kind in (0, 1))
        print(f"{f'{end - STRETCH + 1} to {end}':<14}{wall:>13.1f} ms{cpu:>19.1f} ms{samples[end][2] / 1e6:>13.0f} MB")
    records = (event["data"] for event in api.events(session_id, "record"))
    print("Compactions:", dict(Counter(each["data"]["step"] for each in records if each["kind"] == "compaction.done")))


def main():
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        limits = {"RETINUE_MODEL_CONTEXT": str(WINDOW), "RETINUE_MAX_TURNS": str(2 * TURNS)}
        installation = Installation(Path(scratch), model_environment(model) | limits)
        server = installation.up()
        try:
            measure(installation, model)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
