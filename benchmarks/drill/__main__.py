"""Runs sessions with children while workers, Redis, PostgreSQL and the provider fail: python -m benchmarks.drill"""

import json
import time
from collections import Counter, defaultdict
from pathlib import Path

import typer

from benchmarks.cluster import Report, cluster
from benchmarks.drill.faults import FAULTS, OUTAGE_SECONDS
from benchmarks.drill.work import ANSWER, CHILDREN, Person, Provider, Witness

TEAMS = [f"team-{n}" for n in range(4)]
SECONDS_BETWEEN_FAULTS = 4
# Sessions start one after another for as long as the faults go on, so that each fault meets some at every stage.
STARTING_SECONDS = len(FAULTS) * SECONDS_BETWEEN_FAULTS + 3 * OUTAGE_SECONDS
AT_WORK = "status NOT IN ('completed', 'failed', 'cancelled')"


def stored_events(running):
    return running.rows("SELECT session_id, seq, type, body FROM runners_event ORDER BY session_id, seq")


def inflict(running):
    """Return every event that was in the database at some moment before a fault."""
    stored = set()
    for fault in FAULTS:
        time.sleep(SECONDS_BETWEEN_FAULTS)
        stored.update(stored_events(running))
        print(f"{fault.__name__.replace('_', ' ')}, with {running.count(AT_WORK)} sessions at work", flush=True)
        fault(running)
    return stored


def settle(running, people, deadline):
    """Wait until every session has ended and its stream has said so. The checks report whatever has not."""
    while time.monotonic() < deadline:
        time.sleep(0.5)
        last = dict(running.rows(f"SELECT id, last_seq FROM runners_session WHERE NOT ({AT_WORK})"))
        followed = all(each.events and each.events[-1]["seq"] == last.get(each.session_id) for each in people)
        if followed and not running.count(AT_WORK):
            return


def check_live_feed(report, running, people, deadline):
    """Stored events would arrive by polling too, but a reply's deltas come only through Redis."""
    for person in people:
        person.deltas = 0
    # A stream skips the deltas of a reply that is stored before it gets to them, so one miss proves nothing.
    for attempt in range(4):
        for person in people:
            if not person.deltas:
                person.say(f"Once more, {attempt}:")
        settle(running, people, deadline)
    live = sum(each.deltas > 0 for each in people)
    report.figure("Streams that are live again", f"{live} of {len(people)}", ok=live == len(people))


def check_sessions(report, running, people):
    rows = running.rows("SELECT id, parent_id, status, result, error FROM runners_session")
    children = Counter(parent for _, parent, *_ in rows)
    report.figure("Sessions", f"{children[None]} roots, {len(rows) - children[None]} children")
    report.none("Stuck sessions", running.rows(f"SELECT id, status, waiting_for FROM runners_session WHERE {AT_WORK}"))
    report.none("Failed sessions", [row for row in rows if row[2] in ("failed", "cancelled")])
    report.none("Completed without their answer", [row for row in rows if row[2] == "completed" and row[3] != ANSWER])
    report.figure(
        "Sessions started twice or never", abs(children[None] - len(people)), ok=children[None] == len(people)
    )
    report.none(
        "Roots with a child too many or few", [each.number for each in people if children[each.session_id] != CHILDREN]
    )


def check_events(report, logs, people, *, before, after):
    report.figure("Events stored", f"{len(after):,}, of which {len(before):,} before the last fault")
    report.none("Stored events lost or changed", before.difference(after))
    report.figure("Events streamed", f"{sum(len(each.events) for each in people):,}")
    differing = [
        each.session_id for each in people if not each.session_id or each.events != each.api.events(each.session_id)
    ]
    report.none("Streams that differ from the log", differing)
    report.figure("Messages acknowledged", sum(len(each.messages) for each in people))
    said = {each: [data["text"] for data in logs[each.session_id]["message.user"]] for each in people}
    report.none("Messages lost or doubled", [each.session_id for each in people if said[each] != each.messages])


def check_calls(report, logs, runs, model):
    asked, answered = Counter(), Counter()
    for session_id, log in logs.items():
        parts = [part for data in log["message.assistant"] for part in data["message"]["parts"]]
        asked.update((session_id, part["id"]) for part in parts if part["kind"] == "tool_call")
        answered.update((session_id, data["call_id"]) for data in log["tool.finished"])
    results = [data for log in logs.values() for data in log["tool.finished"] if data["name"] == "bash"]
    succeeded = [data["text"].split()[0] for data in results if not data["is_error"]]
    report.figure("Calls", f"{asked.total():,}")
    report.none("Unpaired calls", (asked - answered) + (answered - asked))
    report.none("Requests that a provider would refuse", model.violations)
    # Where no command runs, none can run twice.
    outcome = f"{len(runs):,} ran, and {len(results) - len(succeeded)} were reported as cut short"
    report.figure("Commands", outcome, ok=len(succeeded) > 0.8 * len(results))
    report.none("Commands run twice", [name for name, count in runs.items() if count > 1])
    report.none("Commands reported as done that never ran", [name for name in succeeded if name not in runs])


def main(
    sessions: int = 200,
    think_seconds: float = 1,
    seed: int = 0,
    seconds: int = typer.Option(450, help="The whole drill ends after this long, whatever happens."),
    logs: Path | None = typer.Option(None, help="Keep the servers' logs in this file."),  # noqa: B008
):
    report, deadline = Report(), time.monotonic() + seconds - 30
    with cluster(teams=TEAMS, seconds=seconds, logs=logs) as running:
        provider = Provider(running.model, think_seconds=think_seconds, seed=seed)
        witness = Witness(running.folder)
        people = [
            Person(running.api(TEAMS[n % len(TEAMS)], web=n // len(TEAMS)), n, delay=n * STARTING_SECONDS / sessions)
            for n in range(sessions)
        ]
        for thread in (witness, *people):
            thread.start()
        before = inflict(running)
        mended = time.monotonic()
        settle(running, people, deadline)
        report.figure("From the last fault to the last answer", f"{time.monotonic() - mended:.0f} s")
        check_live_feed(report, running, [each for each in people if each.session_id][:20], deadline)
        report.figure("Provider failures", f"{provider.failures:,} of {len(running.model.requests):,} requests")
        after, by_session = stored_events(running), defaultdict(lambda: defaultdict(list))
        for session_id, _, kind, body in after:
            by_session[session_id][kind].append(json.loads(body))
        restores = sum('"workspace.restored"' in body for *_, body in after)
        report.figure("Notices that a workspace was restored", restores)
        check_sessions(report, running, people)
        check_events(report, by_session, people, before=before, after=after)
        check_calls(report, by_session, witness.runs(), running.model)
        refusals = sum((each.refusals for each in people), Counter())
        report.figure("API requests to repeat, by status", dict(refusals), ok=set(refusals) <= {503})
    report.exit()


if __name__ == "__main__":
    typer.run(main)
