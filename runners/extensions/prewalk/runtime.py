from dataclasses import replace
from datetime import timedelta
from enum import StrEnum
from typing import Any

from agents.providers.catalog import Tier
from agents.providers.choice import ModelChoice
from agents.providers.selection import resolve_tier
from agents.providers.setup import setup_for
from runners.extensions.prewalk import Settings
from runners.extensions.subagents.offers import offer_named
from runners.extensions.subagents.runtime import AgentArguments, ControlArguments
from runners.extensions.tasks.store import open_tasks_text
from runners.loop.interface import Call, Deny, Draft, Effect, Extension, Result, Wait
from runners.sessions.events import Need
from subagents.sets import offers

PHASE = "prewalk.phase"
SWITCHED = "prewalk.switched"
APPROVAL_PATIENCE = timedelta(hours=24)

PROMPT = (
    "Before you edit, explore and write the whole plan with `tasks`. Name the files and the checks in each task, "
    "so that someone who has read less than you could finish it. Then make the first edit."
)
CARRY_ON = "The plan is set and its first edit is made. Work through the open tasks in the same manner."


class Phase(StrEnum):
    """Each message from a person starts at PLANNING again."""

    PLANNING = "planning"
    REFUSED = "refused"  # for the rest of one reply, so that its other edits do not ask again
    APPROVED = "approved"
    HANDED_OVER = "handed_over"
    KEPT = "kept"  # the session's model does it all


class Prewalk(Extension):
    settings: Settings

    @property
    def phase(self) -> Phase:
        phases = self.session.records(PHASE)
        return Phase(phases[-1].data["phase"]) if phases else Phase.PLANNING

    def prompt(self) -> str:
        return PROMPT

    def before_request(self, draft: Draft) -> Draft:
        if draft.request.from_person or self.phase == Phase.REFUSED:
            self._enter(Phase.PLANNING, why="for the new request")
        if self.phase != Phase.HANDED_OVER:
            return draft
        if draft.overflowed:
            self._enter(Phase.KEPT, why="as the conversation outgrew the cheaper model")
            return draft
        return replace(draft, model=ModelChoice.model_validate(self.session.records(PHASE)[-1].data["model"]))

    def before_tool(self, call: Call[Any]) -> Deny | Wait | None:
        if not self.settings.approve_plan or not self._may_change(call):
            return None
        if self.phase == Phase.REFUSED:
            return Deny("The plan was not approved.")
        return self._ask_approval(call.key) if self.phase == Phase.PLANNING else None

    def after_tool(self, call: Call[Any], result: Result) -> Result:
        edited = call.tool.effects == {Effect.WRITES} and not result.is_error
        if edited and self.phase in (Phase.PLANNING, Phase.APPROVED) and self._plan():
            if cheaper := self._cheaper_model():
                self.session.record(
                    PHASE, {"phase": Phase.HANDED_OVER, "model": cheaper.model_dump(mode="json")}, internal=True
                )
                self.session.record(SWITCHED, {"model": cheaper.ref, "why": "to carry out the plan"}, text=CARRY_ON)
            else:
                self._enter(Phase.KEPT)
        return result

    def _may_change(self, call: Call[Any]) -> bool:
        session = self.session
        match call.arguments:
            case AgentArguments(subagent=name):
                offer = offer_named(offers(session.team_id, session.configuration.subagent_set), name)
                return offer is not None and not offer.read_only
            case ControlArguments(action="send"):
                return True
        return bool(call.effects & {Effect.WRITES, Effect.RUNS})

    def _enter(self, phase: Phase, *, why: str = "") -> None:
        if self.phase == Phase.HANDED_OVER:
            self.session.record(SWITCHED, {"model": self.session.model.ref, "why": why})
        if self.phase != phase:
            self.session.record(PHASE, {"phase": phase}, internal=True)

    def _plan(self) -> str:
        return open_tasks_text(self.session.team_id, self.session.root_id)

    def _ask_approval(self, key: str) -> Deny | Wait | None:
        if not (plan := self._plan()):
            return Deny("Write the plan with `tasks` first. A person approves it before any edit or command.")
        need = Need(subject="plan", title="Carry out this plan?", detail=plan)
        ending = self.session.ask_person(f"plan {key}", need, patience=APPROVAL_PATIENCE, until_message=True)
        if isinstance(ending, Wait):
            return ending
        note = f" Their note: {ending.note}" if ending.note else ""
        if ending.outcome == "approved":
            text = f"A person approved the plan.{note}" if note else ""
            self.session.record(PHASE, {"phase": Phase.APPROVED}, text=text, internal=True)
            return None
        self._enter(Phase.REFUSED)
        if ending.outcome == "denied":
            return Deny(f"A person rejected the plan. Change it before you edit, or stop.{note}")
        if ending.outcome == "withdrawn":
            return Deny("A message came instead of an approval. It follows.")
        return Deny("Nobody approved the plan. Change nothing, and give the plan as your answer.")

    def _cheaper_model(self) -> ModelChoice | None:
        setup, own = setup_for(self.session.team_id), self.session.model
        candidate = resolve_tier(setup, Tier(self.settings.tier), own).choice
        tiers = [
            account.tier(model.name) if (account := setup.of_kind(model.account).get(model.provider)) else None
            for model in (candidate, own)
        ]
        # Where a tier is unknown, so is which of the two is cheaper.
        ranks = [list(Tier).index(tier) for tier in tiers if tier]
        return candidate if len(ranks) == 2 and ranks[0] < ranks[1] else None
