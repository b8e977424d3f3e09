from collections.abc import Callable, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from agents.providers.selection import model_resolve
from retinue.core.errors import Invalid, Refusal
from retinue.core.text import storable
from runners.extensions.subagents import Settings
from runners.extensions.subagents.diff import diff_tool
from runners.extensions.subagents.offers import ON_REQUEST, listing, offer_named
from runners.extensions.viewing import has_extension, row_of
from runners.loop.interface import Call, Effect, Extension, Result, SessionView, Tool, Wait
from runners.sessions import children, tree
from runners.sessions.models import Session
from runners.sessions.states import WaitingFor
from subagents import sets

STARTED = "child.started"
MAX_LISTED = 200

AGENT = (
    "Start a subagent on a sizeable, separable task, and go on at once. It shares your files but not this "
    "conversation, so brief it fully. Its report comes as a notice."
)
CONTROL = "List your subagents, wait for one or all, send one text (steers or resumes it), or cancel one."
SHORTENED = "\nThis list is shortened. `agent_control` gives the whole catalog."
CHILD = """\
You are the subagent “{name}”. Another agent gave you your task, and shares your workspace. It sees nothing of your \
work but your final answer, so make that a report that stands alone.{read_only}

{instructions}"""
READ_ONLY = " You can only read: you have no tool that changes files or runs commands."


class AgentArguments(BaseModel):
    subagent: str
    prompt: str


class ControlArguments(BaseModel):
    action: Literal["list", "wait", "send", "cancel", "catalog"]
    id: str = ""
    text: str = ""


class Subagents(Extension):
    settings: Settings

    def __init__(self, session: SessionView, settings: Settings) -> None:
        super().__init__(session, settings)
        self.digest = session.configuration.subagent_set
        self.may_delegate = session.depth < settings.depth

    @property
    def offers(self) -> tuple[sets.Offer, ...]:
        return sets.offers(self.session.team_id, self.digest)

    @property
    def row(self) -> Session:
        return row_of(self.session)

    def prompt(self) -> str:
        session, parts = self.session, []
        if session.subagent:
            instructions = sets.instructions_of(session.team_id, self.digest, session.subagent)
            read_only = READ_ONLY if session.read_only else ""
            parts.append(CHILD.format(name=session.subagent, read_only=read_only, instructions=instructions))
        if self.may_delegate:
            listed = listing(self.offers)
            parts.append(f"<subagents>\n{listed.text}\n</subagents>{SHORTENED if listed.is_shortened else ''}")
        return "\n\n".join(parts)

    def tools(self) -> Sequence[Tool[Any]]:
        has_workspace = has_extension(self.session, "workspace")
        reading = [diff_tool(self.session)] if self.session.read_only and has_workspace else []
        if not self.may_delegate:
            return reading
        return [
            *reading,
            _tool("agent", AGENT, AgentArguments, self._start),
            _tool("agent_control", CONTROL, ControlArguments, self._control),
        ]

    def before_finish(self, answer: str) -> Wait | None:
        """The core would wait too, but only after the other extensions had judged work that is still changing."""
        if self.session.records(STARTED) and tree.children_at_work(self.row):
            return Wait(WaitingFor.SUBAGENTS)
        return None

    def _start(self, call: Call[AgentArguments]) -> Result:
        offer = offer_named(self.offers, call.arguments.subagent)
        if offer is None:
            raise Invalid(f"There is no such subagent. Use one of: {', '.join(each.name for each in self.offers)}.")
        if not call.arguments.prompt.strip():
            raise Invalid("The prompt is empty. Say what the subagent should do, and what it should report.")
        terms = children.Terms(
            subagent=offer.name,
            read_only=offer.read_only,
            parallel_limit=self.settings.parallel,
            turn_limit=self.settings.turns,
            minute_limit=self.settings.minutes,
        )
        model = model_resolve(team_id=self.session.team_id, wanted=offer.model, parent=self.session.model)
        child_id = children.child_start(self.row, key=call.key, prompt=call.arguments.prompt, terms=terms, model=model)
        facts = {"session": child_id, "subagent": offer.name}
        self.session.record(STARTED, facts)
        return Result(
            f"Started {offer.name} as {child_id}. Leave this task to it. Do other work, or wait with agent_control.",
            details=facts,
        )

    def _control(self, call: Call[ControlArguments]) -> Result | Wait:
        action, child_id, text = call.arguments.action, call.arguments.id.strip().lower(), call.arguments.text
        if action == "catalog":
            return Result(listing(self.offers, ON_REQUEST).text)
        if action == "list":
            return Result(self._statuses())
        if action == "wait":
            return self._wait(self._child(child_id) if child_id not in ("", "all") else None)
        child = self._child(child_id)
        if action == "cancel":
            children.child_cancel(child)
            return Result("It had already ended." if child.has_ended else "It is being stopped.")
        if not text.strip():
            raise Invalid("Give the text to send.")
        children.child_send(self.row, child, key=call.key, text=text)
        return Result("Sent. Its report will come as a notice.")

    def _wait(self, child: Session | None) -> Result | Wait:
        if child.has_ended if child else not tree.children_at_work(self.row):
            return Result(self._statuses())
        if self.session.has_unread:
            return Result(f"A message came, so the wait was cut short.\n{self._statuses()}")
        return Wait(WaitingFor.SUBAGENTS)

    def _child(self, child_id: str) -> Session:
        if child := tree.children_of(self.row).filter(pk=storable(child_id)).first():
            return child
        raise Invalid(f"Give the id of a subagent that you started.\n{self._statuses()}")

    def _statuses(self) -> str:
        own = tree.children_of(self.row).order_by("-created_at")
        rows = own.values_list("pk", "subagent", "status", "title")[:MAX_LISTED]
        return "\n".join("{} ({}) {}: {}".format(*row) for row in reversed(rows)) or "You have started no subagent."


def _tool(
    name: str, description: str, arguments: type[BaseModel], act: Callable[[Call[Any]], Result | Wait]
) -> Tool[Any]:
    def run(call: Call[Any]) -> Result | Wait:
        try:
            return act(call)
        except Refusal as refusal:
            return Result(refusal.detail, is_error=True)

    effects = frozenset({Effect.COORDINATES})
    return Tool(name=name, description=description, arguments=arguments, effects=effects, run=run, idempotent=True)
