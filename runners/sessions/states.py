from django.db.models import TextChoices


class Status(TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class WaitingFor(TextChoices):
    PROMPT = "prompt"
    SUBAGENTS = "subagents"
    ANSWER = "answer"
    APPROVAL = "approval"
    BUDGET = "budget"
    PROVIDER = "provider"


class Verification(TextChoices):
    VERIFIED = "verified"
    FAILED = "failed"
    NOT_CHECKED = "not_checked"


class Mode(TextChoices):
    STEER = "steer"  # read between tool rounds
    QUEUE = "queue"  # read once the agent has answered


ENDED = (Status.COMPLETED, Status.FAILED, Status.CANCELLED)
