from django.utils.html import format_html

from frontend.markdown import render_markdown
from retinue.core.database import in_thread_once

# A streamed block is rendered again with each delta, so a longer one stays plain until it ends.
MAX_REDRAWN_CHARACTERS = 2000


class Draft:
    """The reply being written, sent a block at a time so that a long one costs no more for each delta."""

    def __init__(self, session_id: str) -> None:
        self._session_id = session_id
        self._number = 0
        self._text = ""

    async def add(self, text: str) -> str:
        was_long = len(self._text) > MAX_REDRAWN_CHARACTERS
        self._text += text
        html = ""
        settled, _, rest = self._text.rpartition("\n\n")
        if settled and settled.count("```") % 2 == 0:
            html = await self._block(settled)
            self._number, self._text = self._number + 1, rest
        elif was_long:
            return format_html('<span data-into="draft-{}" class="plain">{}</span>', self._number, text)
        return html + await self._block(self._text)

    async def _block(self, text: str) -> str:
        html = await in_thread_once((self._session_id, text), render_markdown, text)
        return format_html('<div id="draft-{}" data-into="draft">{}</div>', self._number, html)
