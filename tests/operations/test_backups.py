import errno
import json
import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from retinue.core.errors import Invalid
from retinue.server.backups import backup_restore, backup_write
from tests.deployment import ROOT
from tests.fixtures.server import ON_POSTGRESQL
from tests.operations.sample import SAMPLES, assert_carries_on, facts_of, fill
from tests.server.test_up import one_line_error

pytestmark = pytest.mark.skipif(ON_POSTGRESQL, reason="the embedded default is tried in the SQLite run")


def query(installation, sql):
    with closing(sqlite3.connect(installation.data_dir / "retinue.sqlite3")) as database, database:
        return database.execute(sql).fetchall()


def test_a_backup_of_a_running_server_carries_on_elsewhere(installation, embedded, model, tmp_path):
    facts = fill(installation, model)
    installation.output("master-key", "rotate")

    archive = Path(installation.output("backup", str(tmp_path)))

    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    assert "exists" in one_line_error(installation.run("backup", str(archive)))
    assert "already running" in one_line_error(installation.run("restore", "--replace", str(archive)))
    installation.process.kill()
    elsewhere = embedded("elsewhere")
    elsewhere.output("restore", str(archive))
    assert_carries_on(elsewhere, model, facts)


@pytest.mark.parametrize("archive", sorted(SAMPLES.glob("*.tar.gz")), ids=lambda path: path.name)
def test_the_database_of_each_version_opens_and_its_sessions_continue(embedded, model, archive):
    installation = embedded("upgraded")
    installation.output("restore", str(archive))

    assert_carries_on(installation, model, json.loads(facts_of(archive).read_text()))


def test_a_restore_loses_nothing_that_was_there(installation, tmp_path):
    archive = Path(installation.output("backup", str(tmp_path)))
    query(installation, "CREATE TABLE later (id)")
    whole = archive.read_bytes()

    assert "--replace" in one_line_error(installation.run("restore", str(archive)))
    for damaged in (b"not an archive", whole[:-4], whole[:-8] + bytes(8)):
        (tmp_path / "damaged").write_bytes(damaged)
        assert "damaged, or" in one_line_error(installation.run("restore", "--replace", str(tmp_path / "damaged")))
    assert query(installation, "SELECT * FROM later") == []

    installation.output("restore", "--replace", str(archive))

    assert not query(installation, "SELECT 1 FROM sqlite_master WHERE name = 'later'")
    [aside] = installation.data_dir.glob("replaced-*")
    assert {"retinue.sqlite3", "master-keys", "secret-key"} <= {path.name for path in aside.iterdir()}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root restores for someone else")
def test_what_root_restores_belongs_to_the_servers_user(installation, embedded, tmp_path):
    archive, elsewhere = installation.output("backup", str(tmp_path)), embedded("elsewhere")
    elsewhere.data_dir.mkdir()
    os.chown(elsewhere.data_dir, 1234, -1)

    elsewhere.output("restore", archive)

    assert {path.name for path in elsewhere.data_dir.iterdir() if path.stat().st_uid != 1234} == set()


def test_a_restore_that_cannot_move_a_folder_aside_changes_nothing(installation, tmp_path, monkeypatch):
    archive, rename = tmp_path / "backup.tar.gz", Path.rename
    backup_write(data_dir=installation.data_dir, archive=archive)
    (installation.data_dir / "workspaces").mkdir()
    before = set(installation.data_dir.iterdir())

    def as_if_mounted(path, target):
        if path.name == "workspaces":
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", as_if_mounted)
    with pytest.raises(Invalid, match="workspaces cannot be moved aside"):
        backup_restore(data_dir=installation.data_dir, archive=archive)

    assert set(installation.data_dir.iterdir()) == before


def test_an_older_database_is_backed_up_first_and_a_newer_one_is_refused(installation):
    step_back = [sys.executable, ROOT / "manage.py", "migrate", "sessions", "zero"]
    subprocess.run(step_back, env=installation.env, capture_output=True, check=True)
    older = query(installation, "SELECT app, name FROM django_migrations")

    installation.output("migrate")

    assert len(query(installation, "SELECT * FROM django_migrations")) == len(older) + 1
    query(
        installation, "INSERT INTO django_migrations (app, name, applied) VALUES ('teams', '9999_later', '2040-01-01')"
    )
    assert "newer version of Retinue" in one_line_error(installation.run("up", "--port", "0"))
    [before] = installation.data_dir.glob("backups/*")
    installation.output("restore", "--replace", str(before))
    assert query(installation, "SELECT app, name FROM django_migrations") == older


def test_a_backup_that_cannot_be_made_says_why(installation, embedded, tmp_path):
    assert "no database" in one_line_error(embedded("empty").run("backup", str(tmp_path)))
    assert "No such file" in one_line_error(installation.run("backup", str(tmp_path / "missing/backup.tar.gz")))
    assert "pg_dump" in one_line_error(installation.run("backup", DATABASE_URL="postgres:///retinue"))
