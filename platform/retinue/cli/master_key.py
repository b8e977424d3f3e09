import os
from pathlib import Path
from typing import Annotated

import typer

from retinue.cli.bootstrap import fail, prepare

app = typer.Typer(help="Manage the keys that encrypt credentials.", no_args_is_help=True)


@app.command()
def rotate() -> None:
    """Encrypt every credential anew, while the server runs.

    The data folder's key is replaced by a new one. With RETINUE_MASTER_KEYS, the first key in it is used.
    """
    prepare()

    from django.conf import settings
    from filelock import FileLock

    from agents.providers.keycheck import find_problem
    from retinue.core.encryption import reseal_all
    from retinue.core.keys import master_keys, new_key

    if problem := find_problem():
        fail(problem)
    if not settings.RETINUE_MASTER_KEYS:
        # The old keys stay: a request may be sealing with one right now, and older backups need them.
        with FileLock(f"{settings.RETINUE_MASTER_KEYS_FILE}.lock"):
            _replace(settings.RETINUE_MASTER_KEYS_FILE, "\n".join([new_key(), *master_keys(), ""]))
    rotation = reseal_all()
    typer.echo(f"Encrypted {rotation.resealed} saved secrets with the newest key.")
    if rotation.unreadable:
        fail(f"{rotation.unreadable} could not be decrypted, because they were altered. Save or remove them again.")


@app.command()
def forget(yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Delete the credentials whose master key is lost, so that Retinue starts again."""
    prepare()

    from agents.providers.keycheck import forget_unreadable

    if not yes:
        typer.confirm("Delete every credential that the present master keys cannot read?", abort=True)
    typer.echo(f"Deleted {forget_unreadable()} saved secrets. Admins can now save their credentials again.")


def _replace(path: Path, text: str) -> None:
    """The new key must be on the disk before the database depends on it."""
    import tempfile

    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        # The command may run as root beside a server that does not.
        os.fchown(draft.fileno(), path.stat().st_uid, -1)
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)
