import pytest

from agents.llm.messages import ThinkingLevel
from tests.servers.model import call, calls, say

every_copilot_wire = pytest.mark.parametrize("route", ["copilot-chat", "copilot-responses", "copilot-messages"])


@every_copilot_wire
def test_copilot_hears_who_started_a_request_and_our_own_name(talk, route):
    chat = talk(route, call("bash"), headers={"Copilot-Integration-Id": "ours"})

    chat.turn(from_person=True)
    assert chat.sent.headers["x-initiator"] == "user"

    chat.turn()
    assert chat.sent.headers["x-initiator"] == "agent"
    assert chat.sent.headers["user-agent"] == "Retinue"
    assert chat.sent.headers["copilot-integration-id"] == "ours"
    assert "editor-version" not in chat.sent.headers


def test_copilots_changing_item_ids_split_nothing(talk):
    reply = calls(say("One\u2028text.", thinking="One thought."), call("bash", command="ls"), pieces=5)
    chat = talk("copilot-responses", reply)

    thought, text, tool_call = chat.turn().message.parts
    chat.turn()

    assert (thought.text, text.text, tool_call.arguments) == ("One thought.", "One\u2028text.", '{"command": "ls"}')
    assert not any("id" in item for item in chat.sent.body["input"])


def test_a_dotted_claude_name_on_copilot_gets_its_models_kind_of_thinking(talk):
    chat = talk("copilot-messages")

    chat.ask(thinking=ThinkingLevel.HIGH)

    assert chat.sent.model == "claude-sonnet-4.6"
    assert chat.sent.body["thinking"]["type"] == "adaptive"
    assert "cache_control" not in chat.sent.body


def test_chatgpt_gets_the_account_and_the_token_of_each_call(talk):
    chat = talk("chatgpt")

    for token in ("old-token", "refreshed-token"):
        chat.use("chatgpt", secret=token)
        chat.ask(cache_key="session-1", max_output_tokens=100)
        assert chat.sent.headers["authorization"] == f"Bearer {token}"

    assert chat.sent.headers["chatgpt-account-id"] == "account-1"
    assert chat.sent.headers["session-id"] == "session-1"
    assert chat.sent.body["include"] == ["reasoning.encrypted_content"]
