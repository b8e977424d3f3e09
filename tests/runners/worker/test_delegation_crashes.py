"""A child's outcome reaches its parent exactly once, wherever the worker dies."""

import sys
from contextlib import suppress
from pathlib import Path

from runners.sessions import children as child_sessions
from runners.sessions import reports, scheduling
from runners.sessions.journal import Journal
from runners.worker.run import Run
from tests.fixtures.server import RETINUE
from tests.fixtures.sessions import eventually
from tests.fixtures.subagents import WAIT, children, delegate, notices
from tests.servers.model import calls, say

STALLING = [sys.executable, str(Path(__file__).with_name("stalling.py"))]


class Killed(BaseException):
    pass


def assert_each_reported_once(api, root, request, count):
    assert api.wait(root)["result"] == "All in."
    assert [sum(child["id"] in each for each in notices(request())) for child in children(api, root)] == [1] * count


def test_with_one_slot_eight_children_finish_though_every_write_is_a_crash_once(
    start_worker, api, model, settings, monkeypatch
):
    settings.RETINUE_CONCURRENCY = 1
    died_at = set()

    def die_around(owner, name, place):
        act = getattr(owner, name)

        def die_once(*point):
            if point not in died_at:
                died_at.add(point)
                raise Killed

        def wrapped(first, *arguments, **options):
            point = name, place(first, options)
            die_once("before", *point)
            result = act(first, *arguments, **options)
            die_once("after", *point)
            return result

        monkeypatch.setattr(owner, name, wrapped)

    def carry_out(run, _carry_out=Run.carry_out, **options):
        with suppress(Killed):
            return _carry_out(run, **options)
        return scheduling.requeue_orphans(run.session.runner_id)  # as a restart does

    for write in ("commit", "release"):
        die_around(Journal, write, lambda journal, _: (journal.session.pk, len(journal.history.messages)))
    die_around(reports, "report_to_parent", lambda child, _: child.pk)
    die_around(child_sessions, "child_start", lambda _, options: options["key"])
    monkeypatch.setattr(Run, "carry_out", carry_out)
    model.script("Root", calls(*(delegate(f"Part {n}") for n in range(8))), WAIT, say("All in."))

    with start_worker():
        assert_each_reported_once(api, api.start("Root"), lambda: model.requests_for("Root")[-1], 8)

    assert sum(point[:2] == ("after", "report_to_parent") for point in died_at) == 8


def test_after_a_real_kill_at_each_step_of_a_child_or_its_parent_one_slot_finishes_them(installation, model, tmp_path):
    stalled = tmp_path / "stalled"
    stalled.mkdir()
    installation.command = STALLING
    doomed = installation.up(STALLED_DIR=str(stalled))
    installation.command = [RETINUE]
    api = installation.team_api()
    # A session stalls at the boundary that its title, the prompt's first line, names. These lie between the
    # child's answer and its parent's next request.
    trees = {f"stall {n}\nparent {n}.": "Child" for n in range(8, 14)}
    trees |= {f"parent of {n}.": f"stall {n}" for n in range(2, 6)}
    for prompt, task in trees.items():
        model.script(prompt, delegate(task), WAIT, say("All in."))
    roots = {api.start(prompt): prompt for prompt in trees}

    def stands_still(root):
        tree = [root, *(child["id"] for child in children(api, root))]
        return any((stalled / pk).exists() for pk in tree) or api.session(root)["status"] == "completed"

    for root in roots:
        eventually(lambda root=root: stands_still(root))
    doomed.kill()
    installation.up(RETINUE_CONCURRENCY="1")

    for root, prompt in roots.items():
        assert_each_reported_once(api, root, lambda prompt=prompt: model.requests_for(prompt)[-1], 1)
