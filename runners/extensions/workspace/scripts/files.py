# pathlib takes longer to import than these tools take to run.
# ruff: noqa: PTH101, PTH103, PTH105, PTH108, PTH110, PTH113, PTH116, PTH120, PTH123
import io
import os
import stat

MAX_EDIT_BYTES = 50 * 1024 * 1024
UNDECODABLE = "\ufffd"


def read(path: str, offset: int, limit: int, max_bytes: int) -> str:
    with open_text_file(path) as file:
        if file.peek(3).startswith(b"\xef\xbb\xbf"):
            file.read(3)
        skipped = 0
        while skipped < offset - 1 and skip_line(file):
            skipped += 1
        if not file.peek(1):
            if offset > 1:
                raise SystemExit(f"Line {offset} is past the end of {path}, which has {skipped} lines.")
            return "[The file is empty.]"
        text = bytearray()
        last = skipped
        while last - skipped < limit and (line := file.readline(max_bytes + 1)):
            if len(text) + len(line) > max_bytes:
                if text:
                    break
                return (
                    f"{decode(line[:max_bytes])}\n[Line {offset} is cut at {max_bytes} bytes. "
                    f"Use bash to see the rest of it, or continue with offset={offset + 1}.]"
                )
            text += line
            last += 1
        else:
            if not file.peek(1):
                return decode(text).replace("\r\n", "\n")
        return decode(text).replace("\r\n", "\n") + f"[Lines {offset}-{last}. Continue with offset={last + 1}.]"


def write(path: str, content: str) -> str:
    data = content.encode()
    existed = os.path.exists(path)
    if path.endswith("/") or (existed and not os.path.isfile(path)):
        raise SystemExit(f"{path} is a folder or a special file. Give the path of a regular file.")
    save(path, data)
    return f"{'Replaced' if existed else 'Created'} {path} ({len(data)} bytes)."


def edit(path: str, old_text: str, new_text: str, replace_all: bool) -> str:
    import fcntl

    # Sessions that share a workspace may edit one file at the same time.
    fcntl.flock(os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY), fcntl.LOCK_EX)
    changed, count, line = replace(editable_bytes(path), old_text, new_text, replace_all)
    save(path, changed)
    return f"Edited {path} at line {line}." if count == 1 else f"Edited {path} in {count} places."


def editable_bytes(path: str) -> bytes:
    with open_text_file(path) as file:
        if os.fstat(file.fileno()).st_size > MAX_EDIT_BYTES:
            raise SystemExit(f"{path} is over {MAX_EDIT_BYTES >> 20} MB. Change it with bash.")
        return file.read()


def replace(data: bytes, old: str, new: str, replace_all: bool) -> tuple[bytes, int, int]:
    """Return the new bytes, the number of replacements and the line of the first.

    `old` may be spelt as `read` shows it: LF for CRLF, and U+FFFD for a NUL or a byte that is not UTF-8.
    """
    import re

    if old == new:
        raise SystemExit("old_text and new_text are the same, so nothing would change.")
    text = decode(data)
    # A model that spells out a CRLF in the file means the line ends that it gives.
    if "\r\n" not in old or old not in text:
        old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    literal = "\r\n" in old
    spellings = {UNDECODABLE: f"[{UNDECODABLE}\0\udc80-\udcff]"} | ({} if literal else {"\n": "\r?\n"})
    pattern = re.compile("".join(spellings.get(character) or re.escape(character) for character in old))
    first = pattern.search(text)
    if first is None:
        raise SystemExit(explain_miss(text, old))
    line = text.count("\n", 0, first.start()) + 1
    # From just inside the first match, so that an overlapping one counts too.
    second = pattern.search(text, first.start() + (2 if first[0].startswith("\r\n") else 1))
    if second and not replace_all:
        other = text.count("\n", 0, second.start()) + 1
        raise SystemExit(
            f"old_text occurs more than once, first at lines {line} and {other}. "
            "Include more of the text around it, or set replace_all."
        )
    has_crlf = "\r\n" in text and not literal

    def replacement(match: re.Match[str]) -> str:
        newline = line_end_at(text, match.start()) if has_crlf and "\n" in new else "\n"
        return respell(match[0], old, new, newline)

    text, count = pattern.subn(replacement, text)
    return text.encode(errors="surrogateescape"), count, line


def respell(found: str, old: str, new: str, newline: str) -> str:
    """Write `new` as the file would have: the lines that it shares with `old` keep the bytes that were found."""
    if found == old and newline == "\n":
        return new
    from difflib import SequenceMatcher

    found_lines, old_lines, new_lines = (io.StringIO(text, newline="\n").readlines() for text in (found, old, new))
    pieces = []
    for change, start, end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        before, after = "".join(found_lines[start:end]), "".join(new_lines[new_start:new_end])
        if change == "equal":
            pieces.append(before)
            continue
        ends = ["\r\n" if line.endswith("\r\n") else "\n" for line in found_lines[start:end] if line.endswith("\n")]
        if "\r\n" not in old:
            after = fill(after, "\n", ends if len(ends) == after.count("\n") else [newline] * after.count("\n"))
        odd = [
            character for character in before if character in (UNDECODABLE, "\0") or "\udc80" <= character <= "\udcff"
        ]
        if UNDECODABLE in after and set(odd) - {UNDECODABLE}:
            if len(odd) != after.count(UNDECODABLE):
                raise SystemExit(
                    f"The file is not UTF-8, and each {UNDECODABLE} stands for a byte that this edit could lose. "
                    "Edit the text between them, or use bash."
                )
            after = fill(after, UNDECODABLE, odd)
        pieces.append(after)
    return "".join(pieces)


def fill(text: str, placeholder: str, values: list[str]) -> str:
    return "".join(part + value for part, value in zip(text.split(placeholder), [*values, ""], strict=True))


def line_end_at(text: str, position: int) -> str:
    end = text.find("\n", position)
    if end < 0:
        end = text.rfind("\n")
    return "\r\n" if text[end - 1 : end] == "\r" else "\n"


def explain_miss(text: str, old: str) -> str:
    words = " ".join(old.split())
    if words and words in " ".join(text.split()):
        return "old_text differs from the file in its spaces, tabs or line breaks. Read the file and copy it exactly."
    return "old_text was not found. Read the file again and copy the text exactly."


def decode(data: bytes | bytearray) -> str:
    return data.decode(errors="surrogateescape")


def skip_line(file: io.BufferedReader) -> bool:
    """Pass one line without holding all of it. False at the end of the file."""
    part = first = file.readline(1 << 16)
    while part and not part.endswith(b"\n"):
        part = file.readline(1 << 16)
    return bool(first)


def open_text_file(path: str) -> io.BufferedReader:
    mode = os.stat(path).st_mode
    if stat.S_ISDIR(mode):
        raise SystemExit(f"{path} is a folder. List it with find.")
    if not stat.S_ISREG(mode):
        raise SystemExit(f"{path} is not a regular file.")
    file = open(path, "rb")  # noqa: SIM115
    start = file.peek(1)
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise SystemExit(f"{path} is UTF-16 text. Convert it with `iconv -f UTF-16 -t UTF-8` in bash.")
    # A stray NUL does not make a file binary.
    if start.count(0) > 2 + len(start) // 1000 or start.startswith(b"%PDF-"):
        raise SystemExit(f"{path} is a binary file. Inspect it with bash.")
    return file


def save(path: str, data: bytes) -> None:
    """Replace the file in one step, so that a full disk or a kill leaves the old one whole."""
    target = os.path.realpath(path)
    exists = os.path.exists(target)
    if exists and not os.access(target, os.W_OK):
        raise SystemExit(f"{path} is read-only.")
    folder = os.path.dirname(target)
    if os.path.isfile(folder):
        raise SystemExit(f"{folder} is a file, not a folder.")
    os.makedirs(folder, exist_ok=True)
    draft = f"{folder}/.retinue-{os.urandom(6).hex()}"
    try:
        with open(draft, "xb") as file:
            file.write(data)
        if exists:
            os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
        os.replace(draft, target)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
