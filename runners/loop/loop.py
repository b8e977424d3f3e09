"""The agent's loop. Its next step always follows from the event log, so any worker can take it up at any point."""

import threading
from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from agents.llm.failures import ModelFailure
from agents.llm.messages import Request, Stop
from agents.usage.budgets import BudgetSpent
from agents.usage.metering import Metered
from retinue.core.database import release_connection
from runners.loop import limits, prompt
from runners.loop.interface import Draft, Extension, SendBack, Wait
from runners.loop.tools import Toolbox
from runners.loop.view import View
from runners.sessions import events
from runners.sessions.follow import ReplyFeed
from runners.sessions.journal import Journal, Rest
from runners.sessions.states import Status, WaitingFor

# A longer pause gives up the worker's slot.
LONGEST_SLEEP_SECONDS = 2


class Loop:
    def __init__(self, journal: Journal, view: View, extensions: Sequence[Extension]) -> None:
        self.journal = journal
        self.history = journal.history
        self.view = view
        self.extensions = extensions
        self.toolbox = Toolbox(journal, extensions, view.interrupt)

    def run(self, *, stopping: threading.Event) -> Rest:
        """Work until the session should rest. Once `stopping` is set, hand it over at the next step."""
        while not stopping.is_set():
            self.view.interrupt.check()
            if self.journal.take_mail():
                return Rest(Status.CANCELLED)
            if self.history.prompt is None:
                self._start()
            if self.history.open_calls:
                rest = self._run_tools()
            elif self.history.commands:
                rest = self._obey(self.history.commands[0])
            elif self.history.answer is not None:
                rest = self._finish(self.history.answer)
            elif reason := limits.reason_to_stop(self.journal):
                rest = self._wind_up(reason)
            else:
                rest = self._ask_model() or self._run_tools()
            if rest:
                return rest
        return Rest(Status.QUEUED)

    def _start(self) -> None:
        for extension in self.extensions:
            extension.on_start()
        tools = tuple(prompt.tool_spec(tool) for tool in self.toolbox.tools.values())
        additions = (extension.prompt() for extension in self.extensions)
        system = prompt.system_prompt(additions=additions, unattended=self.view.unattended, has_tools=bool(tools))
        self.journal.add(events.PromptSet(system=system, tools=tools))

    def _obey(self, said: events.UserSaid) -> Rest | None:
        """Carry out a command. A session that had ended then ends as it did before."""
        for extension in self.extensions:
            extension.on_command(said.command, said.text.lstrip()[1 + len(said.command) :].strip(), self._bare_draft())
        self.journal.add(events.CommandDone())
        ending = self.history.ending
        if not ending or self.history.commands or (ending.status == Status.COMPLETED and self.history.answer is None):
            return None
        return Rest(ending.status, error=ending.error)

    def _run_tools(self) -> Rest | None:
        wait = self.toolbox.run_open_calls()
        return Rest(Status.WAITING, wait.reason, wait.until) if wait else None

    def _wind_up(self, reason: str) -> Rest | None:
        """Stop at a limit. A child is first asked for its report."""
        if self.view.depth and not self.history.last_turn:
            self.journal.add(events.LastTurn(reason=reason, after_turns=self.history.turns))
        if self.history.last_turn and self.history.turns == self.history.last_turn.after_turns:
            return self._ask_model()
        return limits.stopped(reason)

    def _finish(self, answer: str) -> Rest | None:
        self.journal.change(result=answer)
        if self.history.last_turn:
            return limits.stopped(self.history.last_turn.reason)
        self.journal.commit()
        for extension in self.extensions:
            match extension.before_finish(answer):
                case SendBack(text):
                    self.view.record("answer.sent_back", {}, text=text, internal=True)
                    return None
                case Wait(reason, until):
                    return Rest(Status.WAITING, reason, until)
        if self.journal.take_mail(follow_ups=1):
            return Rest(Status.CANCELLED)
        return Rest(Status.COMPLETED) if self.history.answer is not None and not self.history.commands else None

    def _ask_model(self) -> Rest | None:
        session = self.journal.session
        self.journal.commit()
        try:
            metered = self.view.metered(self._draft(), purpose="turn", on_delta=ReplyFeed(session).publish)
        except ModelFailure as failure:
            return self._retry(failure)
        except BudgetSpent as spent:
            if session.unattended and not spent.only_held:
                return Rest(Status.FAILED, error=str(spent))
            return Rest(Status.WAITING, WaitingFor.BUDGET, spent.retry_at, error=str(spent))
        return self._record(metered)

    def _draft(self) -> Draft:
        draft, rewrites = self._bare_draft(), self.history.rewrites
        for extension in self.extensions:
            draft = extension.before_request(draft)
        return draft if self.history.rewrites == rewrites else self._draft()

    def _bare_draft(self) -> Draft:
        assert self.history.prompt
        model = self.view.model
        request = Request(
            system=self.history.prompt.system,
            tools=self.history.prompt.tools,
            messages=tuple(self.history.messages),
            may_call_tools=not self.history.last_turn,
            thinking=model.thinking,
            cache_key=self.view.id,
            from_person=self.history.person_spoke_last and not self.view.depth,
        )
        return Draft(model, request, self.history.overflowed)

    def _record(self, metered: Metered) -> Rest | None:
        reply = metered.reply
        said = events.AssistantSaid(message=reply.message, stop=reply.stop, usage=reply.usage, cost=metered.cost)
        self.journal.add(said)
        self.journal.change(
            model=reply.message.model,
            context_tokens=reply.usage.input_tokens + reply.usage.output_tokens,
            context_window=metered.context_window,
        )
        if reply.stop == Stop.REFUSED:
            return Rest(Status.FAILED, error="The model declined to go on. Reword the request in a new message.")
        if not said.is_answer and not reply.message.calls:
            self.view.record("reply.empty", {}, text="Your reply was empty. Go on, or give your answer.", internal=True)
        return None

    def _retry(self, failure: ModelFailure) -> Rest | None:
        attempt = self.history.retries + 1
        delay = limits.retry_delay(failure, self.history)
        if delay is None:
            return Rest(Status.FAILED, error=str(failure))
        self.journal.add(
            events.Retrying(reason=str(failure), attempt=attempt, delay_seconds=round(delay, 1), failure=failure.kind)
        )
        if delay > LONGEST_SLEEP_SECONDS:
            return Rest(Status.WAITING, WaitingFor.PROVIDER, timezone.now() + timedelta(seconds=delay))
        self.journal.commit()
        release_connection()
        self.view.interrupt.sleep(delay)
        return None
