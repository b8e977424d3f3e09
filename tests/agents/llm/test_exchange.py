import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.llm.messages import Stop, Thinking, ThinkingLevel, ToolMessage, Usage, UserMessage
from retinue.core.interrupt import Interrupt, Interrupted
from tests.agents.llm.conversation import BASH, KEY, PICTURE, Conversation, every_route, every_wire
from tests.servers.model import ScriptedModel, Tokens, call, calls, fail, held, raw_call, say


@every_route
def test_a_tool_calling_exchange(server, talk, route):
    server.key = KEY
    both = calls(say("Looking.", thinking="List first."), call("bash", command="ls"), call("bash", command="pwd"))
    chat = talk(route, both, say("Two files.", tokens=Tokens(1200, 30, cached=1000)))

    first = chat.turn("a.py b.py", thinking=ThinkingLevel.HIGH, max_output_tokens=32_000)
    second = chat.turn(thinking=ThinkingLevel.HIGH, max_output_tokens=32_000)

    assert first.message.model == chat.endpoint.ref
    assert first.message.text == "Looking."
    assert [part.text for part in first.message.parts if isinstance(part, Thinking)] == ["List first."]
    assert [each.arguments for each in first.message.calls] == ['{"command": "ls"}', '{"command": "pwd"}']
    assert (second.message.text, second.stop) == ("Two files.", Stop.DONE)
    assert second.usage == Usage(input_tokens=1200, output_tokens=30, cache_read_tokens=1000)
    assert (chat.sent.model, chat.sent.system) == (chat.endpoint.model, "Be brief.")
    assert [(tool.name, tool.parameters["required"]) for tool in chat.sent.tools] == [("bash", ["command"])]
    assert [message.role for message in chat.sent.messages] == ["user", "assistant", "tool", "tool"]
    assert chat.sent.messages[1].thinking == "List first."
    assert chat.sent.results == ["a.py b.py", "a.py b.py"]


@every_route
@pytest.mark.parametrize("limit", [None, 1, 2000])
def test_every_thinking_level_is_accepted_under_any_output_limit(talk, route, limit):
    chat = talk(route)

    for level in ThinkingLevel:
        assert chat.ask(thinking=level, max_output_tokens=limit).message.text == "Done."


@pytest.mark.parametrize("limit", [1, 2000, 8000, 64_000])
def test_a_thinking_budget_fits_under_the_output_limit(talk, limit):
    chat = talk("messages", model="claude-haiku-4-5")

    chat.ask(thinking=ThinkingLevel.HIGH, max_output_tokens=limit)

    assert chat.sent.max_output_tokens == limit
    assert ("budget_tokens" in chat.sent.body.get("thinking", {})) == (limit > 1024)


@pytest.mark.parametrize(
    ("route", "written"),
    [
        ("responses", b'"effort":"low"'),
        ("messages", b'"effort":"low"'),
        ("gemini", b'"thinking_level":"LOW"'),
        ("openrouter", b'"effort":"low"'),
        ("copilot-chat", b'"reasoning_effort":"low"'),
    ],
)
def test_the_thinking_level_is_sent(talk, route, written):
    chat = talk(route)

    chat.ask(thinking=ThinkingLevel.LOW)

    assert written in chat.sent.raw


@pytest.mark.parametrize("route", ["chat", "ollama"])
@pytest.mark.parametrize(
    "name", ["smollm2", "llama3.2", "qwen2.5-coder:7b", "qwen3-coder:30b", "gemma3", "deepseek-coder-v2", "mistral"]
)
def test_a_local_model_that_does_not_think_gets_no_key_and_no_extras(talk, route, name):
    chat = talk(route, model=name, secret="")

    chat.ask(thinking=ThinkingLevel.HIGH, cache_key="session")

    assert chat.sent.body.keys() == {"model", "messages", "tools", "tool_choice", "stream", "stream_options"}
    assert "authorization" not in chat.sent.headers


@pytest.mark.parametrize(
    ("route", "written"),
    [
        ("responses", b'"prompt_cache_key":"session-1"'),
        ("chatgpt", b'"prompt_cache_key":"session-1"'),
        ("messages", b'"cache_control"'),
        ("copilot-messages", b'"cache_control"'),
        ("openrouter", b'"cache_control"'),
    ],
)
def test_prompt_caching_is_on(talk, route, written):
    chat = talk(route)

    chat.ask(cache_key="session-1")

    assert written in chat.sent.raw


@every_wire
def test_tools_stay_listed_when_calls_are_forbidden(talk, route):
    chat = talk(route, call("bash"))

    chat.turn(may_call_tools=False)
    chat.turn(may_call_tools=False)

    assert (chat.sent.tool_names, chat.sent.may_call_tools) == ([BASH.name], False)


@every_route
def test_a_request_needs_neither_tools_nor_a_system_prompt(talk, route):
    chat = talk(route, say("One."), say("Two."))

    chat.turn(system="", tools=())
    chat.messages.append(UserMessage(text="More."))

    assert chat.turn(system="", tools=()).message.text == "Two."


@pytest.mark.parametrize("route", ["chat", "responses", "messages", "gemini", "copilot-chat", "copilot-messages"])
@pytest.mark.parametrize("is_error", [False, True])
def test_images_from_people_and_tools_arrive(talk, route, is_error):
    chat = talk(route, raw_call("bash", "{}"))
    chat.messages = [UserMessage(text="Go.", images=(PICTURE,))]
    asked = chat.ask().message
    result = ToolMessage(call_id=asked.calls[0].id, name="bash", text="Shot.", images=(PICTURE,), is_error=is_error)
    chat.messages += [asked, result]

    chat.ask()

    assert sum(message.images for message in chat.sent.messages) == 2
    assert "Shot." in chat.sent.results[0]


def test_a_model_that_refuses_images_is_told_of_them_instead(server, talk):
    def blind(request):
        seen = any(message.images for message in request.messages)
        return fail(400, message="unknown variant `image_url`, expected `text`") if seen else call("bash")

    chat = talk("deepseek", blind, blind)
    chat.messages = [UserMessage(text="Go.", images=(PICTURE,))]

    chat.turn()
    chat.turn()

    assert [request.messages[0].images for request in server.requests] == [1, 0, 0]
    assert "left out" in chat.sent.prompt


@pytest.mark.parametrize("step", [fail(503, message="llama-vision is busy."), fail(429, message="Too many images.")])
def test_images_are_kept_through_other_failures(server, talk, step):
    chat = talk("chat", step, model="llama-vision")
    chat.messages = [UserMessage(text="Go.", images=(PICTURE,))]

    assert chat.failure().transient
    assert len(server.requests) == 1


@every_wire
def test_a_failed_tools_text_arrives_as_it_is(talk, route):
    chat = talk(route, call("bash"))
    asked = chat.ask().message
    chat.messages += [asked, ToolMessage(call_id=asked.calls[0].id, name="bash", text='no "x"\n', is_error=True)]

    chat.ask()

    assert chat.sent.results == ['no "x"\n']


@every_wire
def test_a_reply_cut_at_the_output_limit_says_so(talk, route):
    broken = say("Half a sen", stop="length") if route == "gemini" else raw_call("bash", '{"comm', stop="length")
    chat = talk(route, broken)

    assert chat.turn().stop is Stop.LENGTH
    chat.messages.append(UserMessage(text="Go on."))
    assert chat.turn().stop is Stop.DONE


@every_wire
def test_a_refusal_says_so(talk, route):
    assert talk(route, say("", stop="refused")).ask().stop is Stop.REFUSED


@every_wire
def test_any_text_from_a_model_can_be_stored_and_sent_back(talk, route):
    chat = talk(route, calls(say("a\x00b\ud83dc\u2028"), call("bash", command="\x00\ud83d")))
    deltas = []

    reply = chat.turn("\x00\udc80", on_delta=deltas.extend)

    assert reply.message.text == "".join(delta.text for delta in deltas) == "a\ufffdb\ufffdc\u2028"
    assert reply.message.model_dump_json()
    assert chat.turn().message.text == "Done."


@pytest.mark.parametrize("route", ["chat", "responses", "messages"])
@pytest.mark.parametrize("given", ["", "same"])
def test_call_ids_are_unique_within_a_reply(talk, route, given):
    chat = talk(route, calls(raw_call("bash", "{}", id=given), raw_call("bash", "", id=given)))

    first, second = chat.turn().message.calls

    assert len({first.id, second.id} - {""}) == 2
    assert chat.turn().message.text == "Done."


@every_wire
def test_the_first_delta_comes_at_once_and_the_rest_in_batches(talk, route):
    text = "word " * 200
    batches = []

    talk(route, say(text, thinking="hmm " * 200, pieces=200)).ask(on_delta=batches.append)

    assert [delta.text for delta in batches[0]] == ["hmm "]
    assert len(batches) < 100
    assert "".join(delta.text for batch in batches for delta in batch if delta.kind == "text") == text


@every_wire
def test_an_interrupt_ends_a_stream_that_has_stalled(talk, route):
    stalled = held(say("one two three", pieces=3), midway=True)
    interrupt = Interrupt()
    seen = []

    def on_delta(deltas):
        seen.extend(delta.text for delta in deltas)
        if "".join(seen) == "one two th":
            interrupt.fire()

    with pytest.raises(Interrupted):
        talk(route, stalled).ask(on_delta=on_delta, interrupt=interrupt)
    stalled.release()


@every_route
def test_turns_share_a_connection(route):
    with ScriptedModel() as server:
        chat = Conversation(server, route, call("bash"), call("bash"))

        for _ in range(3):
            chat.turn()

        assert server.connections_opened == 1


def test_calls_at_the_same_time_keep_their_own_keys_and_histories(server, talk):
    together = held(call("bash"))
    chats = [talk("chat", together, prompt=f"Task {n}.", secret=f"key-{n}") for n in range(8)]

    with ThreadPoolExecutor(len(chats)) as pool:
        done = pool.map(lambda chat: [chat.turn(chat.endpoint.secret), chat.turn()], chats)
        together.wait_arrived(len(chats))
        together.release()
        list(done)

    for n in range(len(chats)):
        first, second = server.requests_for(f"Task {n}.")
        assert first.headers["authorization"] == second.headers["authorization"] == f"Bearer key-{n}"
        assert second.results == [f"key-{n}"]


def test_libraries_load_only_for_the_wire_in_use():
    program = """
import os, sys
from agents.llm.client import Wire, preload
print(*{"pydantic_ai", "openai", "anthropic", "google.genai"} & sys.modules.keys(), "|")
preload(Wire.CHAT)
print(*{"openai", "anthropic", "google.genai"} & sys.modules.keys(), os.environ["PYDANTIC_AI_NO_VERSION_CHECK"])
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout

    assert printed.split() == ["|", "openai", "1"]
