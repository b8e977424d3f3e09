"""Reads Markdown with YAML front matter as people really write it. Every value is text, and nothing is constructed."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from retinue.core.text import storable

MAX_FRONT_MATTER_BYTES = 32 * 1024

_MAX_EXPANDED_SIZE = 4 * MAX_FRONT_MATTER_BYTES
_MAX_NESTING = 50
_OPENING = re.compile(r"\s*(?:(?P<fence>`{3,}|~{3,})[^\n`~]*\n\s*)?---[^\S\n]*\n")
_CLOSING = re.compile(r"^(?:-{3,}|\.\.\.)[^\S\n]*$\n?", re.MULTILINE)
_KEY = re.compile(r"^[\"']?(\w[\w-]*)[\"']?[^\S\n]*[:：]", re.MULTILINE)
_COMMENT = re.compile(r"[ \t]+#.*")


class FrontMatterError(ValueError):
    """The message says, to the file's author, why it cannot be read."""


@dataclass(frozen=True)
class Document:
    fields: dict[str, str]  # top-level keys in lower case; a list or a mapping is given as its source text
    body: str
    warnings: tuple[str, ...]

    def flag(self, key: str) -> bool:
        return self.fields.get(key, "").partition("#")[0].strip().lower() in {"true", "yes", "on", "1"}


def read_document(text: str) -> Document:
    text = storable(text).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    opening = _OPENING.match(text)
    if not opening:
        raise FrontMatterError("It has no front matter. Start it with a name and a description between --- lines.")
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise FrontMatterError("Its front matter never ends. Close it with a --- line.")
    source, body = text[opening.end() : closing.start()], text[closing.end() :]
    if len(source.encode()) > MAX_FRONT_MATTER_BYTES:
        raise FrontMatterError(f"Its front matter is over {MAX_FRONT_MATTER_BYTES // 1024} KiB.")

    warnings = []
    if fence := opening["fence"]:
        warnings.append("The front matter is inside a code fence, which was ignored.")
        body = _unfenced(body, fence)
    try:
        pairs = list(_yaml_pairs(source))
    except yaml.YAMLError:
        warnings.append("The front matter is not valid YAML, so each key was read by itself.")
        pairs = list(_loose_pairs(source))
    fields: dict[str, str] = {}
    for written, value in pairs:
        key = storable(written).strip().lower()
        if key in fields:
            warnings.append(f"The key “{key[:50]}” is repeated, and its last value was used.")
        fields[key] = storable(value).strip()
    return Document(fields, body.strip("\n"), tuple(dict.fromkeys(warnings)))


def _unfenced(body: str, fence: str) -> str:
    """The fence closes either straight after the front matter or at the end of the file."""
    lines = body.strip().split("\n")
    if lines[0].strip() == fence:
        return "\n".join(lines[1:])
    return "\n".join(lines[:-1]) if lines[-1].strip() == fence else body


def _yaml_pairs(source: str) -> Iterator[tuple[str, str]]:
    events = _events(source)
    if not isinstance(next(events, None), yaml.MappingStartEvent):
        raise yaml.YAMLError
    anchored: dict[str, str] = {}
    texts = []
    depth, start = 0, 0
    for event in events:
        assert event.start_mark and event.end_mark  # noqa: PT018
        if depth == 0:
            start = event.start_mark.index
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.ScalarEvent) and event.anchor:
            anchored[event.anchor] = event.value
        if depth != 0:
            continue
        end = event.end_mark.index
        if isinstance(event, yaml.AliasEvent) and event.anchor in anchored:
            texts.append(anchored[event.anchor])
        elif not isinstance(event, yaml.ScalarEvent) or (event.tag and not event.tag.startswith("tag:")):
            texts.append(source[start:end])
        elif not event.style and (comment := _COMMENT.match(source, end)):
            texts.append(event.value + comment[0])  # “Fix issue #12” is a sentence, though YAML sees a comment
        else:
            texts.append(event.value)
    return zip(texts[::2], texts[1::2], strict=False)


def _events(source: str) -> Iterator[yaml.NodeEvent | yaml.CollectionEndEvent]:
    """Parse without recursion, adding up what aliases would expand to instead of expanding them."""
    size = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(source, Loader=yaml.CBaseLoader):
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise yaml.YAMLError
            size += sizes[event.anchor]
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            sizes[event.anchor] = _MAX_EXPANDED_SIZE  # an alias to a collection from inside it never ends
            opened.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_before = opened.pop()
            sizes[anchor] = size - size_before
        else:
            continue
        if size > _MAX_EXPANDED_SIZE:
            raise FrontMatterError("Its front matter has YAML aliases that expand too far. Write the values out.")
        if len(opened) > _MAX_NESTING:
            raise FrontMatterError(f"Its front matter is nested more than {_MAX_NESTING} levels deep.")
        yield event


def _loose_pairs(source: str) -> Iterator[tuple[str, str]]:
    """Read each key apart from the others: as YAML if it is, otherwise as the text after its colon."""
    source = textwrap.dedent(source)
    keys = list(_KEY.finditer(source))
    ends = [key.start() for key in keys[1:]] + [len(source)]
    for key, end in zip(keys, ends, strict=False):
        try:
            yield from _yaml_pairs(source[key.start() : end])
        except yaml.YAMLError:
            first, *more = source[key.end() : end].split("\n")
            lines = [re.sub(r"^\s*[|>][+-]?\s*$", "", first), *(line for line in more if not line.startswith("#"))]
            value = " ".join(line.strip() for line in lines if line.strip())
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            yield key[1], value[1:-1] if quoted else value
