"""Reads an agent's Markdown file, as other coding agents keep them, into the fields of a subagent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agents.providers.catalog import Tier, tier_of
from agents.providers.setup import setup_for
from retinue.core.errors import Invalid
from retinue.core.frontmatter import FrontMatterError, read_document
from subagents.definition import INHERIT, MAX_LENGTHS, known_model

MAX_FILE_LENGTH = 2 * MAX_LENGTHS["instructions"]

_ALIASES = {"haiku": Tier.LOW, "sonnet": Tier.MEDIUM, "opus": Tier.HIGH, "fable": Tier.XHIGH}
_RESTRICTIONS = {"tools", "allowed-tools", "disallowedtools", "permission", "permissionmode", "readonly"}
_COMMENT = re.compile(r"\s+#.*")


@dataclass(frozen=True)
class Pasted:
    fields: dict[str, str]
    notes: list[str]  # what the person should check before saving


def read_agent_file(team_id: int, text: str) -> Pasted:
    if len(text) > MAX_FILE_LENGTH:
        raise Invalid(f"This file is too long: instructions can have {MAX_LENGTHS['instructions']:,} characters.")
    try:
        document = read_document(text)
    except FrontMatterError as error:
        raise Invalid(f"This file cannot be read. {error}") from None
    fields = {field: document.fields.get(field, "") for field in ("name", "description")}
    fields["instructions"] = document.body
    notes = [*document.warnings, *(f"The file gives no {field}." for field, value in fields.items() if not value)]

    written = _COMMENT.sub("", document.fields.get("model", "")[: MAX_LENGTHS["model"]]) or INHERIT
    fields["model"] = INHERIT if written == INHERIT else next(_readings(team_id, written), INHERIT)
    if fields["model"].casefold() != written.casefold():
        notes.append(f"The model “{written}” became {fields['model']}.")
    if _RESTRICTIONS & document.fields.keys():
        notes.append("The file's limits on tools do not carry over: a custom subagent can edit files and run commands.")
    return Pasted(fields, notes)


def _readings(team_id: int, written: str) -> Iterator[str]:
    """What the file may mean by its model, best first. It can be an id, an alias, a display name or a list of them."""
    accounts = setup_for(team_id).accounts
    for entry in re.split(r"[,\n]", written):
        name = "-".join(re.sub(r"\(.*", "", entry).strip("[]-'\" \t").split())
        for ref in (name, *(f"{provider_id}/{name}" for provider_id in accounts)):
            try:
                yield known_model(team_id, ref)
            except Invalid:
                continue
        if tier := tier_of(name.lower()):
            yield tier.value
        yield from (tier.value for alias, tier in _ALIASES.items() if alias in name.lower())
