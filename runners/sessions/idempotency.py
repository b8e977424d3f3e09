"""Lets a caller repeat a request whose reply it never got."""

import json
from collections.abc import Callable
from hashlib import sha256

from retinue.core.errors import Conflict
from runners.sessions.models import IdempotencyKey, Session
from teams.access import Actor, lock_team


def once(*, actor: Actor, key: str, request: object, act: Callable[[], Session]) -> Session:
    """Call `act` unless this caller has used the key before. Must run in a transaction."""
    if not key:
        return act()
    lock_team(actor.team_id)
    digest, request_digest = _digest([actor.user and actor.user.pk, key]), _digest(request)
    if earlier := IdempotencyKey.objects.of(actor.team_id).filter(digest=digest).first():
        if earlier.request_digest != request_digest:
            raise Conflict("idempotency_key_reused", "This Idempotency-Key was used for a different request.")
        return earlier.session
    session = act()
    IdempotencyKey(team_id=actor.team_id, digest=digest, request_digest=request_digest, session=session).save()
    return session


def _digest(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()
