"""The end of every pull request: how the change came about, from Retinue's own records."""

import json
import re
from collections.abc import Sequence

import nh3
from django.urls import reverse
from markdown_it import MarkdownIt

from agents.usage.models import UsageRecord
from retinue.core.addresses import public_url
from retinue.core.ids import new_id
from runners.sessions import events
from runners.sessions.models import Event, Session
from skills.sets import frozen_skills

# An extension that runs a check leaves a record of this kind, with its `command` and `exit_code`.
CHECK_RECORD = "check.finished"
MAX_LISTED = 30


def receipt(root: Session, *, base: str, checks: Sequence[str]) -> str:
    usage = UsageRecord.objects.of(root.team_id).filter(root_id=root.pk, created_at__gte=root.created_at)
    calls = list(usage.values_list("model", "cost"))
    cost = f"${sum(cost or 0 for _, cost in calls):.4f}"
    if any(cost is None for _, cost in calls):
        cost = f"{cost}, and calls of unknown price" if any(cost for _, cost in calls) else "unknown"
    digest = root.snapshot.configuration.skill_set
    pins = frozen_skills(root.team_id, digest).pins.values() if digest else ()
    results = [f"{_code(command)} exited with {code}" for command, code in _checks_run(root, checks).items()]
    facts = {
        "Asked by": _code(root.started_by),
        "Session": public_url() + reverse("session-detail", args=[root.team.slug, root.pk]),
        "Base": _code(base),
        "Snapshot": _code(root.snapshot.digest),
        "Skills": _nested(sorted({_code(f"{pin.repository}@{pin.commit}") for pin in pins})),
        "Models": ", ".join(sorted({_code(model) for model, _ in calls})) or "none",
        "Checks": _nested(results),
        "Cost": cost,
    }
    return "\n".join(["---", "### Receipt", "", *(f"- **{name}:** {value}" for name, value in facts.items())])


def contained(description: str) -> str:
    """As it is, unless it leaves open a comment, a fence or an element, which would swallow the receipt."""
    follower = new_id()
    if nh3.clean(MarkdownIt().render(f"{description}\n\n{follower}")).endswith(f"<p>{follower}</p>\n"):
        return description
    fence = _fence_for(description) + "``"
    return f"{fence}\n{description}\n{fence}"


def _checks_run(root: Session, checks: Sequence[str]) -> dict[str, object]:
    """The last exit code of each check, whether an extension ran it or the agent did."""
    results: dict[str, object] = {}
    commands: dict[str, str] = {}
    kinds = (events.AssistantSaid.type, events.ToolFinished.type, events.Recorded.type)
    for event in Event.objects.of(root.pk).filter(type__in=kinds).order_by("seq").iterator():
        match event.data:
            case events.AssistantSaid(message=message):
                commands = {call.id: _command(call.arguments) for call in message.calls}
            case events.ToolFinished(call_id=call_id, details={"exit_code": int(code)}):
                if any(check in commands.get(call_id, "") for check in checks):
                    results[commands[call_id]] = code
            case events.Recorded(kind=kind, data={"command": str(command), "exit_code": code}) if kind == CHECK_RECORD:
                results[command] = code
    return results


def _command(arguments: str) -> str:
    try:
        return str(json.loads(arguments)["command"])
    except ValueError, LookupError, TypeError:
        return ""


def _nested(items: Sequence[str]) -> str:
    more = [f"and {len(items) - MAX_LISTED:,} more"] if len(items) > MAX_LISTED else []
    return "".join(f"\n  - {item}" for item in [*items[-MAX_LISTED:], *more]) or "none"


def _code(text: str) -> str:
    """A code span, in which GitHub sees no markup and mentions nobody."""
    text = " ".join(text.split())[:300]
    fence = _fence_for(text)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _fence_for(text: str) -> str:
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
