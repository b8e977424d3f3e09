"""The gate does the blocking. This puts what it blocked to a person, while the agent works on."""

from dataclasses import replace
from time import monotonic
from typing import Any

from agents.rules.services import rules_in_force
from runners.egress.gate import HostRefused, gate_of
from runners.egress.grants import need_for
from runners.egress.models import Verdict
from runners.loop.interface import Call, Draft, Effect, Extension, Result, SessionView, Wait
from runners.sessions.events import RequestClosed

ASKED = "network.asked"
# A person's message starts a new round, in which a host that was not allowed may be asked about again.
ROUND = "network.round"
MAX_OPEN = 10

_NOTES = {
    "waiting": (
        "is blocked, and a person has been asked to allow it. A notice will say when you may retry. "
        "Until then do other work, or end your turn to wait."
    ),
    "approved": "was blocked, and has been allowed since. You may retry.",
    "unattended": "is blocked, and nobody is here to allow it. Do without it, and say so.",
    "crowded": f"is blocked. {MAX_OPEN} other hosts are waiting for a person, so try it once those are decided.",
}
_NOT_ALLOWED = "is blocked, and was not allowed when asked. Do without it, and say so."


class HostRequests(Extension):
    # Its notes must outlast any trimming of a result, and it waits only when nothing else has work for the agent.
    goes_last = True

    def __init__(self, session: SessionView, settings: Any) -> None:
        super().__init__(session, settings)
        self._gate = gate_of(session)
        self._call_began = monotonic()

    def prompt(self) -> str:
        return "The network is reached only through the HTTP proxy in your environment, so use https, not ssh."

    def before_request(self, draft: Draft) -> Draft:
        asked = self.session.records(ASKED)
        if asked and self.session.has_unread and asked[-1].data["round"] == self._round:
            self.session.record(ROUND, {}, internal=True)
        return draft

    def before_tool(self, call: Call[Any]) -> None:
        self._call_began = monotonic()

    def after_tool(self, call: Call[Any], result: Result) -> Result:
        if not call.tool.effects & {Effect.RUNS, Effect.NETWORK}:
            return result
        notes = [f"[{self._explain(each)}]" for each in self._gate.take_refusals(since=self._call_began)]
        return replace(result, text="\n".join([result.text, *notes])) if notes else result

    def before_finish(self, answer: str) -> Wait | None:
        return next(iter(self._open().values()), None)

    def wait_for(self, host: str) -> Wait | None:
        """For a tool that cannot go on without a blocked host. None once nobody is left to answer."""
        self._request(host)
        return self._open().get(host)

    @property
    def _round(self) -> int:
        return len(self.session.records(ROUND))

    def _explain(self, refusal: HostRefused) -> str:
        if refusal.verdict != Verdict.UNAPPROVED:
            return refusal.detail
        return f"{refusal.host} {_NOTES.get(self._request(refusal.host), _NOT_ALLOWED)}"

    def _request(self, host: str) -> str:
        """Ask about the host unless that has been done, and return where the request stands."""
        waiting = self._open()
        if host in waiting:
            return "waiting"
        asked = {"host": host, "round": self._round}
        if not any(each.data == asked for each in self.session.records(ASKED)):
            if len(waiting) >= MAX_OPEN:
                return "crowded"
            self.session.record(ASKED, asked, internal=True)
        standing = self._ask(asked)
        return "waiting" if isinstance(standing, Wait) else standing.outcome

    def _open(self) -> dict[str, Wait]:
        standings = ((each.data["host"], self._ask(each.data)) for each in self.session.records(ASKED))
        return {host: standing for host, standing in standings if isinstance(standing, Wait)}

    def _ask(self, asked: dict[str, Any]) -> RequestClosed | Wait:
        patience = rules_in_force(self.session.team_id).patience
        key = f"host {asked['host']} {asked['round']}"
        return self.session.ask_person(key, need_for(asked["host"]), patience=patience)
