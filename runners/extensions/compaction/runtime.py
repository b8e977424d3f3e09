from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agents.llm.failures import FailureKind, ModelFailure
from agents.llm.messages import Request, Stop
from agents.providers.selection import context_window
from agents.usage.budgets import BudgetSpent
from agents.usage.sizes import fixed_bytes, message_bytes
from runners.extensions.compaction import recall, summaries
from runners.extensions.compaction.gauge import Gauge
from runners.extensions.compaction.plans import GOAL, Cut, Planner, clipped
from runners.extensions.viewing import is_said
from runners.extensions.workspace import notes
from runners.extensions.workspace.outcomes import quoted
from runners.loop.interface import Draft, Effect, Extension, SessionView, Tool
from runners.loop.untrusted import defused
from runners.sessions.events import Rewrite

DONE = "compaction.done"
SUMMARISED = "compaction.summary"

# Shares of the window.
MOVE_RESULTS, DROP_THINKING, SUMMARISE = 0.60, 0.75, 0.85
# With less room than this beside the fixed prompt, the agent would only read, forget and read again.
LEAST_WORKING_TOKENS = 3000
# A rewrite that saves less is not worth the cache that it breaks. This also ends a run of overflows.
LEAST_SAVING = 0.10

TOO_SMALL = (
    "The conversation does not fit {model}. Its window is {window:,} tokens, the agent's instructions and tools "
    "take about {fixed:,}, and the rest cannot be shortened enough. Start a new session with a shorter task or a "
    "larger window. For a local model, raise the context length on its server and on the Models tab."
)


class Compaction(Extension):
    goes_last = True  # another extension may choose the model, or add a message

    def __init__(self, session: SessionView, settings: Any) -> None:
        super().__init__(session, settings)
        self._gauge = Gauge()
        self._fixed = 0
        self._model = ""
        self._is_redraft = False
        self._windows: dict[str, int] = {}
        self._passed = 0.0  # the highest threshold whose step was weighed and not taken
        self._unsaved: dict[str, None] = {}  # texts that a plan points to in files

    def tools(self) -> Sequence[Tool[Any]]:
        return [
            Tool(
                name=recall.NAME,
                description="Search the part of this conversation that was shortened away.",
                arguments=recall.Arguments,
                effects=frozenset({Effect.READS}),
                run=lambda call: recall.recall(self.session.id, call.arguments),
            )
        ]

    def before_request(self, draft: Draft) -> Draft:
        if self._is_redraft:  # once is enough, whatever other extensions have added back
            self._is_redraft = False
            return draft
        messages = self.session.messages
        size, window = self._measure(draft)
        reached = next((share for share in (SUMMARISE, DROP_THINKING, MOVE_RESULTS) if size >= share * window), 0)
        switched, self._model = self._model not in ("", draft.model.ref), draft.model.ref
        if switched:  # a refusal or a threshold was another model's
            self._passed = 0
        if draft.overflowed and not switched:
            # The provider knows better than the estimate: the window is less than what was sent.
            self._climb(draft, size, min(size, window), SUMMARISE, why="overflow")
        elif reached > self._passed or size >= window:
            self._passed = reached
            self._climb(draft, size, window, reached, why="threshold")
        self._is_redraft = self.session.messages is not messages
        return draft

    def on_command(self, name: str, text: str, draft: Draft) -> None:
        if name != "compact":
            return
        size, window = self._measure(draft)
        planner = self._planner(draft, window)
        cut = planner.cut(keep_recent=False)
        if cut and summaries.has_news(planner.messages[: cut.rewrite.cut]):
            self._summarise(draft, planner, cut, size, why="asked", focus=text)
        else:
            self.session.record(DONE, {"step": "none", "why": "asked"})

    def _measure(self, draft: Draft) -> tuple[int, int]:
        """The request's size and the model's window, in bytes."""
        session, model = self.session, draft.model
        self._fixed = self._fixed or fixed_bytes(draft.request)
        if model.ref not in self._windows:
            self._windows[model.ref] = context_window(session.team_id, model)
        size = self._gauge.size(session.messages, fixed=self._fixed, counted_tokens=session.counted_tokens)
        return size, int(self._windows[model.ref] * self._gauge.bytes_per_token)

    def _climb(self, draft: Draft, size: int, window: int, reached: float, *, why: str) -> None:
        planner = self._planner(draft, window)
        with_thinking = reached >= DROP_THINKING
        eviction = planner.eviction(with_thinking=with_thinking)
        if planner.size_after(eviction) < GOAL * window:
            self._apply(planner, eviction, size, step="thinking" if with_thinking else "results", why=why)
            return
        if reached < SUMMARISE:
            return
        tokens, fixed = self._windows[draft.model.ref], self._tokens(self._fixed)
        cut = planner.cut(keep_recent=True) if tokens - fixed >= LEAST_WORKING_TOKENS else None
        if cut and planner.size_after(cut.with_summary("")) + planner.summary_size <= size * (1 - LEAST_SAVING):
            self._summarise(draft, planner, cut, size, why=why)
        elif self._tokens(size) >= tokens * (SUMMARISE if draft.overflowed else 1):
            # Some servers would cut off the start, and the task with it, without a word.
            raise ModelFailure(
                FailureKind.REJECTED, TOO_SMALL.format(model=draft.model.ref, window=tokens, fixed=fixed)
            )

    def _planner(self, draft: Draft, window: int) -> Planner:
        can_read = any(tool.name == "read" for tool in draft.request.tools)
        self._unsaved = {}

        def pointer(text: str) -> str:
            if not can_read:
                return f"[Shortened. `{recall.NAME}` finds the rest.]"
            self._unsaved[text] = None
            return f"[Shortened. The whole is in {notes.path_of(text)}, or use `{recall.NAME}`.]"

        return Planner(self.session.messages, window, self._fixed, self.session.essentials(), pointer)

    def _summarise(self, draft: Draft, planner: Planner, cut: Cut, size: int, *, why: str, focus: str = "") -> None:
        leaving, most = planner.messages[: cut.rewrite.cut], planner.summary_size
        earlier = "".join(record.data["summary"] for record in self.session.records(SUMMARISED)[-1:])
        if planner.fixed + message_bytes(leaving) + 2 * most <= planner.window:
            request = summaries.continuing(draft.request, leaving, size=most, focus=focus)
        else:
            long_digest = summaries.digest(leaving, earlier=earlier, size=int(planner.window * GOAL))
            request = summaries.from_digest(draft.request, long_digest, size=most, focus=focus)
        if not summaries.has_news(leaving):  # only the latest results are being shortened
            step, summary = "results", clipped(earlier, most)
        elif written := self._ask(draft, request):
            step, summary = "summary", clipped(defused(written, "notice"), most)
        else:
            step, summary = "digest", quoted(summaries.digest(leaving, earlier=earlier, size=most))
        self.session.record(SUMMARISED, {"summary": summary}, internal=True)
        self._apply(planner, cut.with_summary(summary), size, step=step, why=why)

    def _ask(self, draft: Draft, request: Request) -> str:
        with suppress(ModelFailure, BudgetSpent):
            reply = self.session.ask_model(Draft(draft.model, request), purpose="compaction")
            if reply.stop != Stop.REFUSED and not reply.message.calls:
                return reply.message.text.strip()
        return ""

    def _apply(self, planner: Planner, rewrite: Rewrite, size: int, *, step: str, why: str) -> None:
        """The rewrite and its records are stored together or not at all, so a crash only means planning again."""
        said = "\n".join([rewrite.summary, *rewrite.texts.values()])
        if texts := [text for text in self._unsaved if notes.path_of(text) in said]:
            notes.save(self.session, texts)
        sizes = {"before": self._tokens(size), "after": self._tokens(planner.size_after(rewrite))}
        dropped = sum(map(is_said, planner.messages[: rewrite.cut])) - len(rewrite.kept)
        self.session.record(DONE, {"step": step, "why": why, "dropped": dropped, **sizes})
        self.session.rewrite(rewrite, tokens=sizes["after"])
        self._passed, self._unsaved = 0, {}

    def _tokens(self, size: int) -> int:
        return round(size / self._gauge.bytes_per_token)
