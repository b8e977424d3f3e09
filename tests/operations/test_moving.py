"""From SQLite into PostgreSQL, and from there through the documented dump and restore."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg

from tests.fixtures.server import needs_postgresql, postgresql_database
from tests.operations.sample import SAMPLES, assert_carries_on, facts_of
from tests.server.test_up import one_line_error


def run_client(name, *arguments):
    program = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    subprocess.run([program, *arguments], check=True)


@needs_postgresql
def test_an_installation_moves_to_postgresql_and_survives_a_dump(installation, embedded, model, tmp_path):
    archive, old = max(SAMPLES.glob("*.tar.gz")), embedded("old")
    old.output("restore", str(archive))
    old.output("migrate")
    with closing(sqlite3.connect(old.data_dir / "retinue.sqlite3")) as source, source:
        source.execute("UPDATE sqlite_sequence SET seq = 40 WHERE name = 'teams_team'")  # as if later ones were deleted
        tables = [name for (name,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        counts = {name: source.execute(f"SELECT COUNT(*) FROM {name}").fetchone() for name in tables}
    del counts["sqlite_sequence"]

    assert "RETINUE_MASTER_KEYS lacks a key" in one_line_error(installation.run("move", str(old.data_dir)))
    installation.env["RETINUE_MASTER_KEYS"] = ",".join((old.data_dir / "master-keys").read_text().split())
    installation.output("move", str(old.data_dir))
    assert "already has teams" in one_line_error(installation.run("move", str(old.data_dir)))

    run_client("pg_dump", "--format=custom", f"--file={tmp_path}/dump", installation.env["DATABASE_URL"])
    with postgresql_database() as url, psycopg.connect(url, autocommit=True) as target:
        run_client("pg_restore", "--no-owner", "--single-transaction", f"--dbname={url}", f"{tmp_path}/dump")
        assert {name: target.execute(f"SELECT COUNT(*) FROM {name}").fetchone() for name in counts} == counts
        installation.env["DATABASE_URL"] = url
        assert_carries_on(installation, model, json.loads(facts_of(archive).read_text()))
        assert target.execute("SELECT id FROM teams_team WHERE slug = 'newer'").fetchone() == (41,)
