"""What the model is told of a skill set: a skill's instructions and its files."""

import re
from pathlib import Path

from skills.archive import File
from skills.sets import Pin
from skills.source.commit import is_safe_path
from skills.source.metadata import SKILL_FILE, instructions_of

MOUNT_POINT = "/skills"
PAGE_LENGTH = 30_000

_FILES_LISTED = 100


class Unreadable(Exception):
    """The message tells the model what to ask for instead."""


def opening_tag(pin: Pin, page: int = 1) -> str:
    """Starts a page of instructions, and so shows whether the conversation holds it."""
    return f'<skill name="{pin.slug}" folder="{MOUNT_POINT}/{pin.slug}" page="{page}">'


def instructions(root: Path, pin: Pin, page: int = 1) -> str:
    folder = root / pin.slug
    body, more = _page(instructions_of((folder / SKILL_FILE).read_bytes()) or pin.description, page)
    parts = [f"{opening_tag(pin, page)}\n{body}\n</skill>", more]
    if page == 1:
        paths = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
        paths.remove(SKILL_FILE)
        if paths:
            rest = f"\nand {len(paths) - _FILES_LISTED:,} more" if len(paths) > _FILES_LISTED else ""
            parts.append(f"Its files, in {MOUNT_POINT}/{pin.slug}/:\n" + "\n".join(paths[:_FILES_LISTED]) + rest)
    return "\n\n".join(filter(None, parts))


def file_text(root: Path, pin: Pin, path: str, page: int) -> str:
    path = path.removeprefix(f"{MOUNT_POINT}/{pin.slug}/").removeprefix("./")
    if "\0" in path or not is_safe_path(path) or not (root / pin.slug / path).is_file():
        raise Unreadable(f"The skill {pin.slug} has no such file. Give a path from its list of files.")
    text = File(path, False, (root / pin.slug / path).read_bytes()).text
    if text is None:
        raise Unreadable(f"That file is not text. A command can use it at {MOUNT_POINT}/{pin.slug}/{path}.")
    return "\n\n".join(filter(None, _page(text, page)))


def _page(text: str, page: int) -> tuple[str, str]:
    """One page of the text, ending at a line's end where it can, and a note of any that follow."""
    pages = re.findall(rf"(?s).{{1,{PAGE_LENGTH}}}(?:\Z|(?<=\n))|.{{{PAGE_LENGTH}}}", text) or [""]
    if page > len(pages):
        raise Unreadable(f"There is no page {page}. The last is page {len(pages)}.")
    more = f"This is page {page} of {len(pages)}. Call `skill` with page={page + 1} to read on."
    return pages[page - 1], more if page < len(pages) else ""
