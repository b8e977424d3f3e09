import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinue.core.errors import Invalid
from runners.extensions.tasks import store
from runners.extensions.tasks.graph import MAX_TASKS, Graph, Status, Task
from runners.extensions.tasks.models import TaskGraph
from runners.sessions.services import session_create
from tests.fixtures.teams import at_once
from tests.servers.model import call, say

IDS = st.sampled_from("abcd")
AGENTS = st.sampled_from(["one", "two"])


def task(task_id, after=()):
    return Task(id=task_id, title=f"Do {task_id}", acceptance="It works", after=tuple(after))


def step(task_id, *after):
    return {"id": task_id, "title": f"Do {task_id}", "acceptance": "It works", "after": after}


def change(name, *arguments, **keywords):
    return st.tuples(st.just(name), st.tuples(*arguments), st.fixed_dictionaries(keywords))


TASKS = st.lists(st.builds(task, IDS, st.lists(IDS, max_size=1)), min_size=1, max_size=2)
CHANGES = st.one_of(
    change("add", TASKS),
    change("edit", TASKS, by=AGENTS),
    *(change(name, IDS, by=AGENTS) for name in ("claim", "release", "drop")),
    change("complete", IDS, st.sampled_from(["", "Done", "Done"]), by=AGENTS),
)


@settings(max_examples=150)
@given(st.lists(CHANGES, min_size=5, max_size=25))
def test_no_series_of_changes_breaks_the_graphs_rules(changes):
    graph = Graph([task("a"), task("b", "a"), task("c", "b")])
    for name, arguments, keywords in changes:
        before = dict(graph.tasks)
        try:
            getattr(graph, name)(*arguments, **keywords)
        except Invalid:
            assert graph.tasks == before
            continue
        after = dict(graph.tasks)
        if name != "drop":
            getattr(graph, name)(*arguments, **keywords)
            assert graph.tasks == after
        for old in before.values():
            if not old.is_open or old.holder not in ("", keywords.get("by")):
                new = after[old.id]
                assert (new.status, new.holder, new.result) == (old.status, old.holder, old.result)
        reachable = set()
        for _ in after:
            reachable |= {each.id for each in after.values() if set(each.after) <= reachable}
        assert reachable == set(after)
        for each in after.values():
            assert each.is_open or (each.result and not graph.blockers(each))
            assert bool(each.holder) == (each.status != Status.PENDING)


def test_the_longest_chain_fits_and_one_more_task_does_not():
    graph = Graph()
    graph.add([task(str(number), [str(number + 1)][: MAX_TASKS - 1 - number]) for number in range(MAX_TASKS)])

    with pytest.raises(Invalid, match="at most 500"):
        graph.add([task("more")])
    assert [each.id for each in graph.ready()] == ["499"]


def test_the_tool_keeps_a_plan_and_publishes_each_change(api, worker, model, team):
    model.script(
        "Plan",
        call("tasks", action="add", tasks=[step("a", "b"), step("b", "a")]),
        call("tasks", action="add", tasks=[step(1), step(2, 1)]),
        call("tasks", action="claim", id=2),
        call("tasks", action="complete", id=1),
        call("tasks", action="complete", id=1, result="Tests pass"),
        call("tasks", action="claim", id=2),
    )

    session_id = api.run("Plan")["id"]

    cycle, added, blocked, bare, _, claimed = (each["text"] for each in api.results(session_id))
    assert "wait for each other: a -> b -> a" in cycle
    assert added == "Saved. 2 of 2 tasks are open. Ready: 1."
    assert blocked == "Task 2 must wait for 1."
    assert bare.startswith("Give `result`")
    assert "Result: Tests pass" in claimed
    records = [each["data"] for each in api.events(session_id, "record") if each["data"]["kind"] == store.CHANGED]
    assert [[each["status"] for each in record["data"]["tasks"]] for record in records] == [
        ["pending", "pending"],
        ["completed", "pending"],
        ["completed", "in_progress"],
    ]
    assert store.open_tasks_text(team.pk, session_id) == f"[2] Do 2 (claimed by {session_id})\n  Done when: It works"
    tools = [each for each in model.requests[0].body["tools"] if each["function"]["name"] in ("tasks", "ask_user")]
    assert len(tools) == 2
    assert len(json.dumps(tools, separators=(",", ":"))) < 1600
    api.delete(f"/sessions/{session_id}").raise_for_status()
    assert not TaskGraph.objects.of(team.pk).exists()


def test_a_child_shares_the_graph_and_its_claims_end_with_it(api, worker, model, team):
    model.script(
        "Lead",
        call("tasks", action="add", tasks=[step("a"), step("b")]),
        call("agent", subagent="general", prompt="Help"),
    )
    model.script(
        "Help",
        call("tasks", action="complete", id="a", result="Ok"),
        call("tasks", action="claim", id="b"),
        say("Tired."),
    )

    root_id = api.run("Lead")["id"]

    assert store.open_tasks_text(team.pk, root_id) == "[b] Do b (ready)\n  Done when: It works"
    records = [each["data"] for each in api.events(root_id, "record") if each["data"]["kind"] == store.CHANGED]
    assert records[-1]["data"]["tasks"][0]["status"] == "completed"


def test_of_claims_at_once_one_wins(transactional_db, model, actor_as, team):
    root = session_create(actor=actor_as("member"))
    with store.changing(team.pk, root.pk) as graph:
        graph.add([task("a")])

    def claim(agent):
        with store.changing(team.pk, root.pk) as graph:
            graph.claim("a", by=agent)
        return agent

    results = at_once(*(partial(claim, f"agent{number}") for number in range(6)))

    assert [each for each in results if isinstance(each, str)] == [store.graph_of(team.pk, root.pk).tasks["a"].holder]
