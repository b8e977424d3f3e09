import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from agents.models import TeamCredential
from agents.providers.keycheck import find_problem
from retinue.cli.master_key import app
from retinue.core.encryption import Unreadable, reseal_all
from tests.fixtures.providers import KEY, ask

OLD, NEW = "old " * 10, "new " * 10


@pytest.fixture
def command(monkeypatch):
    monkeypatch.setattr("retinue.cli.master_key.prepare", lambda: None)
    return lambda *arguments, **options: CliRunner().invoke(app, arguments, **options)


@given(st.text(), st.sampled_from([{"team_id": 2}, {"provider": "google"}, {"base_url": "https://b.example"}]))
def test_a_secret_opens_only_in_its_own_row(secret, moved):
    row = TeamCredential(team_id=1, provider="openai", base_url="https://a.example")
    row.seal(secret)
    assert row.unseal() == secret

    vars(row).update(moved)
    with pytest.raises(Unreadable):
        row.unseal()


def test_rotation_in_the_data_folder_needs_no_restart(team, connect, command, settings, tmp_path):
    settings.RETINUE_MASTER_KEYS, settings.RETINUE_MASTER_KEYS_FILE = [], tmp_path / "master-keys"
    settings.RETINUE_MASTER_KEYS_FILE.write_text("first-key\n")
    connect("openai")

    assert command("rotate").exit_code == 0
    newest, first = settings.RETINUE_MASTER_KEYS_FILE.read_text().split()
    assert (first, settings.RETINUE_MASTER_KEYS_FILE.stat().st_mode & 0o777) == ("first-key", 0o600)
    settings.RETINUE_MASTER_KEYS_FILE.write_text(newest)
    assert find_problem() is None
    assert ask(team).reply.message.text == "Done."


def test_an_old_key_can_leave_the_environment_only_after_rotation(team, connect, command, settings):
    settings.RETINUE_MASTER_KEYS = [OLD]
    connect("openai")
    settings.RETINUE_MASTER_KEYS = [NEW]
    assert "do not match" in find_problem()
    assert command("rotate").exit_code == 1

    settings.RETINUE_MASTER_KEYS = [NEW, OLD]
    assert command("rotate").exit_code == 0
    settings.RETINUE_MASTER_KEYS = [NEW]
    assert find_problem() is None
    assert KEY in TeamCredential.objects.of(team.pk).get().unseal()


def test_a_process_with_the_wrong_key_leaves_no_trace_that_stops_the_others(connect, settings):
    settings.RETINUE_MASTER_KEYS = [OLD]
    connect("openai")
    settings.RETINUE_MASTER_KEYS = [NEW]
    assert find_problem()

    settings.RETINUE_MASTER_KEYS = [OLD]
    assert find_problem() is None


def test_wrong_keys_show_before_any_credential_is_saved(db, settings):
    settings.RETINUE_MASTER_KEYS = [OLD]
    assert find_problem() is None
    settings.RETINUE_MASTER_KEYS = [NEW]
    assert "do not match" in find_problem()


def test_rotation_does_not_undo_a_secret_saved_meanwhile(team, connect, settings, monkeypatch):
    settings.RETINUE_MASTER_KEYS = [OLD]
    connect("openai")
    settings.RETINUE_MASTER_KEYS = [NEW, OLD]
    rows, unseal = TeamCredential.objects.of(team.pk), TeamCredential.unseal

    def unseal_while_it_is_replaced(row):
        newer = rows.get()
        newer.seal("refreshed")
        newer.save()
        return unseal(row)

    monkeypatch.setattr(TeamCredential, "unseal", unseal_while_it_is_replaced)
    reseal_all()
    assert unseal(rows.get()) == "refreshed"


def test_a_lost_key_is_forgotten_only_when_asked(team, connect, command, settings):
    settings.RETINUE_MASTER_KEYS = [OLD]
    connect("openai")
    settings.RETINUE_MASTER_KEYS = [NEW]

    command("forget", input="n\n")
    assert TeamCredential.objects.of(team.pk).exists()
    command("forget", "--yes")
    assert not TeamCredential.objects.of(team.pk).exists()
    assert find_problem() is None
