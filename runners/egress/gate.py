"""Decides which hosts a session may reach, and keeps the list of those that it tried."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Protocol
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from django.db import IntegrityError

from agents.rules.hosts import canonical, is_address
from agents.rules.models import Network
from agents.rules.services import rules_stored
from retinue.core import feed
from retinue.core.database import in_thread
from retinue.core.errors import Invalid, Refusal
from retinue.core.outbound import PrivateAddress, checked_addresses
from retinue.core.upstream import resolves, upstream_for
from runners.egress.models import SessionHost, Verdict
from runners.sessions.models import Session

# Counted for contacted and for refused hosts apart, so that a flood of one kind cannot hide the other.
MAX_LISTED = 1000
MAX_UNTOLD = 50


class InSession(Protocol):
    """A session's row, or an extension's view of it."""

    @property
    def team_id(self) -> int: ...
    @property
    def root_id(self) -> str: ...


class HostRefused(Refusal):
    status = 403

    def __init__(self, host: str, verdict: Verdict) -> None:
        detail = {
            Verdict.UNAPPROVED: f"{host} is blocked until a person allows it.",
            Verdict.UNLISTED: f"{host} is not among the hosts that this team allows. An admin can list it.",
            Verdict.PRIVATE: PrivateAddress(host).detail,
        }[verdict]
        super().__init__("private_address" if verdict == Verdict.PRIVATE else "host_refused", detail)
        self.host = host
        self.verdict = verdict


async def admit(session: InSession, url: str) -> None:
    """Apply the guard and the team's rules to a request from the server, and list its host on the session.

    Await it before the request and before each redirect, then send with `http.client(trusted=False)`.
    It raises a Refusal whose text suits the model, or OSError for a name that does not exist.
    If the tool declares Effect.NETWORK, a person is asked about a blocked host and the model is told so.
    """
    try:
        parts = urlsplit(url.strip())
        host, port = canonical(parts.hostname or ""), parts.port or (80 if parts.scheme == "http" else 443)
    except ValueError:
        raise Invalid("This URL has no valid host.") from None
    await gate_of(session).admit(host, resolve=not resolves(upstream_for(host, port), host))


@dataclass
class _Refused:
    refusal: HostRefused
    at: float
    told: bool = False


class Gate:
    """Shared by a root session and its children, as their sandbox is."""

    def __init__(self, team_id: int, root_id: str) -> None:
        self._team_id = team_id
        self._root_id = root_id
        self._listed: dict[str, Verdict] = {}
        self._refused: dict[str, _Refused] = {}
        self._lock = threading.Lock()

    async def admit(self, host: str, *, any_public: bool = False, resolve: bool = True) -> list[str]:
        """Return the addresses to connect to, or without `resolve` the name itself.

        A name is looked up only once the rules allow it, because the look-up would carry it to its owner's server.
        """
        try:
            is_local = host.rpartition(".")[2] == "localhost"
            addresses = (
                await checked_addresses("127.0.0.1" if is_local else host) if is_local or is_address(host) else []
            )
            if not any_public:
                await self.check_rules(host)
            addresses = addresses or (await checked_addresses(host) if resolve else [host])
        except PrivateAddress:
            refusal = HostRefused(host, Verdict.PRIVATE)
        except HostRefused as refused:
            refusal = refused.with_traceback(None)
        else:
            with self._lock:
                self._refused.pop(host, None)
            await self._list(host, Verdict.CONTACTED)
            return addresses
        with self._lock:
            self._refused[host] = _Refused(HostRefused(host, refusal.verdict), monotonic())
            if len(self._refused) > MAX_UNTOLD:
                del self._refused[next(iter(self._refused))]
        await self._list(host, refusal.verdict)
        raise refusal

    async def check_rules(self, host: str) -> None:
        if verdict := await in_thread(self._objection, host):
            raise HostRefused(host, verdict)

    def take_refusals(self, *, since: float) -> list[HostRefused]:
        """What was refused since a call began, and anything earlier that no session has been told of."""
        with self._lock:
            found = [each for each in self._refused.values() if each.at >= since or not each.told]
            for each in found:
                each.told = True
        return [each.refusal for each in found]

    def _objection(self, host: str) -> Verdict | None:
        rules = rules_stored(self._team_id)
        if rules.allows(host):
            return None
        if rules.network == Network.LISTED:
            return Verdict.UNLISTED
        return None if SessionHost.objects.of(self._root_id).filter(host=host, granted=True) else Verdict.UNAPPROVED

    async def _list(self, host: str, verdict: Verdict) -> None:
        if self._listed.get(host) != verdict:
            await in_thread(self._store, host, verdict)
            if len(self._listed) >= MAX_LISTED:
                self._listed.clear()
            self._listed[host] = verdict

    def _store(self, host: str, verdict: Verdict) -> None:
        rows = SessionHost.objects.of(self._root_id)
        contacted = verdict == Verdict.CONTACTED
        changes = {"verdict": verdict} | ({"contacted": True} if contacted else {})
        if not rows.filter(host=host).update(**changes):
            if rows.filter(contacted=contacted).count() >= MAX_LISTED:
                return
            # Another connection was first, or the session has been deleted.
            with suppress(IntegrityError):
                SessionHost(root_id=self._root_id, host=host, **changes).save()
        feed.publish_on_commit(Session.topic_of(self._root_id), {"type": "changed"})


_gates: WeakValueDictionary[str, Gate] = WeakValueDictionary()
_gates_lock = threading.Lock()


def gate_of(session: InSession) -> Gate:
    with _gates_lock:
        return _gates.setdefault(session.root_id, Gate(session.team_id, session.root_id))
