"""Other tests rely on the scripted model to refuse what a provider would."""

import httpx2
import pytest

from tests.servers.model import ScriptedModel

USER = {"role": "user", "content": "Go."}
CHAT_CALL = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "bash", "arguments": "{}"}}]}
THOUGHT = {"role": "assistant", "content": [{"type": "thinking", "thinking": "Altered.", "signature": "x"}]}
GEMINI = "/v1beta/models/gemini-4-neon:streamGenerateContent"
GEMINI_USER = {"role": "user", "parts": [{"text": "Go."}]}
GEMINI_CALL = {"role": "model", "parts": [{"functionCall": {"name": "bash"}}]}


@pytest.mark.parametrize(
    ("dialect", "path", "body", "violation"),
    [
        (None, "/chat/completions", {"messages": [USER, CHAT_CALL, USER]}, "No result"),
        (None, "/chat/completions", {"messages": [{"role": "tool", "content": "", "tool_call_id": "a"}]}, "no call"),
        (None, "/responses", {"input": [USER, {"type": "reasoning", "summary": []}, USER]}, "lacks the item"),
        (None, "/responses", {"input": [USER], "max_output_tokens": 1}, "at least 16"),
        (None, "/v1/messages", {"messages": [{"role": "user", "content": ""}], "max_tokens": 1}, "white space"),
        (None, "/v1/messages", {"messages": [USER, THOUGHT, USER], "max_tokens": 1}, "signature"),
        (None, GEMINI, {"contents": [GEMINI_USER, GEMINI_CALL]}, "thought_signature"),
        ("copilot", "/chat/completions", {"messages": [USER], "max_tokens": 1}, "max_tokens"),
        ("copilot", "/responses", {"input": [USER]}, "Wrong API"),
        ("codex", "/responses", {"input": [USER]}, "Store must be set to false"),
    ],
)
def test_a_request_that_breaks_a_rule_is_refused_and_kept(dialect, path, body, violation):
    headers = dict.fromkeys(["x-initiator", "chatgpt-account-id", "originator"], "agent")
    headers |= {"anthropic-version": "2023-06-01", "authorization": "Bearer key"}

    with ScriptedModel(dialect=dialect) as model, httpx2.Client(verify=False, trust_env=False) as client:
        response = client.post(model.origin + path, json={"model": "m", "stream": True, **body}, headers=headers)

    assert response.status_code == 400
    assert violation in model.violations[0]
