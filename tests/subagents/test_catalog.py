from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retinue.core.errors import Conflict, Invalid, Refusal
from runners.sessions import snapshot
from runners.sessions.services import session_create, session_delete
from subagents import catalog, sets
from subagents.built_ins import BUILT_INS
from subagents.definition import MAX_CUSTOM, MAX_LENGTHS, Definition, cleaned, folded
from subagents.models import Override, Subagent, SubagentSet
from teams.models import AuditEntry
from tests.fixtures.teams import at_once

URL = "/api/v1/teams/acme/subagents"
SCRIBE = {"name": "Scribe", "description": "Writes docs.", "instructions": "Be brief."}


def refusal(response):
    error = response.json()["errors"][0]
    return response.status_code, error["code"], error["attr"]


def create(actor, name):
    return catalog.subagent_create(actor=actor, **SCRIBE | {"name": name})


def test_a_key_manages_custom_subagents_and_never_meets_a_built_in(api_client, team):
    api = api_client(["config"])
    created = api.post(URL, SCRIBE)
    url = f"{URL}/{created.json()['id']}"

    assert created.status_code == 201
    assert created.json().keys() == {"id", "name", "description", "instructions", "model", "created_at", "updated_at"}
    assert api.get(URL).json() == {"results": [created.json()], "next": None}
    assert api.patch(url, {"model": " LOW "}).json()["model"] == "low"
    assert api.patch(url, {"name": "SCRIBE"}).json()["model"] == "low"
    assert refusal(api.put(url, {"name": "x", "description": "y"})) == (400, "required", "instructions")
    assert api.put(url, SCRIBE).json()["model"] == "inherit"
    assert api.get(url).json()["updated_at"] > created.json()["updated_at"]
    assert {api.generic(method, f"{URL}/explore").status_code for method in ("GET", "PATCH", "PUT", "DELETE")} == {404}
    assert api.delete(url).status_code == 204
    assert api.get(url).status_code == 404
    assert AuditEntry.objects.of(team.pk).filter(action__startswith="subagent.").count() == 5


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"name": "  sCRIBE "}, (409, "name_taken", "name")),
        ({"name": "Ｓcribe"}, (409, "name_taken", "name")),
        ({"name": "Explore"}, (409, "name_taken", "name")),
        ({"name": "Scri\u200bbe"}, (400, "invalid", "name")),
        ({"model": "sonnet"}, (400, "invalid", "model")),
        ({"model": "openai/no-such-model"}, (400, "invalid", "model")),
        ({"instructions": " \n"}, (400, "invalid", "instructions")),
        ({"read_only": True}, (400, "invalid", "read_only")),
        *(({field: "茶" * (most + 1)}, (400, "invalid", field)) for field, most in MAX_LENGTHS.items()),
    ],
)
def test_refusals_name_the_field_and_store_nothing(api_client, team, fields, expected):
    api = api_client()
    api.post(URL, SCRIBE)

    assert refusal(api.post(URL, SCRIBE | {"name": "other"} | fields)) == expected
    assert Subagent.objects.of(team.pk).count() == 1


def test_what_people_really_write_is_kept_as_written(api_client):
    api = api_client()
    longest = {field: "茶" * MAX_LENGTHS[field] for field in SCRIBE}
    templated = {"name": "C# (.NET) & C++/CLI: v4.8", "description": "<example>\na\n</example>"}
    templated["instructions"] = "    {{ x }} ${y} {0} %s"

    for fields in (longest, templated, SCRIBE | {"name": "C++ (.NET) & C#/CLI: v4.8"}):
        assert fields.items() <= api.post(URL, fields).json().items()


@given(st.text(min_size=1, max_size=20))
def test_a_name_is_stable_under_cleaning_and_case(text):
    try:
        name = cleaned("name", text)
    except Invalid:
        return
    assert cleaned("name", name) == name
    assert folded(name.lower()) == folded(f" {name} ") == folded(folded(name))


@pytest.mark.django_db(transaction=True)
def test_concurrent_creates_stop_at_exactly_fifty(team, actor_as):
    admin = actor_as("admin")
    for number in range(MAX_CUSTOM - 3):
        create(admin, f"early {number}")

    results = at_once(*(partial(create, admin, f"late {number}") for number in range(7)))

    assert [each.code for each in results if isinstance(each, Refusal)] == ["subagent_limit"] * 4
    assert Subagent.objects.of(team.pk).count() == MAX_CUSTOM


@pytest.mark.django_db(transaction=True)
def test_one_of_several_writers_gets_a_name(actor_as):
    admin = actor_as("admin")
    other = create(admin, "other")

    results = at_once(
        partial(create, admin, "scout"),
        partial(create, admin, "SCOUT"),
        partial(catalog.subagent_update, actor=admin, subagent_id=other.pk, fields={"name": "Scout"}),
        partial(catalog.built_in_update, actor=admin, key="explore", fields={"name": "sCout"}),
    )

    assert [each.code for each in results if isinstance(each, Refusal)] == ["name_taken"] * 3


def test_only_overridden_fields_are_stored_and_a_reset_never_collides(team, actor_as):
    admin, default = actor_as("admin"), BUILT_INS["explore"]
    stored = Override.objects.of(team.pk).values_list("fields", flat=True)
    as_a_browser_sends_it = default.instructions.replace("\n", "\r\n")

    catalog.built_in_update(actor=admin, key="explore", fields={"name": "scout", "instructions": as_a_browser_sends_it})
    catalog.built_in_update(actor=admin, key="explore", fields={"model": "high"})
    assert list(stored.all()) == [{"name": "scout", "model": "high"}]
    catalog.built_in_update(actor=admin, key="explore", fields={"model": "low"})
    assert list(stored.all()) == [{"name": "scout"}]
    with pytest.raises(Conflict):
        create(admin, "Explore")
    with pytest.raises(Conflict):
        catalog.built_in_update(actor=admin, key="general", fields={"name": "explore"})

    catalog.built_in_reset(actor=admin, key="explore")
    assert catalog.built_in_list(actor=admin) == BUILT_INS
    assert create(admin, "scout")


def test_freezing_takes_one_query_until_the_catalog_or_retinue_changes(
    team, actor_as, django_assert_num_queries, monkeypatch
):
    create(actor_as("admin"), "scribe")
    first = sets.current_set(team.pk)
    with django_assert_num_queries(1):
        assert sets.current_set(team.pk) == first

    monkeypatch.setitem(BUILT_INS, "general", Definition(name="general", description="New.", instructions="Newer."))
    monkeypatch.setattr(sets, "EDITION", "next")

    assert sets.instructions_of(team.pk, sets.current_set(team.pk).digest, "general") == "Newer."
    assert sets.instructions_of(team.pk, first.digest, "general") != "Newer."


def test_a_past_set_lives_as_long_as_a_session_names_it(team, actor_as, model):
    admin = actor_as("admin")
    session = session_create(actor=admin)
    create(admin, "scribe")
    current = sets.current_set(team.pk)

    sets.collect_unused()
    assert SubagentSet.objects.of(team.pk).count() == 2
    session_delete(actor=admin, session=session)
    snapshot.collect_unused()
    sets.collect_unused()
    assert list(SubagentSet.objects.of(team.pk)) == [current]


@pytest.mark.parametrize("built_in", [True, False])
def test_two_admins_do_not_overwrite_each_other_unawares(client_as, actor_as, built_in):
    custom = catalog.subagent_create(actor=actor_as("admin"), name="scribe", description="d", instructions="i")
    url = f"/t/acme/agent/subagents/{'built-in/general' if built_in else custom.pk}/"
    admin, owner = client_as("admin"), client_as("owner")
    fields = {"name": "writer", "description": "d", "_version": admin.get(url).context.get("version", "")}
    assert owner.post(url, fields | {"instructions": "Theirs."}).status_code == 302

    refused = admin.post(url, fields | {"instructions": "Mine."})

    assert all(words in refused.text for words in ("Nothing was saved", "Theirs.", "Mine."))
    assert "Theirs." in admin.get(url).text
    admin.post(url, fields | {"instructions": "Mine.", "_version": refused.context["version"]})
    assert "Mine." in admin.get(url).text
