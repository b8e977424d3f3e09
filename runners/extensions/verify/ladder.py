"""What the agent is told as a failure keeps returning."""

from collections.abc import Sequence
from enum import StrEnum

from retinue.core.schema import Frozen
from runners.extensions.output_trimming.folding import trimmed
from runners.extensions.verify.checks import Check, Run
from runners.extensions.verify.failures import returns
from runners.extensions.workspace.outcomes import quoted
from runners.sessions.events import Need, Question

MAX_ATTEMPTS = 8  # for one message, however the failures differ
MAX_SHOWN = 8000
STOP = "Stop here"


class Step(StrEnum):
    FIX = "fix"
    SWITCH = "switch"
    SIMPLIFY = "simplify"
    ASK = "ask"


class Attempt(Frozen):
    """An answer that a check has refused."""

    round: int
    check: str
    marks: list[str]
    claim: str
    step: Step
    tree: str
    excerpt: str


def next_step(check: Check, marks: Sequence[str], earlier: Sequence[Attempt]) -> Step:
    if len(earlier) + 1 >= MAX_ATTEMPTS:
        return Step.ASK
    repeats = sum(each.check == check.name and returns(marks, each.marks) for each in earlier)
    return list(Step)[min(repeats, len(Step) - 1)]


def excerpt_of(run: Run) -> str:
    text = trimmed(run.output)
    if len(text) > MAX_SHOWN:
        text = f"{text[: MAX_SHOWN // 4]}\n[The middle is left out.]\n{text[-MAX_SHOWN * 3 // 4 :]}"
    return f"{text.rstrip()}\n[{run.reason}]".lstrip()


def advice(attempt: Attempt, earlier: Sequence[Attempt], *, old: Sequence[str]) -> str:
    """`old` holds the lines of the failure that the starting state has too."""
    tried = quoted("\n".join(f"- {each.claim}" for each in [*earlier, attempt]))
    text = {
        Step.FIX: "Find the cause and fix it.",
        Step.SWITCH: (
            f"The same failure is back, so switch approach. These answers of yours have failed:\n{tried}\n"
            "Say what they wrongly assumed, and then try something different."
        ),
        Step.SIMPLIFY: (
            "It has now failed three times, so simplify. Undo what did not help, reproduce the failure in the "
            "smallest case, and make the smallest change that passes."
        ),
    }[attempt.step]
    known = "\n".join(old[:20])
    apart = f"\nThis part failed before the session too:\n{quoted(known)}" if old else ""
    report = quoted(f"$ {attempt.check}\n{attempt.excerpt}")
    return f"A check failed, so your answer is held back.\n{report}{apart}\n{text} Never weaken a check to pass it."


def failed_before(check: Check, run: Run) -> str:
    report = quoted(f"$ {check.name}\n{excerpt_of(run)}")
    return (
        f"A check fails, as it did before this session.\n{report}\n"
        "If your task covers this, fix it. If not, leave it, and give your answer again with a word on it."
    )


def question(attempt: Attempt) -> Need:
    return Need(
        subject="questions",
        title="A check keeps failing",
        detail=f"$ {attempt.check}\n{attempt.excerpt[-2000:]}",
        questions=(Question(text="How should the agent go on?", choices=("Keep trying", STOP)),),
    )
