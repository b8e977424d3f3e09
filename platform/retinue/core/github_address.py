"""Reads a repository as people name it: `owner/name`, a clone address, or a link to a branch, folder or file."""

import re
import unicodedata
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

from retinue.core.errors import Invalid

MAX_ADDRESS_LENGTH = 4096
MAX_REF_LENGTH = 255

_PUBLIC_HOSTS = {"github.com", "www.github.com", "ssh.github.com"}
_RAW_HOST = "raw.githubusercontent.com"
_SCHEMES = {"http", "https", "ssh", "git", "git+https", "git+ssh"}
_PAGES_OF_A_REF = {"tree", "blob", "raw", "blame", "edit", "commit", "commits"}

_COMMAND = re.compile(r"^(?:git clone|gh repo clone)\s+|^github:", re.IGNORECASE)
_SCP_FORM = re.compile(r"(?:[^@/:]+@)?(?P<host>[^@/:]+):(?!//|\d+/[^/]+/[^/])/?(?P<path>.*)")
_OWNER = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
_NAME = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,100}")
# The rules of git-check-ref-format, and nothing that git could take for an option.
_BAD_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\\ud800-\udfff]|\.\.|@\{|//|^[-/]|(^|/)\.|\.lock(/|$)|[/.]$")


@dataclass(frozen=True)
class Address:
    repository: str  # owner/name
    # What a link holds after /tree/: a ref, then perhaps a path. Only the host's refs can tell where the ref ends.
    ref_and_path: tuple[str, ...] = ()


def read_address(text: str, *, github_url: str) -> Address:
    """Take the repository from `text`. Its host is checked and dropped: git only ever goes to `github_url`."""
    if len(text) > MAX_ADDRESS_LENGTH:
        raise _invalid(f"The address is over {MAX_ADDRESS_LENGTH:,} characters long.")
    home = urlsplit(github_url)
    url = _split(_COMMAND.sub("", _trimmed(text).strip("<>\"'`“”‘’")), home)
    host = url.hostname
    if host and host not in {home.hostname, _RAW_HOST, *_PUBLIC_HOSTS}:
        raise _invalid(f"Only repositories on {home.hostname} can be used, and this address is on another host.")
    path = url.path.removeprefix(home.path.rstrip("/") + "/") if host == home.hostname else url.path
    parts = [unquote(part) for part in path.split("/") if part]
    if len(parts) < 2:
        raise _invalid("Give the repository as owner/name, or paste its address.")
    owner, name, *rest = parts
    name = re.sub(r"(?i)\.git$", "", name)
    if not _OWNER.fullmatch(owner) or not _NAME.fullmatch(name):
        raise _invalid("That is not a repository's name. Give it as owner/name, or paste its address.")
    if {".", ".."} & {step for part in rest for step in part.split("/")}:
        raise _invalid("The address has a path that leaves the repository.")
    place = rest if host == _RAW_HOST else _place(rest)
    return Address(f"{owner}/{name}", tuple(step for part in place for step in part.split("/")))


def read_ref(text: str) -> str:
    """Check a typed branch, tag or commit. Empty stands for the default branch."""
    ref = _trimmed(text)
    if ref and not is_ref_name(ref):
        raise Invalid("That is not the name of a branch, tag or commit.", attr="ref")
    return ref


def is_ref_name(ref: str) -> bool:
    return 0 < len(ref) <= MAX_REF_LENGTH and not _BAD_REF.search(ref)


def _trimmed(text: str) -> str:
    """Drop what a copy from a page or a chat brings along unseen."""
    return "".join(character for character in text if unicodedata.category(character) != "Cf").strip()


def _split(text: str, home: SplitResult) -> SplitResult:
    first = text.partition("/")[0]
    if scp := _SCP_FORM.fullmatch(text):
        text = f"ssh://{scp['host']}/{scp['path']}"
    elif "://" not in text:
        if "." in first or first == home.netloc:  # no owner has a dot in its name
            text = f"https://{text}"
        elif "#" in text or "@" in text:
            raise _invalid("Give the repository as owner/name, and its branch, tag or commit separately.")
        else:
            text = re.sub(r"\s*/\s*", "/", text)
    try:
        url = urlsplit(text)
    except ValueError:
        raise _invalid("That is not a valid address.") from None
    if url.scheme and (url.scheme not in _SCHEMES or not url.hostname):
        raise _invalid("Give the repository as owner/name, or paste its HTTPS or SSH address.")
    return url


def _place(rest: list[str]) -> list[str]:
    match rest:
        case [page, *place] if page in _PAGES_OF_A_REF:
            return place
        case ["releases", "tag", *tag]:
            return ["refs", "tags", *tag]
        case ["archive", *ref, file]:
            return [*ref, file.removesuffix(".zip").removesuffix(".tar.gz")]
        case ["pull" | "compare", _, *_]:
            raise _invalid("That link is to a pull request or a comparison. Give the repository and branch instead.")
        case _:
            return []


def _invalid(detail: str) -> Invalid:
    return Invalid(detail, attr="repository")
