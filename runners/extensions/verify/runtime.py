"""A round lasts from the first refused answer to a verdict, or to a person's next word."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from agents.rules.models import Approvals
from agents.rules.services import rules_in_force
from retinue.core.text import storable
from runners.checkpoints.models import Checkpoint
from runners.checkpoints.origins import origin_of
from runners.checkpoints.saving import checkpoint_of
from runners.extensions.verify import Settings, checks, ladder
from runners.extensions.verify.checks import Check, Run
from runners.extensions.verify.failures import adds_to, mentions
from runners.extensions.verify.ladder import Attempt, Step
from runners.loop.interface import Call, Draft, Effect, Extension, SendBack, Wait
from runners.publishing.receipt import CHECK_RECORD
from runners.sandbox import SandboxError
from runners.sessions.events import Need, RequestClosed
from runners.sessions.states import Verification

ATTEMPT = "verify.attempt"
ASKED = "verify.asked"
CLOSED = "verify.closed"  # ends a round
TOUCHED = "verify.touched"  # the round has had a call that may change something
BASELINE = "verify.baseline"
TOLD_OLD = "verify.told_old"
PROGRESS = "verify.progress"
VERDICT = "verify.verdict"

PATIENCE = timedelta(hours=1)
MAX_MARKS = 300
_HARMLESS = frozenset({Effect.READS, Effect.NETWORK})


class Verify(Extension):
    settings: Settings
    goes_last = True  # subagents must have finished

    def prompt(self) -> str:
        return "When you answer after changing files, the project's checks are run, and a failure comes back to you."

    def before_request(self, draft: Draft) -> Draft:
        if not draft.request.from_person:
            return draft
        if self._of_round(ATTEMPT) or self._of_round(ASKED):
            for asked in self._of_round(ASKED):
                self._ask(asked["key"], Need.model_validate(asked["need"]), PATIENCE)  # which withdraws it
            self._close()
        elif self._of_round(TOLD_OLD):
            self._close(self.session.records(CLOSED)[-1].data["tree"])
        return draft

    def before_tool(self, call: Call[Any]) -> None:
        session = self.session
        if call.effects <= _HARMLESS or not (session.repository or self._round) or self._of_round(TOUCHED):
            return
        session.record(TOUCHED, {"round": self._round}, internal=True)
        # The session may be stopped before it is checked again.
        if session.verification == Verification.VERIFIED:
            session.set_verification(Verification.NOT_CHECKED)

    def before_finish(self, answer: str) -> SendBack | Wait | None:
        session = self.session
        if (attempts := self._attempts) and attempts[-1].step == Step.ASK:
            return self._ask_for_help(attempts[-1])
        # A repository's set-up may have changed files, which is none of the agent's doing.
        if not session.records(TOUCHED) if session.repository else session.sandbox.is_empty:
            self._nothing_changed()
            return None
        session.checkpoint()
        saved = checkpoint_of(session.team_id, session.root_id)
        if saved and saved.problem:
            self._conclude(Verification.NOT_CHECKED, "", f"The changes could not be read. {saved.problem}")
            return None
        if not saved or not saved.file_count:
            self._nothing_changed()
            return None
        last = session.records(CLOSED)[-1].data if self._round else {}
        is_same = last.get("tree") == saved.tree and not attempts
        # A command may have mended what no diff shows, such as a missing package.
        if is_same and (last["verification"] == Verification.VERIFIED or not self._of_round(TOUCHED)):
            session.set_verification(Verification(last["verification"]))
            if self._of_round(TOUCHED):
                self._close(saved.tree)
            return None
        origin = origin_of(session.team_id, session.root_id)
        try:
            listed = [Check(each, each, is_listed=True) for each in origin.checks] if origin else []
            wanted = listed or checks.discover(session, saved.listing)
            allowed = self._permission(wanted, saved.tree)
            if allowed is not True:
                return allowed or None
            return self._check(wanted, answer, saved, origin.commit if origin else "", may_send_back=not is_same)
        except SandboxError as error:
            self._conclude(Verification.NOT_CHECKED, "", str(error))
            return None

    def _nothing_changed(self) -> None:
        if self._attempts or self.session.verification != Verification.NOT_CHECKED:
            self._conclude(Verification.NOT_CHECKED, "", "No changes remain.")

    def _permission(self, wanted: Sequence[Check], tree: str) -> bool | Wait:
        """Checks run code that the agent wrote, so they are commands like any other."""
        rules = rules_in_force(self.session.team_id)
        is_ruled = rules.approvals == Approvals.CHANGES
        if not wanted or (is_ruled and all(check.is_syntax for check in wanted)):
            self.session.set_verification(Verification.NOT_CHECKED)
            self._close(tree)
            return False
        key = f"checks {self._round} {len(self._attempts)}"
        asked = next((each for each in self._of_round(ASKED) if each["key"] == key), None)
        if not (is_ruled or asked):
            return True
        need = Need(subject="tool", title="Run the project's checks", detail="\n".join(c.command for c in wanted))
        ending = self._ask(key, need, rules.patience)
        if isinstance(ending, Wait):
            return ending
        if ending.outcome == "approved" and (not asked or asked["need"]["detail"] == need.detail):
            return True
        self._conclude(Verification.NOT_CHECKED, tree, "Nobody approved running the checks.")
        return False

    def _check(
        self, wanted: Sequence[Check], answer: str, saved: Checkpoint, base: str, *, may_send_back: bool
    ) -> SendBack | Wait | None:
        old: list[tuple[Check, Run]] = []
        unusable = [check.name for check in wanted if check.is_missing]
        for check in (each for each in wanted if not each.is_missing):
            if not check.is_syntax:
                self._show(f"Running {check.name}")
            run = checks.run(self.session, check, seconds=self.settings.minutes * 60)
            before = self._marks_at_start(check, run, base) if run.exit_code != 0 and base else None
            is_old = before is not None and not adds_to(run.marks, before)
            excerpt = ladder.excerpt_of(run)
            if run.exit_code != 0 or not check.is_syntax:
                facts = {"command": check.name, "exit_code": run.exit_code, "failed_before": is_old}
                self.session.record(CHECK_RECORD, facts | {"output": excerpt})
            if is_old and may_send_back and any(check.name in each["checks"] for each in self._of_round(TOLD_OLD)):
                # Told of it, the agent went on editing, so it has taken the failure on.
                return self._escalate(check, run, answer, [])
            if is_old and run.gave_verdict:
                old.append((check, run))
            elif is_old:
                unusable.append(check.name)
            elif run.exit_code != 0 and may_send_back:
                return self._escalate(check, run, answer, before or [])
            elif run.exit_code != 0:
                self._conclude(Verification.FAILED, self._tree(), f"{check.name} fails.")
                return None
        only_syntax = all(check.is_syntax for check in wanted)
        tree = saved.tree if only_syntax else self._tree()
        if old:
            names = ", ".join(check.name for check, _ in old)
            self._conclude(Verification.FAILED, tree, f"Nothing new fails, but {names} failed before this session too.")
            changed = [file.path for file in saved.listing.files]
            # A check that was only guessed often fails for want of a set-up, which is not worth a turn.
            return self._tell_once(
                [(check, run) for check, run in old if check.is_listed or mentions(run.output, changed)]
            )
        if unusable:
            self._conclude(Verification.NOT_CHECKED, tree, f"{', '.join(unusable)} cannot run to its end here.")
            return None
        if only_syntax:
            self.session.set_verification(Verification.NOT_CHECKED)
            self._close(tree)
            return None
        self._conclude(Verification.VERIFIED, tree, "Every check passed.")
        return None

    def _marks_at_start(self, check: Check, run: Run, base: str) -> list[str] | None:
        """How the check fails on the starting state. None if it passes there, or if that is unknown."""
        for known in (each.data for each in self.session.records(BASELINE) if each.data["command"] == check.command):
            # An old failure that does not explain this one may have been for want of something installed since.
            if known["marks"] is None or not adds_to(run.marks, known["marks"]) or known["for"] == run.marks:
                return list(known["marks"]) if known["marks"] is not None else None
        self._show(f"Running {check.name} on the starting state")
        before = checks.run_on_start(self.session, check, base=base, seconds=self.settings.minutes * 60)
        if before is None:
            return None
        marks = None if before.exit_code == 0 else before.marks
        self.session.record(BASELINE, {"command": check.command, "marks": marks, "for": run.marks}, internal=True)
        return marks

    def _escalate(self, check: Check, run: Run, answer: str, before: list[str]) -> SendBack | Wait | None:
        earlier, new = self._attempts, adds_to(run.marks, before)[:MAX_MARKS]
        attempt = Attempt(
            round=self._round,
            check=check.name,
            marks=new,
            claim=" ".join(answer.split())[:300],
            step=(step := ladder.next_step(check, new, earlier)),
            tree=self._tree() if step == Step.ASK else "",
            excerpt=ladder.excerpt_of(run),
        )
        self.session.set_verification(Verification.FAILED)
        self.session.record(ATTEMPT, attempt.model_dump(mode="json"), internal=True)
        self.session.record("verify.escalated", {"step": step, "command": check.name})
        if step == Step.ASK:
            return self._ask_for_help(attempt)
        return SendBack(ladder.advice(attempt, earlier, old=sorted(set(before) & set(run.marks))))

    def _ask_for_help(self, attempt: Attempt) -> SendBack | Wait | None:
        ending = self._ask(f"help {self._round}", ladder.question(attempt), PATIENCE)
        if isinstance(ending, Wait):
            return ending
        if ending.outcome != "answered" or ending.answers[0].casefold().strip(" .") == ladder.STOP.casefold():
            self._conclude(Verification.FAILED, attempt.tree, f"{attempt.check} still fails.")
            return None
        self._close()
        self._note_told([attempt.check])
        return SendBack(
            f"The check still fails. Asked how to go on, the person said: {ending.answers[0]} {ending.note}"
        )

    def _tell_once(self, old: Sequence[tuple[Check, Run]]) -> SendBack | None:
        told = {name for each in self.session.records(TOLD_OLD) for name in each.data["checks"]}
        if untold := [(check, run) for check, run in old if check.name not in told]:
            self._note_told([check.name for check, _ in untold])
            return SendBack("\n".join(ladder.failed_before(*each) for each in untold))
        return None

    def _note_told(self, names: list[str]) -> None:
        self.session.record(TOLD_OLD, {"round": self._round, "checks": names}, internal=True)

    def _ask(self, key: str, need: Need, patience: timedelta) -> RequestClosed | Wait:
        if not any(each["key"] == key for each in self._of_round(ASKED)):
            facts = {"round": self._round, "key": key, "need": need.model_dump(mode="json")}
            self.session.record(ASKED, facts, internal=True)
        return self.session.ask_person(f"verify {key}", need, patience=patience, until_message=True)

    def _show(self, text: str) -> None:
        if self.session.verification == Verification.VERIFIED:
            self.session.set_verification(Verification.NOT_CHECKED)
        self.session.record(PROGRESS, {"text": text})
        self.session.commit()

    def _tree(self) -> str:
        """Read anew, since checks may leave files behind."""
        self.session.checkpoint()
        saved = checkpoint_of(self.session.team_id, self.session.root_id)
        return saved.tree if saved and not saved.problem else ""

    def _conclude(self, verification: Verification, tree: str, note: str) -> None:
        self.session.set_verification(verification)
        self.session.record(VERDICT, {"verification": verification, "note": storable(note)})
        self._close(tree)

    def _close(self, tree: str = "") -> None:
        """The verdict holds for `tree`."""
        self.session.record(CLOSED, {"tree": tree, "verification": self.session.verification}, internal=True)

    @property
    def _round(self) -> int:
        return len(self.session.records(CLOSED))

    @property
    def _attempts(self) -> list[Attempt]:
        return [Attempt.model_validate(each) for each in self._of_round(ATTEMPT)]

    def _of_round(self, kind: str) -> list[dict[str, Any]]:
        return [each.data for each in self.session.records(kind) if each.data["round"] == self._round]
