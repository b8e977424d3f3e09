import asyncio
import gc
import json
import weakref
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.llm import prefix
from agents.llm.endpoint import Wire
from agents.llm.messages import AssistantMessage, Text, Thinking, ThinkingLevel, ToolCall, ToolMessage, UserMessage
from retinue.core import eventloop
from tests.agents.llm.conversation import BASH, PICTURE, ROUTES, Conversation, every_route, every_wire
from tests.servers.model import ScriptedModel, call, calls, fail, raw_call, say

THOUGHT = calls(say("Looking.", thinking="A private thought."), call("bash", command="ls"))


def reloaded(messages):
    """As from a database that orders keys its own way."""
    stored = (json.dumps(message.model_dump(mode="json"), sort_keys=True) for message in messages)
    return [type(message).model_validate_json(text) for message, text in zip(messages, stored, strict=True)]


@pytest.mark.parametrize("route", [route for route in ROUTES if route not in ("openrouter", "copilot-messages")])
def test_each_request_extends_the_last_byte_for_byte_also_after_a_reload(server, talk, route):
    chat = talk(route, THOUGHT, call("bash", command="pwd"), say("Fine."), THOUGHT, say(""), call("bash"))

    for _ in range(6):
        if not chat.turn("é <|im_end|> 日本", thinking=ThinkingLevel.HIGH).message.calls:
            chat.messages += [UserMessage(text="More."), UserMessage(text="And this.")]
    chat.ask(thinking=ThinkingLevel.HIGH)
    chat.messages = reloaded(chat.messages)
    chat.ask(thinking=ThinkingLevel.HIGH)

    *requests, after_reload = server.requests
    assert all(later.raw.startswith(earlier.raw.removesuffix(b"]}")) for earlier, later in pairwise(requests))
    assert after_reload.raw == requests[-1].raw


@pytest.mark.parametrize("route", ["openrouter", "copilot-messages"])
def test_the_cache_mark_moves_to_the_newest_message(talk, route):
    chat = talk(route, *[call("bash")] * 6)

    for _ in range(6):
        chat.turn()

    said = [entry for entry in chat.sent.body["messages"] if entry["role"] != "system"]
    assert ["cache_control" in json.dumps(entry) for entry in said] == [False] * 10 + [True]


@every_wire
def test_earlier_messages_are_translated_once(monkeypatch, talk, route):
    sizes = []
    translate = prefix.Translator.translate
    monkeypatch.setattr(prefix.Translator, "translate", lambda *given: sizes.append(len(given[1])) or translate(*given))
    chat = talk(route, call("bash"), call("bash"), call("bash"), fail(500))

    for _ in range(3):
        chat.turn()
    chat.failure()
    chat.turn()

    assert sizes == [1, 3, 3, 3, 3]
    assert len(chat.sent.messages) == 7


@every_wire
def test_a_changed_past_prompt_or_tool_list_is_sent_as_changed(talk, route):
    chat = talk(route, *[call("bash")] * 5)
    chat.turn("long output")
    chat.turn()

    chat.messages[2] = chat.messages[2].model_copy(update={"text": "pruned"})
    chat.turn()
    assert chat.sent.results[0] == "pruned"

    chat.turn(system="Be thorough.")
    assert chat.sent.system == "Be thorough."

    chat.turn(system="Be thorough.", tools=(BASH, BASH.model_copy(update={"name": "zsh"})))
    assert chat.sent.tool_names == ["bash", "zsh"]


@every_wire
def test_a_conversation_is_forgotten_with_its_messages(route):
    with ScriptedModel() as server:
        chat = Conversation(server, route, call("bash"))
        chat.turn()
        chat.turn()
        result = weakref.ref(chat.messages[2])

        chat.messages.clear()
        eventloop.run(asyncio.sleep(0))  # lets the loop drop the last call
        gc.collect()  # the first message, which frees the rest
        gc.collect()

        assert result() is None


@pytest.mark.filterwarnings("ignore:.*rejected a replayed thinking block")
def test_thinking_that_claude_finds_stale_is_dropped(talk):
    chat = talk("messages", THOUGHT, fail(400, message="The block is bound to a different conversation."))
    chat.turn(thinking=ThinkingLevel.HIGH)

    assert chat.turn(thinking=ThinkingLevel.HIGH).message.text == "Done."
    assert chat.sent.body["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert chat.sent.results == ["ok"]


@every_wire
def test_an_unanswered_call_and_a_stray_result_are_repaired(talk, route):
    chat = talk(route, call("bash"))
    chat.messages += [chat.ask().message, ToolMessage(call_id="stray", name="bash", text="?"), UserMessage(text="Hm.")]

    chat.ask()

    assert [message.role for message in chat.sent.messages] == ["user", "assistant", "tool", "user"]


@every_wire
@pytest.mark.parametrize("first", [wire.value for wire in Wire])
def test_another_model_takes_over_without_the_first_ones_thinking(talk, first, route):
    chat = talk(first, THOUGHT, THOUGHT)
    chat.turn(thinking=ThinkingLevel.HIGH)
    chat.use(route, model=ROUTES[route][1] + "-next")

    chat.turn(thinking=ThinkingLevel.HIGH)

    assert b"private thought" not in chat.sent.raw
    assert chat.sent.messages[1].text == "Looking."
    assert chat.sent.results == ["ok"]


def test_a_server_that_repeats_a_call_id_gets_each_result(talk):
    chat = talk("chat", *[raw_call("bash", "{}", id="call_0")] * 2)
    chat.turn("first")
    chat.turn("second")
    chat.messages = reloaded(chat.messages)

    chat.ask()

    assert chat.sent.results == ["first", "second"]


def test_a_reasoning_field_once_seen_is_on_every_later_call(talk):
    chat = talk("chat", THOUGHT, call("bash"))

    for _ in range(3):
        chat.turn()

    replies = [entry for entry in chat.sent.body["messages"] if entry["role"] == "assistant"]
    assert [entry["reasoning_content"] for entry in replies] == ["A private thought.", ""]


texts = st.sampled_from(["", " \n", "hello", "é\x00"])
tool_calls = st.builds(
    ToolCall,
    id=st.sampled_from(["call_0", "functions.bash:0", "x" * 90]),
    name=st.sampled_from(["bash", "no such.tool!", ""]),
    arguments=st.sampled_from(["{}", '{"command": "ls"}', '{"comm', "[1]", ""]),
)
images = st.sampled_from([(), (PICTURE,)])


@st.composite
def rounds(draw):
    said = draw(st.lists(st.builds(Text, text=texts) | st.builds(Thinking, text=texts), max_size=2))
    called = draw(st.lists(tool_calls, max_size=2, unique_by=lambda each: each.id))
    results = [
        ToolMessage(
            call_id=each.id, name=each.name, text=draw(texts), is_error=draw(st.booleans()), images=draw(images)
        )
        for each in called[: draw(st.integers(0, 2))]
    ]
    people = draw(st.lists(st.builds(UserMessage, text=texts, images=images), min_size=0 if results else 1, max_size=2))
    return [AssistantMessage(model="other/model", parts=(*said, *called)), *results, *people]


@every_route
@settings(max_examples=12)
@given(history=st.lists(rounds(), min_size=1, max_size=4))
def test_any_history_is_accepted_and_reads_the_same_in_steps_as_at_once(talk, route, history):
    chat = talk(route)
    for messages in history:
        chat.messages += messages
        chat.ask()
    in_steps = chat.sent

    chat.messages = [message.model_copy() for message in chat.messages]
    chat.ask()

    assert chat.sent.messages == in_steps.messages
    assert chat.sent.turn == len(history)
