"""Runs the calls of one reply. Every call gets exactly one result."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import groupby
from typing import Any

from django.db import DatabaseError
from pydantic import ValidationError

from agents.llm.messages import Stop, ToolCall
from retinue.core.database import release_connection
from retinue.core.interrupt import Interrupt, Interrupted
from retinue.core.text import storable
from runners.loop.interface import Call, Deny, Extension, Result, Tool, Wait
from runners.sandbox import SandboxError
from runners.sessions import attachments, events
from runners.sessions.journal import INTERRUPTED, Journal, LeaseLost

logger = logging.getLogger(__name__)

PARALLEL_READS = 8
# Tools bound their own output; this holds for one that forgets.
MAX_RESULT_LENGTH = 200_000
CUT_SHORT = "Your reply hit the output limit, so this call was not run. Do the work in smaller calls."


class Toolbox:
    def __init__(self, journal: Journal, extensions: Sequence[Extension], interrupt: Interrupt) -> None:
        self._journal = journal
        self._extensions = extensions
        self._interrupt = interrupt
        self.tools: dict[str, Tool[Any]] = {}
        for extension in extensions:
            for tool in extension.tools():
                for other in extensions:
                    tool = other.adapt_tool(tool)
                if tool.changes_nothing or not journal.session.read_only:
                    self.tools.setdefault(tool.name, tool)

    def run_open_calls(self) -> Wait | None:
        """Run the calls in order, neighbouring reads together, until all have results or one has to wait."""
        for together, group in groupby(list(self._journal.history.open_calls.values()), self._only_reads):
            requested = list(group)
            for batch in [requested] if together else [[call] for call in requested]:
                self._interrupt.check()
                if wait := self._run_batch(batch):
                    return wait
        return None

    def _only_reads(self, requested: ToolCall) -> bool:
        return requested.name in self.tools and self.tools[requested.name].only_reads

    def _run_batch(self, batch: list[ToolCall]) -> Wait | None:
        admitted: list[tuple[ToolCall, Call[Any]]] = []
        for requested in batch:
            match self._admit(requested):
                case Wait() as wait:
                    return wait
                case Deny(reason):
                    self._finish(requested, Result(reason, is_error=True))
                case call:
                    admitted.append((requested, call))
        for requested, _ in admitted:
            if requested.id not in self._journal.history.started_calls:
                self._journal.add(events.ToolStarted(call_id=requested.id, name=requested.name))
        # Stored before anything runs: after a crash, this is how a command is known not to be run again.
        self._journal.commit()
        release_connection()

        first_wait = None
        for (requested, call), (outcome, seconds) in zip(admitted, _run_all([c for _, c in admitted]), strict=True):
            if isinstance(outcome, Wait):
                first_wait = first_wait or outcome
                continue
            for extension in self._extensions:
                outcome = extension.after_tool(call, outcome)
            self._finish(requested, outcome, seconds)
        return first_wait

    def _admit(self, requested: ToolCall) -> Call[Any] | Deny | Wait:
        history = self._journal.history
        assert history.reply
        tool = self.tools.get(requested.name)
        if history.reply.stop == Stop.LENGTH:
            return Deny(CUT_SHORT)
        if history.last_turn:
            return Deny(f"{history.last_turn.reason} This call was not run.")
        if tool is None:
            return Deny(f"There is no tool named {requested.name}. Use one of: {', '.join(self.tools)}.")
        if requested.id in history.started_calls and not (tool.only_reads or tool.idempotent):
            return Deny(INTERRUPTED)
        try:
            arguments = tool.arguments.model_validate_json(requested.arguments or "{}")
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors())
            return Deny(f"The call was not run. Correct it and try again. {'; '.join(faults)}")
        position = history.reply.message.calls.index(requested)
        call = Call(f"{self._journal.session.pk}-{history.reply_seq}-{position}", tool, arguments)
        return next(filter(None, (extension.before_tool(call) for extension in self._extensions)), call)

    def _finish(self, requested: ToolCall, result: Result, seconds: float = 0) -> None:
        text = result.text or "(no output)"
        if len(text) > MAX_RESULT_LENGTH:
            text = f"{text[:MAX_RESULT_LENGTH]}\n[{len(text) - MAX_RESULT_LENGTH:,} more characters were left out.]"
        files, left_out = attachments.keep_tool_images(self._journal.session, result.images)
        self._journal.add(
            events.ToolFinished(
                call_id=requested.id,
                name=requested.name,
                text=storable(text) + left_out,
                files=files,
                is_error=result.is_error,
                details=result.details,
                duration_ms=round(seconds * 1000),
            )
        )


def _run_all(calls: list[Call[Any]]) -> list[tuple[Result | Wait, float]]:
    if len(calls) < 2:
        return [_run(call) for call in calls]
    context = copy_context()  # so that the threads' log records name the session
    with ThreadPoolExecutor(PARALLEL_READS, "read") as threads:
        return list(threads.map(lambda call: context.copy().run(_run, call), calls))


def _run(call: Call[Any]) -> tuple[Result | Wait, float]:
    started = time.monotonic()
    try:
        outcome = call.tool.run(call)
    except Interrupted, LeaseLost, DatabaseError:
        raise
    except SandboxError as error:
        outcome = Result(str(error), is_error=True)
    except Exception:
        logger.exception("The tool %s failed on call %s.", call.tool.name, call.key)
        outcome = Result(f"{call.tool.name} failed unexpectedly. The server's log has the cause.", is_error=True)
    finally:
        release_connection()
    return outcome, time.monotonic() - started
