from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel, Field

from retinue.core.text import storable
from runners.extensions.background_bash.endings import End, end_of, post_when_ended
from runners.extensions.workspace.arguments import DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS
from runners.extensions.workspace.outcomes import explain, output_text, quoted
from runners.loop.interface import Call, Draft, Effect, Extension, Result, SendBack, SessionView, Tool
from runners.sandbox import Ending
from runners.sandbox.jobs import MAX_JOBS, MAX_UNREAD_OUTPUT

STARTED = "job.started"
ENDED = "job.ended"  # in the log once for each job, with the step that tells the agent

DESCRIPTION = (
    "Background commands. start `command`; read new output; write `command` as a line of input; close the input; "
    "wait up to `timeout` s; stop; list. A bash call that times out becomes a job. Its end comes as a notice, "
    "but after your answer only with the next message."
)
# Long enough for a mistyped command to fail in the call that starts it.
START_SECONDS = 0.3
STOP_SECONDS = 5
ANNOUNCED_OUTPUT = 2000


class Arguments(BaseModel):
    action: Literal["start", "read", "write", "close", "wait", "stop", "list"]
    id: int = 0
    # Input has this name too, so that approval rules read what is typed into a shell.
    command: str = ""
    timeout: float = Field(DEFAULT_TIMEOUT_SECONDS, gt=0)


def _effects(arguments: Arguments) -> frozenset[Effect]:
    return frozenset({Effect.RUNS if arguments.action in ("start", "write", "close") else Effect.READS})


class BackgroundBash(Extension):
    def __init__(self, session: SessionView, settings: Any) -> None:
        super().__init__(session, settings)
        self._jobs = {each.data["id"]: each.data for each in session.records(STARTED)}
        self._untold = set(self._jobs) - {each.data["id"] for each in session.records(ENDED)}

    def tools(self) -> Sequence[Tool[Any]]:
        effects = frozenset({Effect.RUNS, Effect.READS})
        return [
            Tool(
                name="job",
                description=DESCRIPTION,
                arguments=Arguments,
                effects=effects,
                effects_of=_effects,
                run=self._act,
            )
        ]

    def after_tool(self, call: Call[Any], result: Result) -> Result:
        if call.tool.name != "bash" or call.key not in self.session.sandbox.jobs:
            return result
        number = self._adopt(call)
        note = f"\n[It goes on as job {number}. Wait for it if you need its result, or stop it.]"
        details = {**(result.details or {}), "job": number}
        return replace(result, text=result.text + note, whole=result.whole and result.whole + note, details=details)

    def before_request(self, draft: Draft) -> Draft:
        if not (news := self._news()):
            return draft
        known = len(self.session.messages)
        self.session.record("job.announced", {}, text=news, internal=True)
        return draft.with_messages(self.session.messages[known:])

    def before_finish(self, answer: str) -> SendBack | None:
        return SendBack(news) if (news := self._news()) else None

    def essentials(self) -> Sequence[str]:
        running = "\n".join(map(self._line, sorted(self._untold)))
        return [f"Your background jobs:\n{quoted(running)}"] if running else []

    def _news(self) -> str:
        parts = []
        for number in sorted(self._untold):
            if end := end_of(self.session, self._jobs[number]["key"]):
                self._mark_told(number, end)
                more = " Read it for more of its output." if len(end.output) > ANNOUNCED_OUTPUT else ""
                shown = f"$ {self._jobs[number]['command']}\n{end.output[-ANNOUNCED_OUTPUT:]}"
                parts.append(f"Job {number} has ended. {end.reason}{more}\n{quoted(shown)}")
        return "\n".join(parts)

    def _mark_told(self, number: int, end: End) -> None:
        if number in self._untold:
            self._untold.remove(number)
            facts = {"id": number, "command": self._jobs[number]["command"]}
            self.session.record(ENDED, facts | {"exit_code": end.exit_code, "reason": end.reason})

    def _adopt(self, call: Call[Any]) -> int:
        number = len(self._jobs) + 1
        self._jobs[number] = {"id": number, "key": call.key, "command": storable(call.arguments.command[:200])}
        self._untold.add(number)
        self.session.record(STARTED, self._jobs[number], internal=True)
        post_when_ended(self.session, call.key)
        return number

    def _act(self, call: Call[Arguments]) -> Result:
        action, number = call.arguments.action, call.arguments.id
        if action == "start":
            return self._start(call)
        if action == "list":
            return Result(self._listing())
        if number not in self._jobs:
            return Result(f"Give the id of one of your jobs.\n{self._listing()}", is_error=True)
        key, output = self._jobs[number]["key"], ""
        job = self.session.sandbox.jobs.get(key)
        if job and action == "stop":
            job.stop()
        if job and not job.end.done():
            if action in ("write", "close"):
                line = call.arguments.command.removesuffix("\n") + "\n"
                job.write(line.encode(errors="replace") if action == "write" else None)
            waited = min(call.arguments.timeout, MAX_TIMEOUT_SECONDS)
            seconds = {"wait": waited, "stop": STOP_SECONDS, "read": 0}.get(action, START_SECONDS)
            job.wait(seconds, self.session.interrupt)
            output = output_text(job.read())
        elif action in ("write", "close"):
            return Result(f"Job {number} has ended, so it takes no input.", is_error=True)
        end = end_of(self.session, key)
        if end is None:
            return Result(f"{output.rstrip()}\n[Job {number} is running.]".lstrip("\n"))
        self._mark_told(number, end)
        text = f"{(output + end.output).rstrip()}\n[Job {number} has ended. {end.reason}]".lstrip("\n")
        return Result(text, is_error=end.exit_code != 0 and action != "stop", details={"exit_code": end.exit_code})

    def _start(self, call: Call[Arguments]) -> Result:
        sandbox = self.session.sandbox
        if not call.arguments.command.strip():
            return Result("Give the command to start.", is_error=True)
        if not sandbox.has_room_for_job:
            return Result(f"{MAX_JOBS} jobs are running. Stop one first.", is_error=True)
        outcome = sandbox.run(
            ["env", "PYTHONUNBUFFERED=1", "bash", "-c", call.arguments.command],
            call_id=call.key,
            stdin=None,
            timeout=START_SECONDS,
            interrupt=self.session.interrupt,
            max_output=MAX_UNREAD_OUTPUT,
            may_last=True,
        )
        output = output_text(outcome).rstrip()
        if outcome.ending is Ending.RUNNING:
            number = self._adopt(call)
            return Result(f"{output}\n[Started job {number}.]".lstrip("\n"), details={"job": number})
        text = f"{output}\n[It ended at once. {explain(outcome, sandbox.limits, START_SECONDS)}]".lstrip("\n")
        return Result(text, is_error=not outcome.succeeded, details={"exit_code": outcome.exit_code})

    def _listing(self) -> str:
        return "\n".join(map(self._line, list(self._jobs)[-2 * MAX_JOBS :])) or "You have started no job."

    def _line(self, number: int) -> str:
        end = end_of(self.session, self._jobs[number]["key"])
        return f"{number}. {self._jobs[number]['command']} [{end.reason if end else 'Running.'}]"
