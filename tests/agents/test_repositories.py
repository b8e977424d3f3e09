import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.providers.models import TeamCredential
from agents.repositories.connection import connection_of, github_connect, team_token
from agents.repositories.models import Repository
from agents.repositories.services import repository_add
from agents.repositories.variables import read_variables, write_variables
from retinue.core.errors import Invalid, Refusal
from teams.models import AuditEntry
from teams.scrubbing import stored_secrets
from tests.fixtures.repositories import SHOP, TOKEN
from tests.fixtures.skills import skill_md


def test_a_token_is_checked_and_stored_sealed(github_api, client_as, team):
    def connect(token):
        return client_as("admin").post("/t/acme/repositories/github/connect/", {"token": token}, follow=True).text

    assert "Paste the token alone" in connect("Bearer " + TOKEN)
    assert "does not accept the token" in connect("another-made-up-token")
    assert connection_of(team.pk) is None
    page = connect(TOKEN)

    assert "acme-bot" in page
    assert team_token(team.pk) == TOKEN
    assert TOKEN not in f"{page}{vars(connection_of(team.pk))}{list(AuditEntry.unscoped.values())}"


def test_saving_settings_never_replaces_another_admins_unseen(shop, client_as, team):
    admin, repository = client_as("admin"), Repository.objects.of(team.pk).get()
    url = f"/t/acme/repositories/{repository.pk}/"
    opened = admin.get(url)
    shop(setup_script="make theirs", variables="B=2\nA=1")

    def save(page):
        reply = admin.post(url, {"checks": "make mine", "_version": page.context["version"]})
        repository.refresh_from_db()
        return reply

    refused = save(opened)
    assert (repository.setup_script, repository.checks) == ("make theirs", [])
    assert all(text in refused.text for text in ("Nothing was saved", "make theirs", "make mine"))

    save(refused)
    assert (repository.setup_script, repository.checks) == ("", ["make mine"])


def test_a_repository_is_listed_once_and_only_if_it_can_be_read(github_api, actor_as):
    admin = actor_as("admin")
    with pytest.raises(Refusal, match="does not exist or is private"):
        repository_add(actor=admin, repository=SHOP)
    github_connect(actor=admin, token=TOKEN)

    assert repository_add(actor=admin, repository=SHOP).name == SHOP
    with pytest.raises(Refusal, match="already listed"):
        repository_add(actor=admin, repository=f" https://github.com/{SHOP.upper()}.git ")


def test_a_dead_token_does_not_block_a_public_repository(github, shop, skills):
    github.commit("acme/public", {"SKILL.md": skill_md("open")})
    github.revoked.add(TOKEN)

    assert skills.scan("acme/public").status_code == 200


def test_stored_secrets_are_the_teams_own_keys_and_tokens(shop, team, other_team):
    held = [
        (team, "a", "made-up-provider-key"),
        (team, "b", '{"token": "made-up-access-token", "refresh_token": "", "expires_at": null}'),
        (team, "c", "ollama"),
        (other_team, "a", "another-teams-key"),
    ]
    for owner, provider, secret in held:
        credential = TeamCredential(team=owner, provider=provider)
        credential.seal(secret)
        credential.save()

    assert set(stored_secrets(team.pk)) == {TOKEN, "made-up-provider-key", "made-up-access-token"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("A=1\njust words", "Line 2"), ("A=1\nA=2", "twice"), ("PATH=/x", "local/bin"), ("https_proxy=x", "sandbox")],
)
def test_bad_variables_are_named(text, cause):
    with pytest.raises(Invalid, match=cause):
        read_variables(text)


@given(st.dictionaries(st.from_regex(r"X_\w{0,5}", fullmatch=True, alphabet="X_ab1"), st.text("a \"'=#$\t茶")))
def test_variables_survive_the_form(variables):
    assert read_variables(write_variables(variables)) == variables
