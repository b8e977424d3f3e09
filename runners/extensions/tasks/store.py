"""Reading and changing the task graph of a tree of sessions."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction

from runners.extensions.tasks.graph import Graph, Task
from runners.extensions.tasks.models import TaskGraph
from runners.sessions import inbox
from runners.sessions.events import Recorded
from runners.sessions.models import Session
from runners.sessions.states import ENDED

CHANGED = "tasks.changed"


def graph_of(team_id: int, root_id: str) -> Graph:
    stored = TaskGraph.objects.of(team_id).filter(root_id=root_id).values_list("tasks", flat=True)
    graph = Graph(Task.model_validate(task) for tasks in stored for task in tasks)
    # A child that has ended would otherwise keep its claims for ever.
    if children := {task.holder for task in graph.open_tasks} - {"", root_id}:
        ended = Session.objects.of(team_id).filter(pk__in=children, status__in=ENDED)
        graph.release_all_of(set(ended.values_list("pk", flat=True)))
    return graph


@contextmanager
def changing(team_id: int, root_id: str) -> Iterator[Graph]:
    """Hold the tree's lock, save the graph, and put its outline in the root's event log."""
    with transaction.atomic():
        root = inbox.locked(Session(id=root_id, root_id=root_id, team_id=team_id))
        graph = graph_of(team_id, root_id)
        before = dict(graph.tasks)
        yield graph
        if graph.tasks != before:
            tasks = [task.model_dump(mode="json") for task in graph.tasks.values()]
            TaskGraph(team_id=team_id, root=root, tasks=tasks).save()
            # By mail, even from the root itself, so that the records come in the order of the changes.
            inbox.send_news(root, Recorded(kind=CHANGED, data={"tasks": [_outline(task) for task in tasks]}))


def open_tasks_text(team_id: int, root_id: str) -> str:
    """The tasks that remain, or nothing if none does."""
    graph = graph_of(team_id, root_id)
    return describe(graph, graph.open_tasks)


def describe(graph: Graph, tasks: Iterable[Task]) -> str:
    lines = []
    for task in tasks:
        if not task.is_open:
            lines.append(f"[{task.id}] {task.title} (completed)\n  Result: {task.result}")
            continue
        blockers = ", ".join(graph.blockers(task))
        state = f"claimed by {task.holder}" if task.holder else f"after {blockers}" if blockers else "ready"
        lines.append(f"[{task.id}] {task.title} ({state})\n  Done when: {task.acceptance}")
    return "\n".join(lines)


def _outline(task: dict[str, Any]) -> dict[str, Any]:
    # The long texts are in the calls that wrote them. Here each change would store them all again.
    return {name: task[name] for name in ("id", "title", "status", "after", "holder")}
