from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.llm.messages import AssistantMessage, Text, Thinking, ThinkingLevel, ToolCall, ToolMessage, UserMessage
from agents.usage.sizes import message_bytes
from runners.extensions.compaction import summaries
from runners.extensions.compaction.plans import FULLEST, Planner, clipped
from runners.extensions.viewing import is_said
from runners.sessions.events import Rewrite
from runners.sessions.rewriting import notice, rewritten
from tests.agents.llm.conversation import Conversation, every_route
from tests.servers.model import ScriptedModel, call, calls, say

FIXED = 2000

sized = st.builds(lambda unit, times: unit * times, st.sampled_from("x茶"), st.sampled_from([1, 30, 600, 4000, 30_000]))


@st.composite
def conversations(draw):
    ids = count()
    messages = [UserMessage(text="The task.")]
    for _ in range(draw(st.integers(1, 14))):
        made = [
            ToolCall(id=f"c{next(ids)}", name="t", arguments=draw(sized)[:9000]) for _ in range(draw(st.integers(0, 3)))
        ]
        thought = Thinking(text=draw(sized)[:2000], opaque=draw(st.sampled_from([None, {"signature": "s"}])))
        messages.append(AssistantMessage(model="a/b", parts=(thought, Text(text="So."), *made)))
        messages += [ToolMessage(call_id=each.id, name="t", text=draw(sized)) for each in made]
        if not made or draw(st.booleans()):
            messages.append(draw(st.sampled_from([UserMessage(text=f"Also {next(ids)}."), notice(draw(sized))])))
    return messages


def plan(messages, window=40_000, essentials=()):
    return Planner(messages, window, FIXED, essentials, lambda text: "[The rest is elsewhere.]")


def assert_sound(before, after):
    waiting = []
    for message in after:
        if isinstance(message, ToolMessage):
            waiting.remove(message.call_id)
        else:
            assert not waiting
            waiting = [each.id for each in getattr(message, "calls", ())]
    assert not waiting
    assert after[0] is before[0]
    assert not isinstance(after[-1], AssistantMessage)
    assert list(filter(is_said, after)) == list(filter(is_said, before))
    assert not any(getattr(part, "is_signed", False) for each in after for part in getattr(each, "parts", ()))


@settings(max_examples=150)
@given(conversations(), st.integers(20_000, 200_000), st.lists(sized.map("Rule: {}".format), max_size=4), st.booleans())
def test_a_summary_always_fits_cuts_between_rounds_and_keeps_what_must_stay(messages, window, essentials, keep_recent):
    planner = plan(messages, window, essentials)

    cut = planner.cut(keep_recent=keep_recent)
    rewrite = cut.with_summary(summaries.digest(messages, earlier="", size=planner.summary_size))
    after = rewritten(messages, Rewrite.model_validate_json(rewrite.body()))

    assert_sound(messages, after)
    assert FIXED + message_bytes(after) <= window * FULLEST
    whole = "\n".join(message.text for message in after)
    assert all(text in whole if len(text) < 100 else text[:20] in whole for text in essentials)


@given(conversations(), st.booleans())
def test_eviction_shrinks_spares_the_latest_results_and_has_nothing_to_do_twice(messages, with_thinking):
    after = rewritten(messages, plan(messages).eviction(with_thinking=with_thinking))

    assert_sound(messages, after)
    assert len(after) == len(messages)
    assert message_bytes(after) <= message_bytes(messages)
    assert after[-1] is messages[-1]
    assert not plan(after).eviction(with_thinking=with_thinking).texts


@given(st.text(), st.integers(10, 60))
def test_clipping_never_passes_its_limit(text, most):
    assert len(clipped(text, most).encode()) <= most


def test_only_as_a_last_resort_does_a_long_message_between_the_first_and_the_last_leave():
    reply = AssistantMessage(model="a/b", parts=(Text(text="Yes."),))
    texts = ["The task.", "a" * 15_000, "Never round.", "b" * 9000, "Now this."]
    messages = [each for text in texts for each in (reply, UserMessage(text=text))][1:]

    def staying(window):
        after = rewritten(messages, plan(messages, window).cut(keep_recent=True).with_summary(""))
        return [message.text for message in after if is_said(message)]

    assert staying(80_000) == texts
    assert staying(30_000) == [texts[0], *texts[2:]]
    assert plan([UserMessage(text="a" * 29_000), reply, notice("b")], 30_000).cut(keep_recent=True) is None


@pytest.fixture(scope="module")
def server():
    with ScriptedModel() as scripted:
        yield scripted


@every_route
def test_every_provider_accepts_a_cut_after_each_of_six_rounds_and_its_summary_request(server, route):
    one = call("bash", command="ls")
    rounds = [calls(*[one] * (3 if number == 2 else 1), thinking=f"Thought {number}") for number in range(6)]
    talk = Conversation(server, route, *rounds, say("Done."))
    for _ in rounds:
        talk.turn("y" * 1500, thinking=ThinkingLevel.HIGH)
    whole = talk.messages
    starts = [place for place, message in enumerate(whole) if isinstance(message, AssistantMessage)]

    for cut in [*starts[1:], len(whole)]:
        talk.messages = [*whole[:cut], notice("Summarise.")]
        talk.ask(may_call_tools=False, thinking=ThinkingLevel.HIGH)
        talk.messages = rewritten(whole, Rewrite(cut=cut, kept=(0,), summary="So far.", thinking_from=len(whole)))
        talk.ask(thinking=ThinkingLevel.HIGH)
        assert b"Thought" not in talk.sent.raw
    talk.messages = rewritten(whole, plan(whole).eviction(with_thinking=False))
    talk.ask(thinking=ThinkingLevel.HIGH)

    assert not server.violations
