"""A device login is a row that workers poll, so it outlasts any one process."""

from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from agents.providers import environment
from agents.providers.accounts import Account, Secret, merge_models
from agents.providers.catalog import PROVIDERS, ModelInfo, Provider
from agents.providers.holders import TeamHolder
from agents.providers.listing import ListingFailed, list_models
from agents.providers.logins import oauth
from agents.providers.logins.flows import FLOWS
from agents.providers.models import DeviceLogin
from agents.providers.services import store_credential
from retinue.core.encryption import Unreadable
from retinue.core.errors import Forbidden, NotFound, Unprocessable, UpstreamFailure
from teams.access import Actor, Permission, actor_for_user, lock_as

State = DeviceLogin.State

SLOWER_SECONDS = 5


def login_start(*, actor: Actor, provider: Provider) -> DeviceLogin:
    """Any earlier attempt of the team's for this provider ends."""
    actor.require(Permission.CONFIGURE_AGENT)
    if provider.id not in FLOWS:
        raise NotFound
    if problem := environment.subscription_problem(provider):
        raise Unprocessable("login_unavailable", problem)
    try:
        started = oauth.run(FLOWS[provider.id].start())
    except (oauth.Refused, oauth.TryLater) as error:
        raise UpstreamFailure("login_unavailable", str(error)) from None
    now = timezone.now()
    login = DeviceLogin(
        team=actor.team,
        user=actor.user,
        provider=provider.id,
        user_code=started.user_code,
        link=started.verification_uri,
        interval=started.interval,
        poll_at=now + timedelta(seconds=started.interval),
        expires_at=now + timedelta(seconds=started.expires_in),
    )
    login.seal(started.device_code)
    with transaction.atomic():
        lock_as(actor, Permission.CONFIGURE_AGENT)
        DeviceLogin.objects.of(actor.team_id).filter(provider=provider.id).delete()
        login.save()
    return login


def login_get(*, actor: Actor, login_id: str) -> DeviceLogin:
    actor.require(Permission.CONFIGURE_AGENT)
    login = DeviceLogin.objects.of(actor.team_id).filter(pk=login_id).first()
    if login is None:
        raise NotFound
    return login


def login_under_way(*, actor: Actor, login_id: str) -> bool:
    actor.require(Permission.CONFIGURE_AGENT)
    return DeviceLogin.objects.of(actor.team_id).filter(pk=login_id, poll_at__isnull=False).exists()


def login_cancel(*, actor: Actor, login_id: str) -> None:
    login_get(actor=actor, login_id=login_id).delete()


def poll_due_logins() -> None:
    # Housekeeping serves every team.
    for login in DeviceLogin.unscoped.filter(poll_at__lte=timezone.now()).select_related("team", "user"):
        row = DeviceLogin.objects.of(login.team_id).filter(pk=login.pk)
        if not row.filter(poll_at=login.poll_at).update(poll_at=timezone.now() + oauth.CLAIM):
            continue
        try:
            _advance(login)
        except oauth.TryLater as error:
            _wait(login, or_else=str(error))
        except oauth.Refused as error:
            _end(login, State.FAILED, str(error))
        except Forbidden, NotFound, Unreadable:
            _end(login, State.FAILED, "The sign-in can no longer be finished by the person who began it.")


def _advance(login: DeviceLogin) -> None:
    if login.state == State.PENDING:
        if timezone.now() >= login.expires_at:
            raise oauth.Refused(oauth.EXPIRED)
        answer = oauth.run(FLOWS[login.provider].poll(login.unseal(), login.user_code))
        if isinstance(answer, oauth.Pending):
            if answer.slow_down:
                login.interval = answer.interval or login.interval + SLOWER_SECONDS
            return _wait(login, or_else=oauth.EXPIRED)
        # The vendor hands the tokens out once, so they are saved before anything else can fail.
        login.state = State.APPROVED
        login.seal(answer.model_dump_json())
        _update(login, state=login.state, sealed=login.sealed)
    return _connect(login)


def _connect(login: DeviceLogin) -> None:
    provider = PROVIDERS[login.provider]
    account = Account(
        provider,
        "team",
        environment.address_of(provider),
        Secret.model_validate_json(login.unseal()),
        headers=environment.subscription_headers(provider),
    )
    listed = _entitled_models(account) if provider.lists_models else []
    holder = TeamHolder(actor_for_user(login.user, login.team.slug))
    with holder.changing():
        # No row is left to end if the attempt was cancelled meanwhile.
        if _end(login, State.CONNECTED):
            store_credential(holder, replace(account, base_url="", listed=merge_models(listed)))


def _entitled_models(account: Account) -> list[ModelInfo]:
    """A GitHub account can sign in without having Copilot."""
    try:
        listed = list_models(account)
    except ListingFailed as failure:
        if failure.transient:
            raise oauth.TryLater(str(failure)) from None
        raise oauth.Refused(f"{failure} Check that this account has a {account.provider.label} plan.") from None
    if not listed:
        raise oauth.Refused(f"This account has no {account.provider.label} model that can call tools switched on.")
    return listed


def _wait(login: DeviceLogin, *, or_else: str) -> None:
    if timezone.now() >= login.expires_at:
        _end(login, State.FAILED, or_else)
    else:
        due = min(timezone.now() + timedelta(seconds=login.interval), login.expires_at)
        _update(login, interval=login.interval, poll_at=due)


def _end(login: DeviceLogin, state: DeviceLogin.State, problem: str = "") -> bool:
    login.seal("")
    return _update(login, state=state, problem=problem, poll_at=None, sealed=login.sealed)


def _update(login: DeviceLogin, **changes: object) -> bool:
    return bool(DeviceLogin.objects.of(login.team_id).filter(pk=login.pk).update(**changes))
