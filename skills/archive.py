"""A skill's folder as one stored file: a zip whose bytes follow from the folder's paths, modes and contents alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from retinue.core.errors import NotFound


@dataclass(frozen=True)
class File:
    path: str
    executable: bool
    content: bytes = field(repr=False)

    @property
    def mode(self) -> int:
        return 0o755 if self.executable else 0o644

    @property
    def text(self) -> str | None:
        """None for a binary file, by git's own test."""
        return None if b"\0" in self.content[:8000] else self.content.decode(errors="replace")


@dataclass(frozen=True)
class Listed:
    path: str
    executable: bool
    size: int


def pack(files: Iterable[File]) -> bytes:
    packed = BytesIO()
    with ZipFile(packed, "w") as archive:
        for file in files:
            member = ZipInfo(file.path)
            member.external_attr = file.mode << 16
            archive.writestr(member, file.content, ZIP_DEFLATED, compresslevel=1)
    return packed.getvalue()


class Archive:
    def __init__(self, packed: bytes) -> None:
        self._zip = ZipFile(BytesIO(packed))
        self.listing = {
            member.filename: Listed(member.filename, bool(member.external_attr >> 16 & 0o100), member.file_size)
            for member in self._zip.infolist()
        }

    def file(self, path: str) -> File:
        if path not in self.listing:
            raise NotFound
        return File(path, self.listing[path].executable, self._zip.read(path))
