"""`retinue login`: the device authorization grant of RFC 8628, on Authlib's server."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from authlib.integrations.django_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import ClientMixin, InvalidGrantError
from authlib.oauth2.rfc8628 import (
    DEVICE_CODE_GRANT_TYPE,
    DeviceAuthorizationEndpoint,
    DeviceCodeGrant,
    DeviceCredentialDict,
)
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from retinue.core.addresses import public_url
from retinue.core.errors import Invalid, NotFound
from teams.access import Actor
from teams.models import NAME_LENGTH, SLUG_LENGTH, DeviceCode, Membership, PersonalToken, Role, User
from teams.personal_tokens import token_create
from teams.rates import within_rate
from teams.tokens import new_token, token_hash
from teams.validation import clean_name

CLIENT_ID = "retinue-cli"
LIFETIME = timedelta(minutes=10)
CODES_PER_MINUTE = 30  # asked for by one address, or tried by one person
_GONE = "No login is waiting for this code. Check it, or run `retinue login` again."


def device_find(*, user: User, user_code: str) -> DeviceCode:
    if not within_rate(f"device-try:{user.pk}", CODES_PER_MINUTE):
        raise Invalid("You have tried too many codes. Wait a minute.", attr="user_code")
    letters = re.sub("[^A-Z]", "", user_code.upper())
    device = _undecided().filter(user_code=f"{letters[:4]}-{letters[4:]}").first()
    if device is None:
        raise Invalid(_GONE, attr="user_code")
    return device


def device_approve(*, actor: Actor, device: DeviceCode) -> None:
    assert actor.user
    membership = Membership.objects.of(actor.team_id).get(user=actor.user)
    _decide(device, approved_as=membership, password_hash=token_hash(actor.user.password))


def device_deny(*, device: DeviceCode) -> None:
    _decide(device, denied=True)


def devices_collect() -> None:
    # Later than they expire, so that a terminal which still polls learns why.
    DeviceCode.objects.filter(expires_at__lt=timezone.now() - LIFETIME).delete()


def _undecided() -> QuerySet[DeviceCode]:
    return DeviceCode.objects.filter(approved_as=None, denied=False, expires_at__gt=timezone.now())


def _decide(device: DeviceCode, **decision: Any) -> None:
    if not _undecided().filter(pk=device.pk).update(**decision):
        raise Invalid(_GONE, attr="user_code")


class _CommandLine(ClientMixin):
    """The one client. It is public, so it has no secret."""

    def get_client_id(self) -> str:
        return CLIENT_ID

    def get_allowed_scope(self, scope: str | None) -> str:
        return ""

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return method == "none"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type == DEVICE_CODE_GRANT_TYPE


@dataclass
class _Authorization(DeviceAuthorizationEndpoint):
    """Made for one request, whose `name` and `team` it keeps for the page that approves it."""

    server: Any
    name: str
    team: str

    CLIENT_AUTH_METHODS = ["none"]
    EXPIRES_IN = LIFETIME.seconds
    INTERVAL = 1

    def generate_device_code(self) -> str:
        return new_token("rtn_device_")

    def get_verification_uri(self) -> str:
        return public_url() + reverse("device")

    def save_device_credential(self, client_id: str, scope: str | None, data: dict[str, Any]) -> None:
        DeviceCode.objects.create(
            code_hash=token_hash(data["device_code"]),
            user_code=data["user_code"],
            name=clean_name(self.name)[:NAME_LENGTH] or "A terminal",
            wanted_team=clean_name(self.team)[:SLUG_LENGTH],
            expires_at=timezone.now() + LIFETIME,
        )


class _Grant(DeviceCodeGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = ["none"]

    def query_device_credential(self, device_code: str) -> DeviceCredentialDict | None:
        devices = DeviceCode.objects.select_related("approved_as__team", "approved_as__user")
        device = devices.filter(code_hash=token_hash(device_code)).first()
        if device is None:
            return None
        self.device = device
        expires_at = device.expires_at.timestamp()
        return DeviceCredentialDict(client_id=CLIENT_ID, user_code=device.user_code, expires_at=expires_at)

    def query_user_grant(self, user_code: str) -> tuple[Membership | None, bool] | None:
        if membership := self.device.approved_as:
            return membership, self.device.password_hash == token_hash(membership.user.password)
        return (None, False) if self.device.denied else None

    def should_slow_down(self, credential: DeviceCredentialDict) -> bool:
        return not within_rate(f"device-poll:{self.device.pk}", 2 * 60 // _Authorization.INTERVAL)

    def delete_device_credential(self, credential: DeviceCredentialDict) -> None:
        deleted, _ = DeviceCode.objects.filter(pk=self.device.pk).delete()
        if not deleted:
            raise InvalidGrantError

    def generate_token(self, user: Any = None, *args: Any, **kwargs: Any) -> dict[str, Any]:
        actor = Actor(team=user.team, user=user.user, role=Role(user.role))
        try:
            _, secret = token_create(actor=actor, name=self.device.name)
        except NotFound:
            raise InvalidGrantError from None
        return {"access_token": secret, "token_type": "Bearer", "team": actor.team.slug, "email": actor.label}

    def save_token(self, token: dict[str, Any]) -> None:
        """`token_create` has stored it."""


class Server(AuthorizationServer):
    def __init__(self) -> None:
        super().__init__(_CommandLine, PersonalToken)
        self.register_grant(_Grant)

    def query_client(self, client_id: str) -> _CommandLine | None:
        return _CommandLine() if client_id == CLIENT_ID else None

    def offer_codes(self, *, name: str, team: str) -> None:
        self.register_endpoint(_Authorization(self, name, team))
