"""The rules of a task graph. A change can be repeated without harm, as a call is after a crash."""

from collections.abc import Iterable, Sequence, Set
from enum import StrEnum
from graphlib import CycleError, TopologicalSorter
from typing import Any

from retinue.core.errors import Invalid
from retinue.core.schema import Frozen

MAX_TASKS = 500


class Status(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"


class Task(Frozen):
    id: str
    title: str
    acceptance: str
    after: tuple[str, ...] = ()
    status: Status = Status.PENDING
    holder: str = ""  # the session that claimed it
    result: str = ""

    @property
    def is_open(self) -> bool:
        return self.status != Status.COMPLETED

    @property
    def definition(self) -> dict[str, Any]:
        return {"title": self.title, "acceptance": self.acceptance, "after": self.after}


class Graph:
    """A refused change raises Invalid and leaves the graph as it was."""

    def __init__(self, tasks: Iterable[Task] = ()) -> None:
        self.tasks = {task.id: task for task in tasks}

    @property
    def open_tasks(self) -> list[Task]:
        return [task for task in self.tasks.values() if task.is_open]

    def blockers(self, task: Task) -> list[str]:
        return [each for each in task.after if self.tasks[each].is_open]

    def ready(self) -> list[Task]:
        return [task for task in self.tasks.values() if task.status == Status.PENDING and not self.blockers(task)]

    def add(self, new: Sequence[Task]) -> None:
        tasks = dict(self.tasks)
        for task in new:
            if tasks.setdefault(task.id, task).definition != task.definition:
                raise Invalid(f"The id {task.id} is taken. Choose another, or edit that task.")
        if len(tasks) > MAX_TASKS:
            raise Invalid(f"A session has at most {MAX_TASKS} tasks.")
        self._adopt(tasks)

    def edit(self, changed: Sequence[Task], *, by: str) -> None:
        tasks = dict(self.tasks)
        for task in changed:
            tasks[task.id] = self._free_for(task.id, by).model_copy(update=task.definition)
        self._adopt(tasks)

    def drop(self, task_id: str, *, by: str) -> None:
        del self.tasks[self._free_for(task_id, by).id]
        for task in list(self.tasks.values()):
            self._change(task, after=tuple(each for each in task.after if each != task_id))

    def claim(self, task_id: str, *, by: str) -> None:
        self._change(self._startable(task_id, by), status=Status.IN_PROGRESS, holder=by)

    def release(self, task_id: str, *, by: str) -> None:
        self._change(self._free_for(task_id, by), status=Status.PENDING, holder="")

    def complete(self, task_id: str, result: str, *, by: str) -> None:
        if not result.strip():
            raise Invalid("Give `result`: what was done, and how it meets the acceptance criteria.")
        task = self._get(task_id)
        if (task.holder, task.result) != (by, result):
            self._change(self._startable(task_id, by), status=Status.COMPLETED, holder=by, result=result)

    def release_all_of(self, holders: Set[str]) -> None:
        for task in self.open_tasks:
            if task.holder in holders:
                self.release(task.id, by=task.holder)

    def _get(self, task_id: str) -> Task:
        if task_id not in self.tasks:
            raise Invalid(f"No task has the id {task_id!r}. List the tasks to see their ids.")
        return self.tasks[task_id]

    def _free_for(self, task_id: str, session_id: str) -> Task:
        task = self._get(task_id)
        if not task.is_open:
            raise Invalid(f"Task {task_id} is already completed.")
        if task.holder not in ("", session_id):
            raise Invalid(f"Task {task_id} is claimed by another agent ({task.holder}).")
        return task

    def _startable(self, task_id: str, session_id: str) -> Task:
        task = self._free_for(task_id, session_id)
        if blockers := self.blockers(task):
            raise Invalid(f"Task {task_id} must wait for {', '.join(blockers)}.")
        return task

    def _change(self, task: Task, **fields: Any) -> None:
        self.tasks[task.id] = task.model_copy(update=fields)

    def _adopt(self, tasks: dict[str, Task]) -> None:
        for task in tasks.values():
            if unknown := [each for each in task.after if each not in tasks]:
                raise Invalid(f"Task {task.id} comes after {', '.join(unknown)}, but no task has that id.")
        try:
            TopologicalSorter({task.id: task.after for task in tasks.values()}).prepare()
        except CycleError as cycle:
            raise Invalid(f"These tasks would wait for each other: {' -> '.join(cycle.args[1])}.") from None
        self.tasks = tasks
