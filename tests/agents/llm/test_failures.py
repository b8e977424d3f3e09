import logging
import traceback
from ipaddress import ip_network

import pytest

from agents.llm import transport
from agents.llm.failures import FailureKind
from tests.agents.llm.conversation import KEY, Conversation, every_route, every_wire
from tests.servers.model import ScriptedModel, call, cut, fail, raw_call, say

TOO_LONG = "prompt is too long: 300000 tokens > 200000 maximum"
BAD_KEY = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}
TOO_MANY = "The input token count (2000000) exceeds the maximum number of tokens allowed (1000000)."


@every_wire
@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (400, FailureKind.REJECTED),
        (401, FailureKind.DEAD_KEY),
        (402, FailureKind.PLAN_EXHAUSTED),
        (404, FailureKind.UNAVAILABLE),
        (413, FailureKind.OVERFLOW),
        (429, FailureKind.RATE_LIMITED),
        (500, FailureKind.OVERLOADED),
        (503, FailureKind.OVERLOADED),
    ],
)
def test_a_status_is_classified_after_one_attempt(server, talk, route, status, kind):
    failure = talk(route, fail(status, message="The reason.")).failure()

    assert failure.kind is kind
    assert str(failure).endswith(": The reason.")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("route", "step", "kind"),
    [
        ("chat", fail(400, code="context_length_exceeded"), FailureKind.OVERFLOW),
        ("chat", fail(400, code="exceed_context_size_error"), FailureKind.OVERFLOW),
        ("chat", fail(429, code="insufficient_quota"), FailureKind.PLAN_EXHAUSTED),
        ("chat", fail(500, in_stream=True), FailureKind.OVERLOADED),
        ("chat", fail(502, body="<html>Bad gateway</html>"), FailureKind.OVERLOADED),
        ("chat", fail(200, body="<html>Welcome</html>"), FailureKind.REJECTED),
        ("chat", fail(302, body="Moved"), FailureKind.REJECTED),
        ("responses", fail(400, code="context_length_exceeded", in_stream=True), FailureKind.OVERFLOW),
        ("responses", fail(429, code="rate_limit_exceeded", in_stream=True), FailureKind.RATE_LIMITED),
        ("responses", fail(500, in_stream=True), FailureKind.OVERLOADED),
        ("messages", fail(400, message=TOO_LONG), FailureKind.OVERFLOW),
        ("messages", fail(529), FailureKind.OVERLOADED),
        ("messages", fail(529, in_stream=True), FailureKind.OVERLOADED),
        ("gemini", fail(400, message=TOO_MANY), FailureKind.OVERFLOW),
        (
            "gemini",
            fail(400, body={"error": {"status": "INVALID_ARGUMENT", "details": [BAD_KEY]}}),
            FailureKind.DEAD_KEY,
        ),
        ("gemini", fail(503, in_stream=True), FailureKind.OVERLOADED),
        ("gemini", say("", stop="malformed"), FailureKind.OVERLOADED),
        ("copilot-chat", fail(400, code="model_max_prompt_tokens_exceeded"), FailureKind.OVERFLOW),
        ("copilot-responses", fail(400, code="model_max_prompt_tokens_exceeded"), FailureKind.OVERFLOW),
        (
            "copilot-messages",
            fail(400, body={"error": {"code": "model_max_prompt_tokens_exceeded"}}),
            FailureKind.OVERFLOW,
        ),
        ("copilot-chat", fail(400, code="model_not_supported"), FailureKind.UNAVAILABLE),
        ("chatgpt", fail(429, body={"error": {"type": "usage_limit_reached"}}), FailureKind.PLAN_EXHAUSTED),
        ("chatgpt", fail(429, body={"error": {"type": "usage_not_included"}}), FailureKind.PLAN_EXHAUSTED),
        ("chatgpt", fail(503, code="server_is_overloaded"), FailureKind.OVERLOADED),
    ],
)
def test_a_providers_own_errors_are_classified(server, talk, route, step, kind):
    assert talk(route, step).failure().kind is kind
    assert len(server.requests) == 1


@every_wire
def test_a_reply_that_makes_no_sense_is_a_failure_too(talk, route):
    assert talk(route, raw_call(7, "{}")).failure().kind in (FailureKind.REJECTED, FailureKind.CONNECTION)


@every_wire
def test_a_rate_limit_says_how_long_to_wait(talk, route):
    assert talk(route, fail(429, retry_after=7)).failure().retry_after == 7


@every_route
@pytest.mark.parametrize("step", [say("Half of it."), call("bash", command="rm -rf build")], ids=["text", "call"])
def test_a_stream_that_ends_early_gives_no_reply(talk, route, step):
    chat = talk(route, cut(step))

    assert chat.failure().kind is FailureKind.CONNECTION
    assert chat.ask().message.parts


@every_wire
def test_a_server_that_is_gone_is_a_failed_connection(route):
    with ScriptedModel() as server:
        chat = Conversation(server, route)

    assert chat.failure().kind is FailureKind.CONNECTION


@every_wire
def test_a_quoted_key_reaches_no_message_traceback_or_log(server, talk, route, caplog):
    caplog.set_level(logging.DEBUG)
    server.key = "another"

    failure = talk(route).failure()

    assert str(failure).endswith("Incorrect API key provided: [key]")
    assert failure.__cause__ is failure.__context__ is None
    assert KEY not in "".join(traceback.format_exception(failure)) + caplog.text


@pytest.mark.parametrize("quoted", [KEY[:14] + "...", f"sk-te********{KEY[-4:]}", f"?key={KEY}&a=1", "x" * 490 + KEY])
def test_a_key_quoted_in_part_is_hidden(talk, quoted):
    message = str(talk("chat", fail(401, message=f"Bad: {quoted}")).failure())

    assert KEY[:5] not in message
    assert KEY[-4:] not in message


@pytest.mark.parametrize("secret", ["sk-abc\ndef", "sk-abc…"])
def test_a_key_that_cannot_be_a_header_is_refused_unsent(server, talk, secret):
    assert talk("chat", secret=secret).failure().kind is FailureKind.DEAD_KEY
    assert not server.requests


@every_wire
@pytest.mark.parametrize("secret", ["", KEY])
def test_nothing_from_the_environment_is_sent(monkeypatch, talk, route, secret):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, "the-operators")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway-Key: the-operators")
    chat = talk(route, secret=secret, model="first-used-in-this-environment")

    chat.ask()

    assert "the-operators" not in f"{chat.sent.path} {chat.sent.headers} {chat.sent.raw}"


@every_wire
def test_a_teams_address_passes_the_outbound_guard(settings, route):
    with ScriptedModel() as server:
        chat = Conversation(server, route, trusted=False)

        failure = chat.failure()
        assert "private address" in str(failure)
        assert not failure.transient
        assert server.connections_opened == 0

        settings.RETINUE_ALLOWED_NETWORKS = [ip_network("127.0.0.1/32")]
        assert chat.ask().message.text == "Done."


@every_wire
def test_an_endless_reply_is_cut_off(monkeypatch, talk, route):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 2**20)

    failure = talk(route, say("x" * 2**21)).failure()

    assert "longer than 1 MB" in str(failure)
    assert not failure.transient
