"""The Memory page and the API."""

import pytest

from teams.models import AuditEntry
from tests.fixtures.memory import note, texts

PAGE = "/t/acme/memory/"
API = "/api/v1/teams/acme/memory"


def found(client, **params):
    return [each.text for each, _ in client.get(PAGE, params).context["rows"]]


def test_search_follows_edits_and_deletions(client_as, team):
    member = client_as("member")
    cache, queue = note(team, "The cache is Redis."), note(team, "The queue and its queued jobs are in Redis.")
    assert found(member, q="redis queues") == [queue.text, cache.text]

    member.post(f"{PAGE}{cache.pk}/", {"text": "The cache is <b>Valkey</b>.\r\n", "seen": cache.digest})
    assert (found(member, q="redis"), found(member, q="valkey")) == ([queue.text], ["The cache is <b>Valkey</b>."])
    member.post(f"{PAGE}{queue.pk}/delete/")

    assert found(member, q="redis") == []
    assert "<b>Valkey" not in member.get(PAGE).text
    assert AuditEntry.objects.of(team.pk).filter(action__startswith="note.").count() == 2


def test_an_edit_of_a_note_that_has_changed_keeps_both_texts(client_as, team):
    written = note(team, "First.")
    client_as("admin").post(f"{PAGE}{written.pk}/", {"text": "Second.", "seen": written.digest})

    page = client_as("member").post(f"{PAGE}{written.pk}/", {"text": "Third.", "seen": written.digest}).text

    assert ("Second." in page, "Third." in page, texts(team)) == (True, True, ["Second."])


@pytest.mark.parametrize(("who", "status", "left"), [("member", 302, 0), ("owner", 404, 1)])
def test_only_its_person_sees_or_changes_a_personal_note(client_as, person, team, who, status, left):
    mine = note(team, "Answer in French.", owner=person("member"))
    client = client_as(who)

    assert found(client) == found(client, q="french") == found(client, scope="personal") == [mine.text][left:]
    assert client.post(f"{PAGE}{mine.pk}/", {"text": "In Dutch.", "seen": mine.digest}).status_code == status
    assert client.post(f"{PAGE}{mine.pk}/delete/").status_code == status
    assert (len(texts(team)), AuditEntry.objects.of(team.pk).count()) == (left, 0)


def test_a_key_lists_and_searches_all_but_personal_notes(api_client, person, team, other_team):
    note(team, "Deploy on Monday.")
    note(team, "Deploy the shop with Helm.", repository="acme/shop")
    note(team, "Deploy quietly.", owner=person("owner"))
    note(other_team, "Deploy elsewhere.")
    client = api_client(["sessions"])

    def scopes(url=API, **params):
        return [each["scope"] for each in client.get(url, params or None).json()["results"]]

    assert scopes() == scopes(q="deploying helm") == ["repository", "team"]
    assert scopes(q="deploy", scope="personal") == scopes(scope="personal") == []
    assert scopes(client.get(API, {"limit": 1}).json()["next"]) == ["team"]
    assert client.get(API, {"scope": "all"}).status_code == 400
