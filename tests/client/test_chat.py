"""The chat, in a pseudo-terminal."""

import io

from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from agents.rules.models import Approvals
from agents.rules.services import approvals_set
from retinue.client.chat.screen import Screen, markdown
from retinue.client.chat.transcript import Transcript, request_panel
from retinue.client.types import Event
from runners.sessions.models import Session
from tests.fixtures.repositories import git
from tests.fixtures.subagents import WAIT, delegate, offer_tiers
from tests.servers.model import call, held, say

HOSTILE = "\x1b]0;title\x07 \x1b[2J \x9b2J &#x202e; &#27;[2J [link](http://example.com)"


def test_a_whole_conversation(shell, worker, model, token_client, actor_as, team):
    offer_tiers(actor_as("admin"))
    approvals_set(actor=actor_as("admin"), approvals=Approvals.RISKY, patience_minutes=5)
    shell.env["RETINUE_API_KEY"] = token_client("member").secret
    git(shell.home, "init", "-q")
    (shell.home / ".gitignore").write_text(".*\n")
    (shell.home / "menu.txt").write_text("tea\n")
    questions = [{"text": "Which drink?", "choices": ["Tea", "Coffee"]}, {"text": "What size?"}]
    child, endless = held(say("Looked.")), held()
    answer = held(say("# Report\n\nA **List<int>** here.\n\n" + "More text. " * 9 + HOSTILE, pieces=12), midway=True)
    model.script("Look around", child)
    model.script(
        "Order",
        call("tasks", action="add", tasks=[{"id": "a", "title": "Brew it", "acceptance": "Hot"}]),
        call("ask_user", questions=questions, assumption="Tea"),
        call("bash", command="echo coffee >> menu.txt; rm -rf old; printf 'un%s\\n' folded"),
        call("bash", command="rm -rf new"),
        delegate("Look around", "explore"),
        WAIT,
        answer,
        endless,
    )

    chat = shell.terminal("run", "--here", "--thinking", "high")
    chat.see("openai-compatible/scripted · thinking high")
    chat.enter("/diff", "There is no session yet.")
    chat.enter("/nonsense", "/nonsense is no command")
    chat.enter("Order a drink", "Question 1 of 2", "2. Coffee")
    chat.enter("2", "What size?")
    chat.enter("Large", "Answered: Coffee; Large", "Approval", "rm -rf old")
    chat.enter("/approve", "✓ bash echo coffee", "│ rm -rf new")
    chat.press("\x0f")
    chat.see("unfolded")
    chat.enter("/deny Keep it.", "✗ bash rm -rf new", "↳ explore thinking")
    chat.enter("/tasks", "Brew it")
    child.release()
    chat.see("↳ explore completed", "A List<int> here.", "Writing")
    answer.release()
    chat.see("http://example.com")
    assert chat.text.count("A List<int> here.") == 1
    assert not any(sequence in chat.raw for sequence in (b"\x1b]", b"\x1b[2J", "\x9b".encode(), "\u202e".encode()))

    chat.see(without="Ctrl-C stops")
    chat.enter("And a cake", "Thinking")
    endless.wait_arrived()
    chat.enter("/model large", "The agent is at work.")
    chat.press("\x03")
    chat.see("Stopped.", without="Ctrl-C stops")
    chat.enter("/model LARGE low", "openai-compatible/large · thinking low", "% of context · $")
    chat.enter("/diff", "+coffee")
    chat.enter("/apply", "Applied changes to 1 file.")
    chat.enter("/skills", "The team has no skills.")
    chat.enter("/memory", "remembers nothing")
    chat.press("/sta")
    chat.see("Show the session's state")
    chat.press("\t")
    chat.see("› /status")
    chat.enter("", "Status", "cancelled")
    assert chat.leave() == 0
    assert (shell.home / "menu.txt").read_text() == "tea\ncoffee\n"

    model.script("Order", *[say("Carried on.")] * 12)
    chat = shell.terminal("run", "--continue")
    chat.see("› Order a drink", "Stopped.")
    chat.press("\x1b[A")
    chat.see("› /status")
    chat.enter("\x15Go on", "Carried on.")
    chat.see(without="Ctrl-C stops")
    assert model.requests_for("Order")[-1].model == "large"
    chat.enter("/compact", "ompact")
    chat.enter("/clear", "Come back with")
    chat.enter("Another", "Done.")
    chat.leave()
    assert Session.objects.of(team.pk).filter(parent=None).count() == 2

    chat = shell.terminal("run", "--resume")
    chat.see("Which session?", "Another", "Order a drink")
    chat.enter("", "› Another")
    assert chat.leave() == 0


def printed(show):
    output = io.StringIO()
    show(Screen(Console(file=output, width=80)))
    return output.getvalue()


@given(st.lists(st.sampled_from(["one", "\n", "\n\n", "```\n", "- ", "1. ", "# ", "> ", "\r\n", " two"])), st.data())
def test_a_streamed_reply_loses_and_repeats_no_word(pieces, data):
    def stream(screen):
        transcript = Transcript(screen)
        for piece in pieces[: data.draw(st.integers(0, len(pieces)))]:
            transcript.add(Event(session="s", type="delta", data={"kind": "text", "text": piece}))
        transcript.add(Event(session="s", type="message.assistant", data={"text": "".join(pieces), "parts": []}))

    streamed, whole = printed(stream), printed(lambda screen: screen.show(markdown("".join(pieces))))
    assert [streamed.count(word) for word in ("one", "two")] == [whole.count(word) for word in ("one", "two")]


def test_an_approval_hides_nothing():
    request = {"questions": [], "title": "Run", "detail": "rm -rf a\rls \x1b[8m\u200b[red]"}
    assert r"rm -rf a\rls \x1b[8m\u200b[red]" in printed(lambda screen: screen.show(request_panel(request, 0)))
