"""Whole sessions, run by a real worker, on what a team has connected."""

import pytest

from tests.fixtures.providers import KEY, turns
from tests.servers.model import call, held, say

PROMPT = "Count to two"
STEPS = (call("bash", command="seq 2"), say("One, two."))


def assert_ran_a_tool(api, server, ref, wire):
    server.script(PROMPT, *STEPS)
    session = api.run(PROMPT)

    assert (session["status"], session["result"], session["model"]) == ("completed", "One, two.", ref), session["error"]
    last = server.requests_for(PROMPT)[-1]
    assert (last.wire, last.results[0].split()) == (wire, ["1", "2"])


@pytest.mark.parametrize(
    ("provider", "name", "wire"),
    [
        ("openai", "gpt-6.2-sol", "responses"),
        ("anthropic", "claude-sonnet-5-6", "messages"),
        ("google", "gemini-4-neon", "gemini"),
        ("azure-openai", "my-deployment", "responses"),
        ("openrouter", "anthropic/claude-sonnet-5.6", "chat"),
        ("deepseek", "deepseek-v4-pro", "chat"),
        ("ollama", "scripted", "chat"),
        ("openai-compatible", "scripted", "chat"),
    ],
)
def test_each_provider_with_a_key_runs_a_session(api, worker, team, vendor, connect, admin_post, provider, name, wire):
    connect(provider, model=name)
    admin_post("models", model=f"{provider}/{name}", thinking="high")

    assert_ran_a_tool(api, vendor, f"{provider}/{name}", wire)
    assert [record.account for record in turns(team)] == ["team", "team"]


@pytest.mark.parametrize(
    ("provider", "wires"),
    [
        ("chatgpt", {"gpt-6.2-sol": "responses"}),
        (
            "github-copilot",
            {"claude-sonnet-5.5": "messages", "gpt-6.2-astra": "responses", "gemini-4-hydrogen": "chat"},
        ),
    ],
)
def test_each_subscription_runs_a_session(api, start_worker, sign_in, admin_post, provider, wires):
    login = sign_in(provider)
    with start_worker():
        for name, wire in wires.items():
            admin_post("models", model=f"{provider}/{name}", thinking="max")
            assert_ran_a_tool(api, login.model, f"{provider}/{name}", wire)


def test_a_running_session_keeps_its_model_and_the_next_takes_the_new_one(api, worker, vendor, connect, admin_post):
    connect("openai")
    admin_post("models", model="openai/gpt-6-luna", thinking="low")
    first = held(STEPS[0])
    vendor.script("earlier", first, STEPS[1])
    running = api.start("earlier")
    first.wait_arrived()

    admin_post("models", model="openai/gpt-6.3-astra", thinking="low")
    first.release()
    api.wait(running)
    api.run("later")

    assert [request.model for request in vendor.requests_for("earlier")] == ["gpt-6-luna"] * 2
    assert [request.model for request in vendor.requests_for("later")] == ["gpt-6.3-astra"]


def test_a_dead_key_fails_the_session_and_a_message_continues_it(api, worker, vendor, connect, admin_post):
    connect("anthropic")
    admin_post("models", model="anthropic/claude-haiku-5-5", thinking="off")
    vendor.key = f"{KEY}-renewed"
    session = api.run(PROMPT)
    assert (session["status"], "refused the credential" in session["error"]) == ("failed", True)

    connect("anthropic", key=vendor.key)
    api.message(session["id"], "Go on.")
    assert api.wait(session["id"])["status"] == "completed"
