import json

import pytest
from django.utils import timezone

from agents.models import UsageRecord
from runners.extensions.memory.distilling import distil_due
from runners.extensions.memory.models import Distillation, Note
from runners.extensions.memory.services import note_edit
from tests.fixtures.memory import note, run_as, switch_memory, texts
from tests.fixtures.subagents import offer_tiers
from tests.fixtures.teams import at_once
from tests.servers.model import call, fail, say

JOB = "Existing notes:"


@pytest.fixture(autouse=True)
def _memory_on(worker, actor_as):
    switch_memory(actor_as("admin"))


def proposing(*notes):
    return say(f"```json\n{json.dumps({'notes': notes})}\n```")


def number_of(word, request):
    return next(int(line.partition(".")[0]) for line in request.prompt.splitlines() if word in line)


def time_passes():
    Distillation.unscoped.filter(due_at__isnull=False).update(due_at=timezone.now())


def distil():
    time_passes()
    distil_due()


def test_each_part_of_a_finished_session_is_distilled_once_on_the_low_tier(api, model, team, actor_as):
    offer_tiers(actor_as("admin"))
    model.script("Use tabs", call("bash", command="echo from-$((6*7))"), say("Tabs it is."))
    model.script(JOB, proposing({"text": "Indent with tabs.", "scope": "team"}))
    session = api.run("Use tabs, always")["id"]
    distil_due()
    assert not texts(team)

    time_passes()
    at_once(distil_due, distil_due)
    distil()

    [request] = model.requests_for(JOB)
    assert (request.model, "Tabs it is." in request.prompt, "from-42" in request.prompt) == ("small", True, False)
    assert Note.objects.of(team.pk).get().session_ids == [session]
    assert UsageRecord.objects.of(team.pk).filter(purpose="memory").count() == 1
    api.message(session, "And no semicolons")
    api.wait(session)
    distil()
    later = model.requests_for(JOB)[1].prompt
    assert ("semicolons" in later, "always" in later, texts(team)) == (True, False, ["Indent with tabs."])


def test_stale_notes_are_merged_but_not_those_that_a_person_wrote(api, model, team, actor_as):
    note(team, "Indent with two spaces.")
    note(team, "Indent YAML with spaces.")
    edited = note(team, "Indent less.")
    note_edit(actor=actor_as("member"), note_id=edited.pk, text="Indent as the editor says.", seen=edited.digest)
    session = api.run("Indent with tabs from now on")["id"]
    merged = {"text": "Indent with tabs, except YAML.", "scope": "team"}
    model.script(
        JOB,
        lambda request: proposing(
            merged | {"replaces": [number_of(word, request) for word in ("two", "YAML", "editor")]},
            {"text": "Replaces a note that was never shown.", "replaces": [99]},
            {"text": "long " * 300},
        ),
    )

    distil()

    assert texts(team) == ["Indent as the editor says.", merged["text"]]
    kept = Note.objects.of(team.pk).get(text=merged["text"])
    assert (kept.session_ids, len(kept.replaced)) == ([session, "gone"], 2)


def test_a_private_session_yields_only_personal_notes_and_no_private_text(model, team, actor_as):
    note(team, "Indent with spaces.")
    model.script("Indent", say("For the bird of prey, tabs."))
    run_as(actor_as("member"), "Indent with tabs <private>for Falcon</private>", private=True)
    model.script(JOB, proposing({"text": "Tabs.", "scope": "team", "replaces": [1]}, {"text": "Falcon is secret."}))

    distil()

    [request] = model.requests_for(JOB)
    assert ("Falcon" in request.prompt, "bird" in request.prompt) == (False, False)
    scopes = {each.text: each.scope for each in Note.objects.of(team.pk)}
    assert scopes == {"Indent with spaces.": "team", "Tabs.": "personal"}


@pytest.mark.parametrize("reply", [say("Sure, here you go"), proposing({"text": 5}), fail(500, times=None)])
def test_a_poor_reply_stores_nothing_and_is_tried_three_times(api, model, team, reply):
    api.run("Use tabs")
    model.script(JOB, reply)

    for _ in range(4):
        distil()

    assert (len(model.requests_for(JOB)), texts(team)) == (3, [])


def test_nothing_is_distilled_once_memory_is_off(api, model, actor_as):
    api.run("Use tabs")
    switch_memory(actor_as("admin"), on=False)

    distil()

    assert not model.requests_for(JOB)
