"""Questions and approvals, for templates that no view of their own prepares."""

from itertools import zip_longest
from typing import Any

from django import template

from runners.sessions import requests

register = template.Library()
register.simple_tag(requests.open_requests)
register.simple_tag(requests.count_sessions_waiting_on)


@register.filter
def questions_and_answers(record: dict[str, Any]) -> list[tuple[Any, str]]:
    return list(zip_longest(record.get("questions", ()), record["answers"], fillvalue=""))


@register.filter
def revealed(text: str) -> str:
    """Spell out characters that hide or reorder text, so that people see all that they approve."""
    return "".join(each if each.isprintable() or each in "\n\t" else f"<U+{ord(each):04X}>" for each in text)
