from runners.checkpoints.models import Checkpoint, Origin, ReviewComment
from runners.egress.models import SessionHost
from runners.sessions.models import Event, IdempotencyKey, Mail, Session, SessionFile, Snapshot
from runners.worker.models import Runner

__all__ = [
    "Checkpoint",
    "Event",
    "IdempotencyKey",
    "Mail",
    "Origin",
    "ReviewComment",
    "Runner",
    "Session",
    "SessionFile",
    "SessionHost",
    "Snapshot",
]
