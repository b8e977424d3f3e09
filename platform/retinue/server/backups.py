"""The embedded database and its keys, as one archive. Uses no ORM, so it also serves where Retinue will not start."""

import os
import shutil
import sqlite3
import tarfile
import tempfile
import zlib
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from retinue.core.errors import Invalid
from retinue.server.environment import DATABASE_FILE

KEY_FILES = ("secret-key", "master-keys")
# What belongs to one database. Workspaces would be ahead of a restored one's transcripts.
_REPLACED = (
    *(DATABASE_FILE + suffix for suffix in ("", "-wal", "-shm")),
    *KEY_FILES,
    *("runner-id", "workspaces", "mirrors", "skills"),
)


def timestamp() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}"


def backup_write(*, data_dir: Path, archive: Path) -> None:
    """Safe beside a running server. The archive appears whole or not at all, readable by its owner alone."""
    database = data_dir / DATABASE_FILE
    if not database.exists():
        raise Invalid(f"There is no database in {data_dir}. Set RETINUE_DATA_DIR as the server has it.")
    try:
        with tempfile.TemporaryDirectory(dir=archive.parent, prefix=".backup-") as scratch:
            copy, draft = Path(scratch, DATABASE_FILE), Path(scratch, "archive")
            with closing(sqlite3.connect(database, timeout=30)) as source:
                source.execute("VACUUM INTO ?", [str(copy)])
            # The keys come second: a rotation only adds to them, so they fit the copy.
            with tarfile.open(draft, "w:gz", compresslevel=1) as tar:
                for path in filter(Path.exists, [copy, *(data_dir / name for name in KEY_FILES)]):
                    tar.add(path.resolve(), path.name, filter=_private)
            _settle(draft)
            draft.replace(archive)
    except (OSError, sqlite3.Error) as error:
        raise Invalid(f"{archive} could not be written: {getattr(error, 'strerror', None) or error}.") from None


def backup_restore(*, data_dir: Path, archive: Path) -> Path | None:
    """The caller holds the data folder's lock. Returns the folder into which the earlier data was moved, if any."""
    with tempfile.TemporaryDirectory(dir=data_dir, prefix=".restore-") as scratch:
        try:
            _unpack(archive, Path(scratch))
        except (tarfile.TarError, EOFError, zlib.error, sqlite3.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or "it is damaged, or was not made by `retinue backup`"
            raise Invalid(f"{archive} cannot be restored: {cause}. Nothing was changed.") from None
        aside = _set_aside(data_dir)
        # The database comes last, so that it is never there without its keys.
        for path in filter(Path.exists, (Path(scratch, name) for name in (*KEY_FILES, DATABASE_FILE))):
            # The command may run as root for a server that does not.
            os.chown(path, data_dir.stat().st_uid, -1)
            _settle(path)
            path.replace(data_dir / path.name)
    return aside


def _unpack(archive: Path, folder: Path) -> None:
    with tarfile.open(archive, "r:gz") as tar:
        for member in tar:
            if member.name in (DATABASE_FILE, *KEY_FILES) and member.isfile() and (content := tar.extractfile(member)):
                with (folder / member.name).open("wb") as file:
                    shutil.copyfileobj(content, file)
        # gzip checks its sum only at the end, which tar stops short of.
        while tar.fileobj.read(1 << 20):
            pass
    with closing(sqlite3.connect(folder / DATABASE_FILE)) as database:
        database.execute("SELECT 1 FROM django_migrations")


def _set_aside(data_dir: Path) -> Path | None:
    earlier = [data_dir / name for name in _REPLACED if (data_dir / name).exists()]
    if not earlier:
        return None
    aside = Path(tempfile.mkdtemp(dir=data_dir, prefix=f"replaced-{timestamp()}-"))
    for path in earlier:
        try:
            path.rename(aside / path.name)
        except OSError as error:
            for moved in list(aside.iterdir()):
                moved.rename(data_dir / moved.name)
            aside.rmdir()
            raise Invalid(
                f"{path} cannot be moved aside: {error.strerror}. Nothing was changed. "
                "If it is a volume of its own, unmount it first."
            ) from None
    return aside


def _private(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mode, member.uid, member.gid, member.uname, member.gname = 0o600, 0, 0, "", ""
    return member


def _settle(path: Path) -> None:
    path.chmod(0o600)
    with path.open("rb") as file:
        os.fsync(file.fileno())
