"""Everything an extension's runtime sees of a session, and may do to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, Protocol

from pydantic import BaseModel

from agents.extensions.manifest import Role
from agents.llm.messages import Image, Message, Reply, Request
from agents.providers.choice import ModelChoice
from retinue.core.interrupt import Interrupt
from runners.sandbox import Mount, Sandbox
from runners.sessions.configuration import Configuration
from runners.sessions.events import FileRef, Need, Recorded, RequestClosed, Rewrite
from runners.sessions.states import Verification, WaitingFor


class Effect(StrEnum):
    READS = "reads"
    WRITES = "writes"
    RUNS = "runs"
    NETWORK = "network"
    COORDINATES = "coordinates"  # touches nothing but the sessions of its own tree


@dataclass(frozen=True)
class Call[Arguments: BaseModel]:
    key: str  # starts with its session's id, is unique, and stays the same when the call is resumed
    tool: Tool[Arguments]
    arguments: Arguments

    @property
    def effects(self) -> frozenset[Effect]:
        return self.tool.effects_of(self.arguments) if self.tool.effects_of else self.tool.effects


@dataclass(frozen=True)
class Result:
    text: str
    is_error: bool = False
    # Facts for people and other extensions, such as an exit code. The model sees only `text`.
    details: dict[str, Any] | None = None
    # PNG, JPEG, GIF or WebP, of at most 3 MB and 2,000 pixels a side. The model and the transcript show them.
    images: tuple[Image, ...] = ()
    # A command's output before it was cut to length. Only `after_tool` sees it.
    whole: str = ""


@dataclass(frozen=True)
class Wait:
    """Give up the worker's slot. Whatever asked is called again when mail arrives, or at `until`."""

    reason: WaitingFor
    until: datetime | None = None


@dataclass(frozen=True)
class Deny:
    reason: str


@dataclass(frozen=True)
class SendBack:
    """Refuse an answer, and tell the model what remains."""

    text: str


@dataclass(frozen=True, kw_only=True)
class Tool[Arguments: BaseModel]:
    name: str
    description: str
    arguments: type[Arguments]
    effects: frozenset[Effect]
    # A tool that only reads may run on another thread, beside other reads.
    run: Callable[[Call[Arguments]], Result | Wait]
    # Set where running a call again does no harm, as a tool that waits needs. Reads are always repeated.
    idempotent: bool = False
    # For a tool of several operations: those of its effects that one call has. Approvals go by these.
    effects_of: Callable[[Arguments], frozenset[Effect]] | None = None

    @property
    def only_reads(self) -> bool:
        return self.effects == {Effect.READS}

    @property
    def changes_nothing(self) -> bool:
        """Read-only subagents get only these tools."""
        return bool(self.effects) and self.effects <= {Effect.READS, Effect.COORDINATES}


@dataclass(frozen=True)
class Draft:
    """The next model call."""

    model: ModelChoice
    request: Request
    overflowed: bool = False  # the provider refused the last attempt as too long

    def with_messages(self, added: Sequence[Message]) -> Draft:
        """For what a hook has just recorded, which this request should carry already."""
        return replace(self, request=replace(self.request, messages=(*self.request.messages, *added)))


class SessionView(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def root_id(self) -> str: ...
    @property
    def team_id(self) -> int: ...
    @property
    def role(self) -> Role: ...
    @property
    def unattended(self) -> bool: ...
    @property
    def repository(self) -> str:
        """The owner/name that a root started from, or else empty. `checkpoints.origins.origin_of` has its settings."""

    @property
    def configuration(self) -> Configuration: ...
    @property
    def model(self) -> ModelChoice: ...
    @property
    def interrupt(self) -> Interrupt: ...

    @property
    def depth(self) -> int:
        """0 for a root, 1 for its children, and so on."""

    @property
    def subagent(self) -> str | None:
        """A child's subagent, by name."""

    @property
    def read_only(self) -> bool:
        """Its tools are filtered already. A hook must not write or run anything on its behalf either."""

    @property
    def sandbox(self) -> Sandbox:
        """The workspace's sandbox, for extensions that are available only where there is one."""

    @property
    def messages(self) -> Sequence[Message]:
        """The conversation so far."""

    @property
    def tool_names(self) -> Sequence[str]:
        """The tools that were fixed at the session's start. Empty before that."""

    @property
    def counted_tokens(self) -> int:
        """The provider's count of all that stands before the latest reply. 0 if a rewrite has come since."""

    def rewrite(self, change: Rewrite, *, tokens: int) -> None:
        """Shorten the conversation to about `tokens`, in `before_request` or `on_command`. The draft is made anew."""

    def essentials(self) -> list[str]:
        """What every extension's `essentials` names."""

    @property
    def attachments(self) -> Sequence[FileRef]:
        """The files that people have attached so far."""

    @property
    def has_unread(self) -> bool:
        """Whether a message, not mere news, has come since the model spoke. A tool that waits should then return."""

    @property
    def verification(self) -> Verification: ...

    def set_verification(self, verification: Verification) -> None:
        """Change what the API and the dashboard show, with the next record."""

    def commit(self) -> None:
        """Store the records so far, so that people see them during a hook's long work."""

    def checkpoint(self) -> None:
        """Save the workspace now, for work that reads the stored checkpoint."""

    def records(self, kind: str) -> Sequence[Recorded]:
        """The records of one kind, oldest first. They are an extension's only lasting state."""

    def record(self, kind: str, data: dict[str, Any], *, text: str = "", internal: bool = False) -> None:
        """Add a record, stored with the step in progress. The model is told `text`; people never are."""

    def ask_person(
        self, key: str, need: Need, *, patience: timedelta, until_message: bool = False
    ) -> RequestClosed | Wait:
        """Open a request, once for each key, and return how it ended or a wait. Unattended, it ends at once.

        With `until_message`, a person's message withdraws it, so that the model reads the message instead.
        """

    def ask_model(self, draft: Draft, *, purpose: str) -> Reply:
        """Make one metered call beside the conversation. Raises ModelFailure or BudgetSpent."""


class Extension:
    """The base of a runtime. One is made each time a worker takes up a session; override what you need."""

    goes_last = False  # set where its hooks must see what the others have done

    def __init__(self, session: SessionView, settings: Any) -> None:
        self.session = session
        self.settings = settings

    def tools(self) -> Sequence[Tool[Any]]:
        return ()

    def adapt_tool(self, tool: Tool[Any]) -> Tool[Any]:
        """Extend a tool of any extension. Keep its name and effects, and pass on the calls that you leave alone."""
        return tool

    def prompt(self) -> str:
        """Text for the system prompt. It is asked for once, at the session's start."""
        return ""

    def mounts(self) -> Sequence[Mount]:
        """Read-only folders for the sandbox. They must follow from the configuration alone."""
        return ()

    def on_start(self) -> None:
        """Called once, before the session's first request."""

    def on_command(self, name: str, text: str, draft: Draft) -> None:
        """A person sent one of some manifest's `commands`, with `text` after it. The draft will not be sent."""

    def essentials(self) -> Sequence[str]:
        """Texts that the model must still have once the conversation is shortened. Asked for only then."""
        return ()

    def before_request(self, draft: Draft) -> Draft:
        return draft

    def before_tool(self, call: Call[Any]) -> Deny | Wait | None:
        return None

    def after_tool(self, call: Call[Any], result: Result) -> Result:
        return result

    def before_finish(self, answer: str) -> SendBack | Wait | None:
        return None
