from typing import Any

from django import template

from runners.extensions.tasks.store import graph_of
from runners.sessions.models import Session

register = template.Library()


@register.simple_tag
def plan_of(session: Session) -> dict[str, Any]:
    graph = graph_of(session.team_id, session.root_id)
    return {
        "rows": [(task, graph.blockers(task)) for task in graph.tasks.values()],
        "completed": len(graph.tasks) - len(graph.open_tasks),
    }
