"""A web page's own content as Markdown, without the site around it."""

from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag, UnicodeDammit
from markdownify import MarkdownConverter

from runners.extensions.documents.scripts.faithful import MARKDOWNIFY, mend_tables


def decoded(content: bytes, charset: str | None, *, is_html: bool) -> str:
    text = UnicodeDammit(content, [charset] if charset else [], is_html=is_html).unicode_markup
    return (text or "").replace("\r\n", "\n")


def main_content(html: str, url: str) -> str:
    """trafilatura finds an article but drops lists of links, so it serves only where a page marks nothing as main."""
    soup = BeautifulSoup(html, "lxml")
    title = " ".join(soup.title.get_text().split()) if soup.title else ""
    base = soup.select_one("base[href]")
    for link in soup.select("a[href]"):
        with suppress(ValueError):
            link["href"] = urljoin(urljoin(url, str(base["href"]) if base else ""), str(link["href"]))
    for unseen in soup.select("head, script, style, template, noscript, svg, img[src^='data:']"):
        unseen.extract()
    main = max(filter(_length, soup.select("main, [role=main]")), key=_length, default=None)
    text = "" if main else _article(soup, url)
    if not text:
        mend_tables(soup)
        text = MarkdownConverter(heading_style="atx", **MARKDOWNIFY).convert_soup(main or soup).strip()
    return f"Title: {title}\n\n{text}" if title and text else text


def _article(soup: BeautifulSoup, url: str) -> str:
    """Empty for a page that is mostly links, such as an index."""
    if 2 * sum(map(_length, soup("a"))) > _length(soup):
        return ""
    import trafilatura

    return trafilatura.extract(str(soup), url, output_format="markdown", include_links=True, favor_recall=True) or ""


def _length(element: Tag) -> int:
    return len(element.get_text(strip=True))
