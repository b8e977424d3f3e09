"""What a SKILL.md says about its skill."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass

from retinue.core.frontmatter import MAX_FRONT_MATTER_BYTES, FrontMatterError, read_document
from skills import limits

SKILL_FILE = "SKILL.md"

_SPECIFIED_DESCRIPTION_LENGTH = 1024
_OUTSIDE_PATH = re.compile(r"\.\./(?<![\w./]\.\./)")
# Direction overrides and tag characters, which can hide an instruction from the person who reviews it.
_INVISIBLE = re.compile("[\u202d\u202e\U000e0020-\U000e007e]")
_CLAUDE_VARIABLE = re.compile(r"\$\{?CLAUDE_(?:PLUGIN_ROOT|PLUGIN_DATA|SKILL_DIR|PROJECT_DIR)")


@dataclass(frozen=True)
class Metadata:
    name: str
    slug: str
    description: str
    model_invocable: bool
    warnings: tuple[str, ...]


def read_metadata(content: bytes, *, folder_name: str) -> Metadata:
    """Raises FrontMatterError, with the reason, if the file does not describe a skill."""
    text = content.decode(errors="replace")
    is_utf8 = text.encode() == content
    try:
        document = read_document(text)
    except FrontMatterError:
        _refuse_colour_codes(text)
        if is_utf8 and "\0" not in text[:2]:
            raise
        raise FrontMatterError("No front matter could be read, and it is not UTF-8 text. Save it as UTF-8.") from None

    description = _one_line(document.fields.get("description", ""))
    if not description:
        _refuse_colour_codes(text)
        raise FrontMatterError("Its front matter has no description, which tells the agent when to use the skill.")
    if len(description) > limits.DESCRIPTION_LENGTH:
        limit = limits.DESCRIPTION_LENGTH
        raise FrontMatterError(f"Its description has {len(description):,} characters, and the limit is {limit:,}.")
    declared = _one_line(document.fields.get("name", ""))
    name = declared or _one_line(folder_name) or "skill"
    slug = slug_of(name) or slug_of(folder_name) or f"skill-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    model_invocable = not document.flag("disable-model-invocation")

    findings = {
        "SKILL.md is not UTF-8, so some characters were replaced. Save it as UTF-8.": not is_utf8,
        "SKILL.md has invisible characters, which the agent reads though you cannot.": _INVISIBLE.search(text),
        "The front matter has no name, so the folder's name is used.": not declared,
        f"The name was cut to {limits.NAME_LENGTH} characters.": len(name) > limits.NAME_LENGTH,
        "The text after # in the name was read as part of it.": " #" in declared,
        f"The description is over the usual {_SPECIFIED_DESCRIPTION_LENGTH:,} characters.": (
            len(description) > _SPECIFIED_DESCRIPTION_LENGTH
        ),
        f"It is hidden from the model (disable-model-invocation) until a person sends /{slug}.": not model_invocable,
        "The instructions refer to ../, and nothing outside the skill's folder is imported.": (
            _OUTSIDE_PATH.search(document.body)
        ),
        "The instructions use a CLAUDE_ path variable, which is not set. The agent is told the skill's folder.": (
            _CLAUDE_VARIABLE.search(document.body)
        ),
    }
    warnings = (*document.warnings, *(warning for warning, applies in findings.items() if applies))
    return Metadata(name[: limits.NAME_LENGTH], slug, description, model_invocable, warnings)


def instructions_of(content: bytes) -> str:
    return read_document(content.decode(errors="replace")).body


def slug_of(name: str) -> str:
    """The name as a folder and as a /command. It keeps the letters, marks and digits of any script."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name[: limits.NAME_LENGTH]).casefold())
    words = "".join(character if unicodedata.category(character)[0] in "LMN" else " " for character in folded).split()
    # A folder's name holds 255 bytes, one short of 64 characters of some scripts.
    return "-".join(words)[: limits.SLUG_LENGTH].encode()[:255].decode(errors="ignore").rstrip("-")


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _refuse_colour_codes(text: str) -> None:
    if "\x1b[" in text[:MAX_FRONT_MATTER_BYTES]:
        raise FrontMatterError("It holds a terminal's colour codes, which hide its front matter. Save it without them.")
