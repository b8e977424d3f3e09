"""A team's admins and the operator manage providers in the same way. A holder says whose they are."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from django.db.models import QuerySet

from agents.providers.accounts import Account
from agents.providers.catalog import ModelInfo
from agents.providers.choice import AccountKind
from agents.providers.models import Credential, PlatformCredential, Preferences, TeamCredential, TeamPreferences
from agents.providers.setup import changing_platform, changing_team, described, load_platform, setup_for
from agents.signals import budget_raised
from retinue.core.errors import Forbidden
from teams import audit
from teams.access import Actor, Permission, lock_as
from teams.models import User


class Holder(ABC):
    kind: AccountKind

    @property
    @abstractmethod
    def may_change(self) -> bool: ...

    @abstractmethod
    def require(self) -> None:
        """Refuse someone who may not make changes."""

    @abstractmethod
    def described(self, provider_id: str) -> list[ModelInfo]:
        """What this holder has entered about a provider's models."""

    @abstractmethod
    def changing(self) -> AbstractContextManager[Preferences]: ...

    @abstractmethod
    def accounts(self) -> Mapping[str, Account]:
        """The account in use for each provider."""

    @abstractmethod
    def credentials(self) -> QuerySet[Credential]: ...

    @abstractmethod
    def new_credential(self) -> Credential: ...

    @abstractmethod
    def record(self, action: str, target: str, **details: object) -> None: ...

    @abstractmethod
    def resume_sessions(self) -> None:
        """Let sessions that wait on a budget try again."""

    def saved_account(self, provider_id: str) -> Account | None:
        """The account of a credential that this holder saved."""
        account = self.accounts().get(provider_id)
        return account if account and account.kind == self.kind and account.credential_id else None


@dataclass
class TeamHolder(Holder):
    actor: Actor
    kind = "team"

    @property
    def may_change(self) -> bool:
        return self.actor.can(Permission.CONFIGURE_AGENT)

    def described(self, provider_id: str) -> list[ModelInfo]:
        return described(setup_for(self.actor.team_id).preferences, provider_id)

    def require(self) -> None:
        self.actor.require(Permission.CONFIGURE_AGENT)

    @contextmanager
    def changing(self) -> Iterator[TeamPreferences]:
        with changing_team(self.actor.team_id) as preferences:
            lock_as(self.actor, Permission.CONFIGURE_AGENT)
            yield preferences

    def accounts(self) -> Mapping[str, Account]:
        return setup_for(self.actor.team_id).accounts

    def credentials(self) -> QuerySet[Credential]:
        return TeamCredential.objects.of(self.actor.team_id)

    def new_credential(self) -> Credential:
        return TeamCredential(team_id=self.actor.team_id)

    def record(self, action: str, target: str, **details: object) -> None:
        audit.record(actor=self.actor, action=action, target=target, details=details)

    def resume_sessions(self) -> None:
        budget_raised.send(None, team_id=self.actor.team_id)


@dataclass
class PlatformHolder(Holder):
    user: User
    kind = "platform"

    @property
    def may_change(self) -> bool:
        return self.user.is_operator

    def described(self, provider_id: str) -> list[ModelInfo]:
        return described(load_platform().preferences, provider_id)

    def require(self) -> None:
        if not self.may_change:
            raise Forbidden("Only the operator can do this.")

    def changing(self) -> AbstractContextManager[Preferences]:
        self.require()
        return changing_platform()

    def accounts(self) -> Mapping[str, Account]:
        return load_platform().accounts

    def credentials(self) -> QuerySet[Credential]:
        return PlatformCredential.objects.all()

    def new_credential(self) -> Credential:
        return PlatformCredential()

    def record(self, action: str, target: str, **details: object) -> None:
        audit.record_in_each_team(user=self.user, action=f"platform_{action}", target=target)

    def resume_sessions(self) -> None:
        # The platform's prices concern every team, and only one with preferences can have a budget.
        for team_id in TeamPreferences.unscoped.values_list("team_id", flat=True):
            budget_raised.send(None, team_id=team_id)
