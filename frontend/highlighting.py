from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

# Lexers are slow and some are quadratic, so longer text is shown without colours.
MAX_HIGHLIGHTED_CHARACTERS = 8_000

_FORMATTER = HtmlFormatter(nowrap=True)
_DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk", "\\": "hunk"}


def highlighted(text: str, language: str) -> SafeString:
    if not language or len(text) > MAX_HIGHLIGHTED_CHARACTERS:
        return escape(text)
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return escape(text)
    html = highlight(text, lexer, _FORMATTER)
    return mark_safe(html if text.endswith("\n") else html.removesuffix("\n"))


def code_block(text: str, language: str = "") -> SafeString:
    return format_html('<pre tabindex="0"><code>{}</code></pre>', highlighted(text, language))


def diff_block(patch: str) -> SafeString:
    """Colour a unified diff."""
    lines = ((_DIFF_LINES.get(line[:1], ""), line or " ") for line in patch.removesuffix("\n").split("\n"))
    return format_html(
        '<pre class="diff" tabindex="0">{}</pre>', format_html_join("", '<span class="{}">{}</span>', lines)
    )
