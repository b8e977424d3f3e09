"""Markdown from people, models and repositories, as HTML that runs nothing and loads nothing."""

import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore

from frontend.highlighting import highlighted

_CLEANER = nh3.Cleaner(
    tags={
        *("p", "br", "hr", "h2", "blockquote", "ul", "ol", "li", "a", "em", "strong", "s"),
        *("pre", "code", "span", "table", "thead", "tbody", "tr", "th", "td"),
    },
    attributes={"a": {"href"}, "ol": {"start"}, "h2": {"class"}, "span": {"class"}, "th": {"align"}, "td": {"align"}},
    set_tag_attribute_values={"a": {"target": "_blank"}, "table": {"tabindex": "0"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


def _fit_to_page(state: StateCore) -> None:
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):
            # The page owns its outline: the author's level sets only the size.
            if token.nesting == 1:
                token.attrSet("class", f"level-{token.tag[1]}")
            token.tag = "h2"
        elif style := token.attrGet("style"):
            token.attrs = {"align": str(style).removeprefix("text-align:")}
        for image in (child for child in token.children or () if child.type == "image"):
            # Loading an image would tell its host whatever a model put in the address.
            address = image.attrGet("src")
            image.type = "html_inline"
            image.content = format_html('<a href="{}">{}</a>', address, image.content or address)


_PARSER = MarkdownIt("js-default", {"highlight": lambda text, language, _: highlighted(text, language)})
_PARSER.core.ruler.push("fit_to_page", _fit_to_page)


def render_markdown(text: str) -> SafeString:
    return format_html('<div class="prose">{}</div>', mark_safe(_CLEANER.clean(_PARSER.render(text))))
