"""Loads two web servers and three runners, on PostgreSQL and Redis: python -m benchmarks.scale"""

import math
import shutil
import time
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles

import psutil
import typer

from benchmarks.cluster import OBSERVER, RUNNERS, Report, cluster, in_parallel
from benchmarks.overhead import processes
from tests.fixtures.sessions import eventually
from tests.servers.model import call, say

TEAM_CONCURRENCY = 64  # the default
THINK_SECONDS = 5
IDLE_SECONDS = 8
UNFINISHED = "status IN ('queued', 'running') OR waiting_for IN ('subagents', 'provider')"


def thinking(step, seconds=THINK_SECONDS):
    return lambda request: time.sleep(seconds) or step


def runner_cost(running):
    """The runners' own CPU time a second, in milliseconds, and their memory, while nothing is at work."""
    runners = [psutil.Process(each.popen.pid) for each in running.runners.values()]
    before = sum(sum(each.cpu_times()[:2]) for each in runners)
    time.sleep(IDLE_SECONDS)
    used = sum(sum(each.cpu_times()[:2]) for each in runners) - before
    return 1000 * used / IDLE_SECONDS, sum(each.memory_full_info().pss for each in runners) / 2**20


def waiting(report, running, count):
    question = call("ask_user", questions=[{"text": "Which one?"}], assumption="The first.")
    running.model.script("Ask", question)
    api = running.api("quiet")
    in_parallel(lambda _: api.wait(api.start("Ask"), "waiting"), range(10))
    few = runner_cost(running)
    # Copies of a session that really waits, since starting each would take minutes.
    running.rows(
        """INSERT INTO runners_session
        SELECT copy.* FROM (SELECT * FROM runners_session LIMIT 1) original, generate_series(11, %s) n,
        jsonb_populate_record(original::text::runners_session,
            jsonb_build_object('id', 'w' || n, 'root_id', 'w' || n, 'workspace_id', 'w' || n)) copy""",
        count,
    )
    many = runner_cost(running)
    total = running.count("waiting_for = 'answer'")
    report.figure("Sessions waiting for an answer", f"{total:,}", ok=total == count)
    report.figure("Runners' CPU a second", f"{few[0]:.0f} ms with 10, {many[0]:.0f} ms now", ok=many[0] < few[0] + 15)
    report.figure("Runners' memory", f"{few[1]:.0f} MiB with 10, {many[1]:.0f} MiB now", ok=many[1] < few[1] + 15)


def concurrent(report, running, teams, count, turns):
    asked = defaultdict(list)

    def turn(request):
        asked[request.prompt].append(time.monotonic())
        time.sleep(THINK_SECONDS)
        return call("bash", command=f"echo {request.turn} | tee -a notes") if request.turn < turns else say("Done.")

    running.model.script("Load", *[turn] * (turns + 1))
    apis = [running.api(team, web=n) for n, team in enumerate(teams)]
    began, cpu = time.monotonic(), processes.cpu_seconds()
    in_parallel(lambda n: apis[n % len(apis)].start(f"Load {n}"), range(count))
    report.figure("Submitting them", f"{time.monotonic() - began:.1f} s")
    at_once = connections = memory = 0
    while running.count(UNFINISHED):
        at_once = max(at_once, running.count("status = 'running'"))
        memory = max(memory, processes.memory_mib())
        [(open_now,)] = running.rows(
            "SELECT COUNT(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND application_name <> %s",
            OBSERVER,
        )
        connections = max(connections, open_now)
        # Reading the memory of two thousand processes is itself a load.
        time.sleep(4)
    seconds, cpu = time.monotonic() - began, processes.cpu_seconds() - cpu
    completed = running.count("status = 'completed' AND result = 'Done.'")
    [(errors,)] = running.rows("SELECT COUNT(*) FROM runners_event WHERE body LIKE '%%\"is_error\":true%%'")
    requests = sum(map(len, asked.values()))
    gaps = [1000 * (b - a - THINK_SECONDS) for times in asked.values() for a, b in pairwise(times)]
    spread = [running.count("status = 'completed' AND runner_id = %s", running.runner_id(name)) for name in RUNNERS]
    report.figure("Running at once", at_once, ok=at_once == count)
    report.figure("Completed", f"{completed} of {count} in {seconds:.0f} s", ok=completed == count)
    report.figure("Failed calls", errors, ok=not errors)
    report.figure("Model requests", f"{requests:,}", ok=requests == count * (turns + 1))
    report.figure(
        "Between a reply and the next request", f"median {median(gaps):.0f} ms, p95 {quantiles(gaps, n=20)[-1]:.0f} ms"
    )
    report.figure("CPU, with PostgreSQL, Redis and sandboxes", f"{cpu:.0f} s, {1000 * cpu / requests:.1f} ms a turn")
    report.figure("Memory, with the same", f"{memory:,.0f} MiB", ok=memory * 2**20 < 3e9)
    runners = sum(psutil.Process(each.popen.pid).memory_full_info().pss for each in running.runners.values())
    report.figure("Of that, the runners themselves", f"{runners / 2**20:,.0f} MiB")
    report.figure("Database connections", connections, ok=connections < 40)
    report.figure("Sessions on each runner", spread, ok=min(spread) >= count / len(RUNNERS) / 2)


def moving(report, running, team, count):
    """One runner is told to stop and another is lost with its disk, while every session is in the middle of a task."""
    api = running.api(team)
    child = call("agent", subagent="general", prompt="Look at the notes.")
    first_task = [
        call("bash", command="echo saved > notes"),
        child,
        call("agent_control", action="wait"),
        say("Ready."),
    ]
    second_task = [thinking(call("bash", command=f"sleep 0.5; cat notes # {n}"), 1) for n in range(4)]
    running.model.script("Move", *first_task, *second_task, say("Moved."), say("Moved."))
    running.model.script("Look", call("bash", command="cat notes"), say("Seen."))
    roots = in_parallel(lambda n: api.start(f"Move {n}"), range(count))
    running.wait_until_none(UNFINISHED, seconds=60)
    children = running.rows(
        """SELECT child.id, child.runner_id = root.runner_id FROM runners_session child
        JOIN runners_session root ON root.id = child.parent_id"""
    )
    followed = sum(same and "saved" in api.results(pk)[0]["text"] for pk, same in children)
    report.figure("Children that ran in their root's workspace", f"{followed} of {count}", ok=followed == count)

    homes = dict(running.rows("SELECT id, runner_id FROM runners_session WHERE id = ANY(%s)", roots))
    stopped, lost, _ = RUNNERS
    groups = {name: [pk for pk in roots if homes[pk] == running.runner_id(name)] for name in (stopped, lost)}
    in_parallel(lambda pk: api.message(pk, "Go on."), roots)
    time.sleep(2)
    running.runners[lost].kill()
    shutil.rmtree(running.folder / lost, ignore_errors=True)
    began = time.monotonic()
    code = running.runners[stopped].stop()
    report.figure("A runner told to stop", f"exited with {code} after {time.monotonic() - began:.1f} s", ok=not code)
    handed = running.count("id = ANY(%s) AND status = 'queued'", groups[stopped])
    report.figure(
        "Sessions that it handed over", f"{handed} of {len(groups[stopped])}", ok=handed == len(groups[stopped])
    )
    running.wait_until_none(UNFINISHED, seconds=60)
    report.figure("All finished on the last runner after", f"{time.monotonic() - began:.0f} s")
    for name, label in ((stopped, "stopped"), (lost, "lost")):
        results = [api.results(pk) for pk in groups[name] if api.session(pk)["result"] == "Moved."]
        whole = sum("saved" in each[-1]["text"] for each in results)
        cut = sum(result["is_error"] for each in results for result in each)
        outcome = f"{whole} of {len(groups[name])} finished with their files, {cut} commands cut short"
        report.figure(
            f"From the {label} runner", outcome, ok=0 < whole == len(groups[name]) and (name == lost or not cut)
        )


def fairness(report, running, count):
    busy, quiet = running.api("busy"), running.api("quiet", web=1)
    running.model.script("Flood", *(thinking(call("bash", command=f"echo {n}")) for n in range(100)))
    arrivals = []
    running.model.script("Probe", lambda request: arrivals.append(time.monotonic()) or say("Here."))

    def start_ms():
        arrivals.clear()
        began = time.monotonic()
        session_id = quiet.start("Probe")
        eventually(lambda: arrivals)
        quiet.wait(session_id)
        return 1000 * (arrivals[0] - began)

    alone = [start_ms() for _ in range(20)]
    flood = in_parallel(lambda n: busy.start(f"Flood {n}"), range(count + TEAM_CONCURRENCY))
    with suppress(AssertionError):
        eventually(lambda: running.count("status = 'running'") == TEAM_CONCURRENCY, seconds=10)
    behind = [start_ms() for _ in range(20)]
    statuses = Counter(
        status for (status,) in running.rows("SELECT status FROM runners_session WHERE id = ANY(%s)", flood)
    )
    report.figure("One team's sessions", dict(statuses), ok=statuses["queued"] == count)
    report.figure("Another team's start, alone", f"median {median(alone):.0f} ms, slowest {max(alone):.0f} ms")
    outcome = f"median {median(behind):.0f} ms, slowest {max(behind):.0f} ms"
    report.figure("The same beside that queue", outcome, ok=max(behind) - median(alone) < 1000)
    running.rows(
        "UPDATE runners_session SET status = 'cancelled', due_at = NULL, lease_generation = -1 WHERE id = ANY(%s)",
        flood,
    )


def main(
    sessions: int = typer.Option(500, min=12, help="Sessions that run at once."),
    turns: int = typer.Option(10, min=2, help="Commands in each of them."),
    waiting_sessions: int = typer.Option(10_000, "--waiting", min=10),
    queued: int = 1000,
    seconds: int = typer.Option(600, help="The whole run ends after this long, whatever happens."),
    logs: Path | None = typer.Option(None, help="Keep the servers' logs in this file."),  # noqa: B008
):
    report = Report()
    teams = [f"team-{n}" for n in range(math.ceil(sessions / TEAM_CONCURRENCY))]
    settings = {"RETINUE_CONCURRENCY": str(max(200, sessions * 2 // 5)), "RETINUE_DATABASE_POOL": "7"}
    with cluster(teams=[*teams, "busy", "quiet"], seconds=seconds, logs=logs, **settings) as running:
        waiting(report, running, waiting_sessions)
        concurrent(report, running, teams, sessions, turns)
        fairness(report, running, queued)
        moving(report, running, teams[0], min(sessions, 30))
    report.exit()


if __name__ == "__main__":
    typer.run(main)
