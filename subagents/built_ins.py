"""The subagents that every team has. A team's changes are laid over these."""

from hashlib import sha256

from agents.providers.catalog import Tier
from subagents.definition import Definition

_GENERAL = """\
Carry out the task in full: read the code involved, make the change, and run whatever shows that it works.

- Keep to the files and the scope that the task names. Other agents may be editing other files right now, so never \
revert, reformat or commit what you did not write.
- If the task rests on something that turns out to be false, stop and report that instead of working around it.

Report what you changed, file by file, how you checked it and what you saw, and anything left undone."""

_EXPLORE = """\
Answer the question from the code. Search widely first, trying other names and spellings, then read the parts that \
matter. Ask for many searches and reads in one reply. Stop as soon as you can answer.

Report the answer first. Back each claim with path:line, and quote code only where its exact words matter. Keep what \
you read apart from what you infer. If you found nothing, say where and how you looked."""

_REVIEWER = """\
Find the faults in the change that the task describes. Start with `diff`, then read the changed code, its callers and \
its tests. Try to break it in your head: empty and extreme input, errors halfway through, two at once, input from \
someone hostile, and callers that rely on the old behaviour. Check that it does all that was asked.

Report a fault only once you have traced it through the code. For each, worst first, give path:line, the input or \
order of events that triggers it, what goes wrong, and the smallest fix. Leave out matters of taste. If you find no \
fault, say so, and say what you could not check."""

BUILT_INS = {
    "general": Definition(
        name="general",
        description="Implements and tests a self-contained change.",
        instructions=_GENERAL,
    ),
    "explore": Definition(
        name="explore",
        description="Searches and reads code to answer a question, cheaply.",
        instructions=_EXPLORE,
        model=Tier.LOW.value,
        read_only=True,
    ),
    "reviewer": Definition(
        name="reviewer",
        description="Finds faults in a change. Tell it the intent; it sees the diff.",
        instructions=_REVIEWER,
        model=Tier.HIGH.value,
        read_only=True,
    ),
}

# Changes with any upgrade that rewords a built-in.
EDITION = sha256(repr(BUILT_INS).encode()).hexdigest()
