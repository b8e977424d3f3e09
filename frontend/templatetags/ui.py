"""Tags and filters for every page. docs/dashboard.md describes them."""

from datetime import UTC, datetime
from decimal import Decimal

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from frontend import highlighting
from frontend.icons import ICONS
from frontend.markdown import render_markdown

register = template.Library()
register.filter("markdown", render_markdown)
register.filter("code", highlighting.code_block)
register.filter("diff", highlighting.diff_block)

UNKNOWN = "unknown"


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>', ICONS[name])


@register.filter
def tokens(count: int | None) -> str:
    if not isinstance(count, int):
        return UNKNOWN
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if round(count / size, 3) >= 1:
            return f"{count / size:.1f}".removesuffix(".0") + unit
    return str(count)


@register.filter
def cost(dollars: Decimal | None) -> str:
    """Neither an unknown cost nor a tiny one may read as free."""
    if not isinstance(dollars, Decimal | int | float):
        return UNKNOWN
    if 0 < dollars < Decimal("0.0001"):
        return "<$0.0001"
    return f"${dollars:.4f}" if 0 < dollars < Decimal("0.01") else f"${dollars:,.2f}"


@register.filter
def duration(milliseconds: float) -> str:
    if milliseconds < 1000:
        return f"{milliseconds:.0f}ms"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes}m"
    return f"{minutes}m {seconds}s" if minutes else f"{seconds}s"


@register.filter
def ago(moment: datetime | None) -> str:
    """A date, which the browser rewrites relative to now."""
    if not moment:
        return "never"
    text = f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    return format_html('<time class="nowrap" datetime="{}" data-relative>{}</time>', moment.isoformat(), text)
