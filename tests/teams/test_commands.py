import pytest
from typer.testing import CliRunner

from retinue.cli import bootstrap
from retinue.cli.main import app
from teams.keys import key_authenticate
from teams.models import AuditEntry, Team
from tests.fixtures.teams import PASSWORD


@pytest.fixture
def retinue(db, monkeypatch):
    """Runs a command in this process, on the test database."""
    monkeypatch.setattr(bootstrap, "prepare", lambda: None)
    return lambda *arguments: CliRunner().invoke(app, arguments)


def test_team_create_prints_the_owners_invitation(retinue, client):
    done = retinue("team", "create", " Labs", "--owner", "Owner@Example.com ")

    client.post(done.stdout.strip(), {"name": "Owner", "password": PASSWORD})

    team = Team.objects.get(slug="labs", created_by_operator=True)
    assert list(team.membership_set.values_list("user__email", "role")) == [("owner@example.com", "owner")]


def test_team_invite_replaces_a_lost_link(retinue, client):
    lost = retinue("team", "create", "labs", "--owner", "owner@example.com").stdout.strip()
    new = retinue("team", "invite", "labs", "owner@example.com", "--role", "owner").stdout.strip()

    assert (client.get(lost).status_code, client.get(new).status_code) == (404, 200)


def test_key_create_prints_the_key_alone(retinue, team):
    key = key_authenticate(retinue("key", "create", "acme").stdout.removesuffix("\n"))

    assert (key.team, key.scopes) == (team, ["sessions", "config"])
    assert AuditEntry.objects.of(team.pk).get().actor == "Command line"


def test_user_reset_works_even_for_the_operator(retinue, person, client):
    operator = person("operator")

    client.post(retinue("user", "reset", "OPERATOR@example.com").stdout.strip(), {"password": "quite another phrase"})

    operator.refresh_from_db()
    assert operator.check_password("quite another phrase")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["team", "create", "acme", "--owner", "a@example.com"], "already a team 'acme'"),
        (["team", "create", "a b", "--owner", "a@example.com"], "digits and hyphens"),
        (["team", "create", "a" * 51, "--owner", "a@example.com"], "at most 50"),
        (["team", "create", "labs", "--owner", "nobody"], "email address"),
        (["team", "invite", "acme", "a@example.com", "--role", "boss"], "member, admin, owner"),
        (["key", "create", "nobody"], "no team 'nobody'"),
        (["key", "create", "acme", "--scope", "all"], "sessions and config"),
        (["user", "reset", "nobody@example.com"], "No account"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(retinue, team, arguments, message):
    done = retinue(*arguments)

    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr
    assert (Team.objects.count(), AuditEntry.unscoped.count()) == (1, 0)
