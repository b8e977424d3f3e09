from runners.sessions.models import Event, IdempotencyKey, Mail, Session, Snapshot
from runners.worker.models import Runner

__all__ = ["Event", "IdempotencyKey", "Mail", "Runner", "Session", "Snapshot"]
