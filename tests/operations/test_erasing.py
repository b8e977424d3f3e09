"""What is deleted is gone. The checks walk every model and the whole data folder, so they cover new ones too."""

import io
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection, models
from django.utils import timezone
from django.utils.module_loading import import_string

from runners.sessions import erasing
from runners.sessions.models import Session
from runners.sessions.services import session_create
from runners.sessions.states import Status
from teams.files import GRACE
from teams.models import AuditEntry, StoredFile, Team, User
from tests.fixtures.repositories import SHOP
from tests.fixtures.sessions import eventually
from tests.fixtures.skills import skill_md
from tests.fixtures.subagents import WAIT, delegate
from tests.isolation import things
from tests.servers.model import call, held, say

WORD = things.PRIVATE_WORD
# The tables that hold nothing of any one team. A new table must be listed here, or go with its team.
SHARED = {
    "account", "auth", "contenttypes", "mfa", "sessions", "socialaccount",
    "agents.KeyWitness", "agents.PlatformCredential", "agents.PlatformPreferences",
    "runners.Runner", "teams.AuthenticatorSecret", "teams.Installation", "teams.User",
}  # fmt: skip
# These name a deleted session by its id alone.
OUTLIVE_SESSIONS = {"agents.UsageRecord", "agents.UsageDay", "agents.Tally", "teams.AuditEntry"}


def goes_with(model, owner, seen=()):
    return model is owner or any(
        field.remote_field.on_delete is models.CASCADE and goes_with(field.related_model, owner, (*seen, model))
        for field in model._meta.concrete_fields
        if field.is_relation and field.related_model not in seen
    )


def team_tables():
    return [model for model in apps.get_models() if not SHARED & {model._meta.label, model._meta.app_label}]


def tables_holding(text):
    def holds(model):
        rows = model._base_manager.values_list()
        return any(text in str(bytes(each) if isinstance(each, memoryview) else each) for row in rows for each in row)

    return {model._meta.label for model in apps.get_models() if holds(model)}


@pytest.fixture
def data_dir(settings, tmp_path):
    settings.RETINUE_DATA_DIR = tmp_path / "data"
    settings.RETINUE_DATA_DIR.mkdir()
    return settings.RETINUE_DATA_DIR


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def keep_house(worker, settings):
    """What the worker's timer does within two hours."""
    StoredFile.unscoped.update(stored_at=timezone.now() - 2 * GRACE)
    for path in settings.RETINUE_HOUSEKEEPING:
        import_string(path)()
    worker._discard_stray_workspaces()


def work(api, model, **fields):
    model.script(
        f"Root {WORD}",
        call("write", path=f"{WORD}.txt", content=WORD),
        delegate(f"Child {WORD}", "Explore"),
        WAIT,
        say(WORD),
    )
    attached = [("files", (f"{WORD}.md", io.BytesIO(WORD.encode())))]
    started = api.post("/sessions", data={"prompt": f"Root {WORD}", **fields}, files=attached).raise_for_status()
    assert api.wait(started.json()["id"])["result"] == WORD
    return started.json()["id"]


def test_every_table_goes_with_its_team():
    assert [model._meta.label for model in team_tables() if not goes_with(model, Team)] == []


def test_deleting_a_session_leaves_nothing_of_it(data_dir, worker, api, model, settings):
    before = files_in(data_dir)
    session = work(api, model)
    assert {"runners.Event", "runners.Checkpoint", "teams.StoredFile"} <= tables_holding(WORD)
    assert files_in(data_dir) > before

    api.delete(f"/sessions/{session}").raise_for_status()
    keep_house(worker, settings)

    assert tables_holding(WORD) == set()
    assert tables_holding(session) <= OUTLIVE_SESSIONS
    assert not StoredFile.unscoped.exists()
    assert files_in(data_dir) == before
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with open(connection.settings_dict["NAME"], "rb") as database:  # noqa: PTH123
            assert f"Child {WORD}".encode() not in database.read()


def test_deleting_a_team_stops_it_and_leaves_nothing_of_it(
    data_dir, worker, api, model, settings, shop, skills, actor_as, client_as, other_team
):
    kept = session_create(actor=actor_as("outsider"))
    counts = {
        table: table._base_manager.filter(team=other_team).count() for table in team_tables() if hasattr(table, "team")
    }
    before, owner = files_in(data_dir), actor_as("owner")
    skills.install({"notes/SKILL.md": skill_md("notes")})
    work(api, model, repository=SHOP)
    model.script("Stay", at_work := held())
    api.start("Stay")
    at_work.wait_arrived()
    for make in (things.token, things.provider_slug, things.subagent_id, things.server_id, things.note_id):
        make(owner)
    assert {name.partition("/")[0] for name in files_in(data_dir) - before} >= {"mirrors", "skills", "workspaces"}
    dashboard, url = client_as("owner"), "/t/acme/settings/data/"
    assert "Type acme to delete" in dashboard.post(url, {"slug": "other"}).text

    assert dashboard.post(url, {"slug": " Acme "}).status_code == 302

    assert (dashboard.get(url).status_code, api.get("/sessions").status_code) == (404, 401)
    eventually(lambda: not worker._runs and not Team.objects.filter(pk=owner.team_id).exists())
    keep_house(worker, settings)
    assert {table: table._base_manager.count() for table in counts} == counts
    assert tables_holding(WORD) == set()
    assert files_in(data_dir) == before
    assert Session.unscoped.get() == kept
    assert User.objects.filter(email="owner@example.com").exists()


def test_retention_deletes_only_trees_that_have_been_idle_for_that_long(model, team, actor_as, client_as):
    def session(who="member", *, idle_days, status=Status.COMPLETED, parent=None):
        made, then = session_create(actor=actor_as(who)), timezone.now() - timedelta(days=idle_days)
        tree = {"parent": parent, "root_id": parent.pk} if parent else {}
        Session.unscoped.filter(pk=made.pk).update(status=status, created_at=then, updated_at=then, **tree)
        return made

    session(idle_days=40, parent=session(idle_days=31))
    delegating = session(idle_days=40)
    kept = {delegating, session(idle_days=1, parent=delegating), session(idle_days=29)}
    kept |= {session(idle_days=40, status=Status.RUNNING), session("outsider", idle_days=400)}
    erasing.erase_expired_sessions()
    assert Session.unscoped.count() == len(kept) + 2

    assert client_as("owner").post("/t/acme/settings/data/", {"days": 0}).status_code == 200
    assert client_as("owner").post("/t/acme/settings/data/", {"days": 30}).status_code == 302
    erasing.erase_expired_sessions()

    assert set(Session.unscoped.all()) == kept
    assert AuditEntry.objects.of(team.pk).latest("pk").target == "1 idle for 30 days"
