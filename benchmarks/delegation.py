"""Times delegation through a real `retinue up`, as the model sees it: python -m benchmarks.delegation"""

import os
import tempfile
import threading
import time
from pathlib import Path
from statistics import median, quantiles

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from tests.fixtures.server import Installation  # noqa: E402
from tests.fixtures.sessions import model_environment  # noqa: E402
from tests.servers.model import ScriptedModel, call, say  # noqa: E402

ROUNDS = 30
# Long enough for the parent to have given up its slot, so that the way back includes waking it.
CHILD_THINKS_SECONDS = 0.25
FULL_CATALOG = 50


def delegate_once(api, model, name, subagent):
    """Milliseconds from the `agent` call to the child's request, and from its answer to the parent's request."""
    marks, finished = [], threading.Event()

    def start(request):
        marks.append(time.monotonic())
        return call("agent", subagent=subagent, prompt=f"Child of {name}")

    def work(request):
        marks.append(time.monotonic())
        time.sleep(CHILD_THINKS_SECONDS)
        marks.append(time.monotonic())
        return say("The report.")

    def resume(request):
        marks.append(time.monotonic())
        finished.set()
        return say("Done.")

    model.script(f"Parent {name}", start, call("agent_control", action="wait"), resume)
    model.script(f"Child of {name}", work)
    root = api.start(f"Parent {name}")
    # Polling the API meanwhile would be part of the load.
    if not finished.wait(30) or api.wait(root)["status"] != "completed":
        raise RuntimeError(f"The session did not complete: {api.session(root)}")
    if "The report." not in model.requests_for(f"Parent {name}")[-1].messages[-1].text:
        raise RuntimeError("The report did not reach the parent.")
    called, began, answered, resumed = marks
    return 1000 * (began - called), 1000 * (resumed - answered)


def measure(api, model, label, subagent):
    # The first round is not counted: it imports the model's SDK, or copies the changed catalog.
    _, *rounds = (delegate_once(api, model, f"{label} {n}.", subagent) for n in range(ROUNDS + 1))
    for way, times in zip(("to the child", "back"), zip(*rounds, strict=True), strict=True):
        print(f"{label}, {way}: median {median(times):.1f} ms, 90th percentile {quantiles(times, n=10)[-1]:.1f} ms")


def main():
    print(f"{ROUNDS} rounds on {os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f} beforehand.")
    with tempfile.TemporaryDirectory(prefix="retinue-benchmark-") as folder, ScriptedModel() as model:
        installation = Installation(Path(folder), model_environment(model))
        try:
            installation.up()
            api = installation.team_api()
            measure(api, model, "Built-ins only", "general")
            for n in range(FULL_CATALOG):
                longest = {"name": f"custom-{n}", "description": "d" * 8_000, "instructions": "i" * 100_000}
                api.post("/subagents", json=longest).raise_for_status()
            measure(api, model, "Fifty of the largest", "custom-0")
        finally:
            for process in installation.processes:
                process.stop()


if __name__ == "__main__":
    main()
