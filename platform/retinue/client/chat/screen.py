"""Everything that the chat prints passes through here, and so is safe for a terminal."""

from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderableType
from rich.markdown import Markdown
from rich.segment import Segment
from rich.text import Text

from retinue.client.terminal import safe

# Rich's own parser takes `List<int>` for HTML, and drops it.
PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


@dataclass(frozen=True)
class _Inert:
    """Cleans what was rendered too, since Markdown can spell a control character as an entity."""

    inner: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        for text, style, _ in console.render(self.inner, options):
            yield Segment(safe(text), style and style.update_link(None))


def markdown(text: str) -> Markdown:
    rendered = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    rendered.parsed = PARSER.parse(safe(text))
    return rendered


def line(*parts: str | tuple[str, str]) -> Text:
    """One row, cut at the terminal's edge. A part is text, or text and a style."""
    text = Text.assemble(*parts, no_wrap=True, overflow="ellipsis")
    text.plain = text.plain.replace("\n", " ")
    return text


class Screen:
    def __init__(self, console: Console) -> None:
        self.console = console

    def show(self, *renderables: RenderableType) -> None:
        with self.console:
            for each in renderables:
                self.console.print(_Inert(each))

    def say(self, text: str, style: str = "dim") -> None:
        self.show(Text(safe(text), style))

    def rendered(self, renderable: RenderableType) -> list[str]:
        with self.console.capture() as capture:
            self.console.print(_Inert(renderable))
        return capture.get().splitlines()
