"""The commands that take the embedded database elsewhere: into an archive, out of one, or into PostgreSQL."""

from pathlib import Path
from typing import Annotated

import typer

from retinue.cli.bootstrap import data_dir, data_folder_locked, fail, prepare, refusals_reported

NOT_EMBEDDED = (
    "With DATABASE_URL, use pg_dump and pg_restore, and keep RETINUE_MASTER_KEYS and RETINUE_SECRET_KEY with the dump. "
    "The recipe is in docs/operations.md."
)


def backup(
    path: Annotated[Path, typer.Argument(help="A new file, or a folder to put one in.")] = Path(),
) -> None:
    """Save the embedded database and its keys as one archive, while the server runs."""
    from retinue.server import backups, environment

    if environment.text("DATABASE_URL"):
        fail(NOT_EMBEDDED)
    archive = path / f"retinue-{backups.timestamp()}.tar.gz" if path.is_dir() else path
    if archive.exists():
        fail(f"{archive} exists. Choose another name, or name its folder.")
    with refusals_reported():
        backups.backup_write(data_dir=data_dir(), archive=archive)
    if environment.text("RETINUE_MASTER_KEYS"):
        typer.echo("The archive lacks RETINUE_MASTER_KEYS. Keep those too: its credentials need them.", err=True)
    typer.echo(archive)


def restore(
    archive: Annotated[Path, typer.Argument(help="What `retinue backup` made.")],
    replace: Annotated[bool, typer.Option("--replace", help="Move the present database aside.")] = False,
) -> None:
    """Put a backup into the data folder, with the server stopped."""
    from retinue.server import backups, environment

    if environment.text("DATABASE_URL"):
        fail(NOT_EMBEDDED)
    folder = data_dir()
    with data_folder_locked(folder), refusals_reported():
        if (folder / environment.DATABASE_FILE).exists() and not replace:
            fail(f"{folder} already has a database. Add --replace to move it aside, or set another RETINUE_DATA_DIR.")
        aside = backups.backup_restore(data_dir=folder, archive=archive)
    if aside:
        typer.echo(f"The earlier data is in {aside}. Delete that folder once you no longer need it.")
    typer.echo("Restored. Start the server with `retinue up`.")


def move(
    folder: Annotated[
        Path | None,
        typer.Argument(exists=True, file_okay=False, help="The embedded server's data folder. By default, this one."),
    ] = None,
) -> None:
    """Copy the embedded database into the empty PostgreSQL database at DATABASE_URL, with the server stopped."""
    from retinue.server import environment

    if not environment.text("DATABASE_URL"):
        fail("Set DATABASE_URL to the PostgreSQL database to move into. The steps are in docs/operations.md.")
    folder = folder or data_dir()
    with data_folder_locked(folder), refusals_reported():
        prepare(migrate=True)

        from retinue.server.moving import move_from

        rows = move_from(folder / environment.DATABASE_FILE)
    typer.echo(f"Copied {rows:,} rows into PostgreSQL. The SQLite database is left as it was.")
