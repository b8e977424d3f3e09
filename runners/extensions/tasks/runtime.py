from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from retinue.core.errors import Invalid
from retinue.core.text import storable
from runners.extensions.tasks import store
from runners.extensions.tasks.graph import Graph, Task
from runners.loop.interface import Call, Effect, Extension, Result, Tool

DESCRIPTION = (
    "The plan, shared with subagents. Use it for work of several steps. add and edit take `tasks`, with short ids of "
    "your choice; `after` lists prerequisites. claim, release, drop and complete take `id`. complete needs `result`."
)
MAX_READY_NAMED = 10


def _at_most(length: int) -> AfterValidator:
    """Unlike `max_length`, this adds nothing to the schema that every request carries."""

    def check(text: str) -> str:
        if len(text) > length:
            raise ValueError(f"use at most {length} characters")
        return storable(text)

    return AfterValidator(check)


Id = Annotated[str, _at_most(60)]


class _Lenient(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)


class Step(_Lenient):
    id: Id
    title: Annotated[str, _at_most(200)]
    acceptance: Annotated[str, _at_most(4000)]
    after: list[Id] = Field(default_factory=list)

    def task(self) -> Task:
        if not (self.id and self.title and self.acceptance):
            raise Invalid("Each task needs an id, a title and acceptance criteria.")
        return Task(id=self.id, title=self.title, acceptance=self.acceptance, after=tuple(dict.fromkeys(self.after)))


class Arguments(_Lenient):
    action: Literal["list", "add", "edit", "claim", "release", "drop", "complete"]
    tasks: list[Step] = Field(default_factory=list)
    id: Id = ""
    result: Annotated[str, _at_most(8000)] = ""


class Tasks(Extension):
    def tools(self) -> Sequence[Tool[Any]]:
        effects = frozenset({Effect.COORDINATES})
        return [
            Tool(
                name="tasks",
                description=DESCRIPTION,
                arguments=Arguments,
                effects=effects,
                run=self.run,
                idempotent=True,
            )
        ]

    def essentials(self) -> Sequence[str]:
        still_open = store.open_tasks_text(self.session.team_id, self.session.root_id)
        return [f"Open tasks:\n{still_open}"] if still_open else []

    def run(self, call: Call[Arguments]) -> Result:
        session, arguments = self.session, call.arguments
        if arguments.action == "list":
            graph = store.graph_of(session.team_id, session.root_id)
            return Result(store.describe(graph, graph.tasks.values()) or "There are no tasks.")
        try:
            with store.changing(session.team_id, session.root_id) as graph:
                _apply(arguments, graph, session.id)
        except Invalid as refusal:
            return Result(refusal.detail, is_error=True)
        if arguments.action == "claim":
            task = graph.tasks[arguments.id]
            return Result(store.describe(graph, [*(graph.tasks[each] for each in task.after), task]))
        ready = ", ".join(task.id for task in graph.ready()[:MAX_READY_NAMED]) or "none"
        return Result(f"Saved. {len(graph.open_tasks)} of {len(graph.tasks)} tasks are open. Ready: {ready}.")


def _apply(arguments: Arguments, graph: Graph, session_id: str) -> None:
    tasks = [step.task() for step in arguments.tasks]
    match arguments.action:
        case "add" | "edit" if not tasks:
            raise Invalid(f"{arguments.action} needs `tasks`.")
        case "add":
            graph.add(tasks)
        case "edit":
            graph.edit(tasks, by=session_id)
        case "claim":
            graph.claim(arguments.id, by=session_id)
        case "release":
            graph.release(arguments.id, by=session_id)
        case "drop":
            graph.drop(arguments.id, by=session_id)
        case "complete":
            graph.complete(arguments.id, arguments.result, by=session_id)
