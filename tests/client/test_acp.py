import asyncio
import base64
import json
import os
import shutil
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import acp
import pytest
from acp import RequestError, schema

from agents.rules.models import Approvals
from agents.rules.services import approvals_set
from retinue.client.acp.requests import Asker
from retinue.client.acp.updates import Translator
from retinue.client.types import Event
from tests.fixtures.checkouts import committed
from tests.fixtures.server import RETINUE
from tests.fixtures.sessions import eventually
from tests.fixtures.subagents import WAIT, delegate
from tests.servers.model import call, fail, held, say

PLAN = call("tasks", action="add", tasks=[{"id": "a", "title": "Tidy up", "acceptance": "It is tidy"}])
ASK = call("ask_user", questions=[{"text": "Which colour?", "choices": ["Red", "Blue"]}], assumption="Red")
FORMS = schema.ElicitationCapabilities(form=schema.ElicitationFormCapabilities())


class Editor:
    """Picks the options in `choices`, in turn, and fills in every form with `filled`."""

    def __init__(self, *choices, filled=None):
        self.choices, self.filled = list(choices), filled
        self.updates, self.permissions, self.forms = [], [], []
        self.has_spoken = asyncio.Event()

    async def session_update(self, update, **_):
        self.updates.append(update)
        if update.session_update == "agent_message_chunk":
            self.has_spoken.set()

    async def request_permission(self, tool_call, options, **_):
        self.permissions.append(tool_call)
        choice = self.choices.pop(0)
        [option] = [option for option in options if option.kind == choice]
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=option.option_id))

    async def create_elicitation(self, message, **_):
        self.forms.append(message)
        return schema.AcceptElicitationResponse(content=self.filled)

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind))


@asynccontextmanager
async def connected(editor, environment, **capabilities):
    options = {"env": environment, "use_unstable_protocol": True, "transport_kwargs": {"stderr": None}}
    async with acp.spawn_agent_process(editor, RETINUE, "acp", **options) as (agent, _):
        editor.greeting = await agent.initialize(
            protocol_version=1, client_capabilities=schema.ClientCapabilities(**capabilities)
        )
        yield agent


async def prompt(agent, session_id, text, *blocks):
    reply = await agent.prompt(session_id=session_id, prompt=[schema.TextContentBlock(text=text), *blocks])
    return reply.stop_reason


@pytest.fixture
def environment(web, team, token_client, worker, actor_as):
    approvals_set(actor=actor_as("admin"), approvals=Approvals.RISKY, patience_minutes=5)
    return {"RETINUE_URL": web, "RETINUE_TEAM": team.slug, "RETINUE_API_KEY": token_client("member").secret}


@pytest.fixture
def shop(tmp_path):
    return committed(tmp_path / "shop", {"build/old": b"x", "kept/a": b"a"})


def test_an_editor_prompts_approves_answers_applies_cancels_and_loads(environment, model, shop, capfd):
    answer = say("All \x1b]0;title\x07tidy.", thinking="Hmm.", pieces=4)
    removals = call("bash", command="rm -r build"), call("bash", command="rm -r kept")
    model.script("tidy", PLAN, *removals, ASK, answer, held(say("A long answer."), midway=True))
    editor = Editor("allow_once", "reject_once", filled={"choice_1": "Blue", "answer_1": "A dark one."})
    link = schema.ResourceContentBlock(name="a", uri=(shop / "kept/a").as_uri())
    blob = schema.BlobResourceContents(uri="file:///notes.txt", blob=base64.b64encode(b"notes").decode())

    async def drive():
        async with connected(editor, environment, elicitation=FORMS) as agent:
            session_id = (await agent.new_session(cwd=str(shop / "kept"), mcp_servers=[])).session_id
            attached = schema.EmbeddedResourceContentBlock(resource=blob)
            assert await prompt(agent, session_id, "tidy", link, attached) == "end_turn"
            assert editor.text().endswith("All \ufffd]0;title\ufffdtidy.")
            assert editor.text().count("tidy.") == 1
            assert editor.text("agent_thought_chunk") == "Hmm."
            assert not editor.of("user_message_chunk")
            assert [entry.content for entry in editor.of("plan")[-1].entries] == ["Tidy up"]
            assert [each.name for each in editor.of("available_commands_update")[0].available_commands] == ["apply"]
            endings = {update.tool_call_id: update.status for update in editor.of("tool_call_update")}
            calls = {update.title: endings[update.tool_call_id] for update in editor.of("tool_call")}
            assert (calls["bash rm -r build"], calls["bash rm -r kept"]) == ("completed", "failed")
            assert "rm -r build" in editor.permissions[0].content[0].content.text

            assert await prompt(agent, session_id, "/apply") == "end_turn"
            assert sorted(path.name for path in shop.iterdir()) == [".git", "kept"]

            editor.has_spoken.clear()
            turn = asyncio.create_task(prompt(agent, session_id, "Go on."))
            await editor.has_spoken.wait()
            await agent.cancel(session_id=session_id)
            assert await turn == "cancelled"

            editor.updates.clear()
            await agent.load_session(cwd=str(shop), session_id=session_id, mcp_servers=[])
            assert editor.text("user_message_chunk") == "tidy `kept/a`Go on."
            assert "tidy." in editor.text()
            assert (len(editor.permissions), len(editor.forms)) == (2, 1)
            with pytest.raises(RequestError, match="Not found in the team acme"):
                await agent.load_session(cwd=str(shop), session_id="missing", mcp_servers=[])

    asyncio.run(drive())
    last = model.requests_for("tidy")[-1]
    assert "notes.txt" in last.prompt
    assert any("A: Blue\nA dark one." in message.text for message in last.messages)
    assert "Traceback" not in capfd.readouterr().err


def test_an_editor_without_forms_answers_by_prompt_and_approves_for_a_child(environment, api, model, shop):
    model.script("paint", ASK, delegate("scrape"), WAIT, say("Painted."), fail(401, times=None))
    model.script("scrape", call("bash", command="rm -rf old"), say("Scraped."))
    editor = Editor("allow_once")
    key = api.headers["Authorization"].removeprefix("Bearer ")

    async def drive():
        async with connected(editor, environment | {"RETINUE_API_KEY": key}) as agent:
            session_id = (await agent.new_session(cwd=str(shop), mcp_servers=[])).session_id
            assert await prompt(agent, session_id, "paint") == "end_turn"
            assert "the workspace is empty" in editor.text()
            assert "1. Which colour?\n   - Red\n   - Blue" in editor.text()
            assert await prompt(agent, session_id, "Green") == "end_turn"
            assert editor.text().endswith("Painted.")
            assert "general: bash rm -rf old" in [update.title for update in editor.of("tool_call")]
            assert api.results(session_id)[0]["text"].endswith("A: Green")
            with pytest.raises(RequestError, match="The session failed"):
                await prompt(agent, session_id, "Again.")

    asyncio.run(drive())
    assert len(editor.permissions) == 1


def test_a_loaded_session_that_is_at_work_goes_on_in_the_editor(environment, api, model, tmp_path):
    again = held(say("Still here."))
    model.script("tidy", call("bash", command="rm -r build"), say("All tidy."), again, say("Heard."))
    session_id = api.start("tidy")
    editor = Editor("allow_once")
    key = api.headers["Authorization"].removeprefix("Bearer ")

    async def drive():
        async with connected(editor, environment | {"RETINUE_API_KEY": key}) as agent, asyncio.timeout(20):
            await agent.load_session(cwd=str(tmp_path), session_id=session_id, mcp_servers=[])
            while "All tidy." not in editor.text():
                editor.has_spoken.clear()
                await editor.has_spoken.wait()

            # Loaded twice and then prompted, it is still followed only once.
            api.message(session_id, "More.")
            await asyncio.to_thread(eventually, lambda: again.arrivals)
            for _ in range(2):
                await agent.load_session(cwd=str(tmp_path), session_id=session_id, mcp_servers=[])
            turn = asyncio.create_task(prompt(agent, session_id, "And this."))
            again.release()
            assert await turn == "end_turn"

    asyncio.run(drive())
    assert [editor.text().count(text) for text in ("Still here.", "Heard.")] == [1, 1]
    assert len(editor.permissions) == 1


def test_someone_who_is_not_signed_in_is_offered_a_terminal(tmp_path):
    editor = Editor()

    async def drive():
        home = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
        async with connected(editor, home, auth=schema.AuthCapabilities(terminal=True)) as agent:
            await agent.new_session(cwd=str(tmp_path), mcp_servers=[])

    with pytest.raises(RequestError, match="not signed in") as refused:
        asyncio.run(drive())
    assert refused.value.code == RequestError.auth_required().code
    assert [(each.type, each.args) for each in editor.greeting.auth_methods] == [("terminal", ["--login"])]


def test_a_file_in_place_of_a_pipe_gets_one_line(tmp_path):
    with (tmp_path / "frames").open("w") as frames:
        done = subprocess.run([RETINUE, "acp"], input="", stdout=frames, stderr=subprocess.PIPE, text=True)

    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


@pytest.mark.parametrize(
    ("has_forms", "answer"), [(True, {"approve": False, "note": "Smaller."}), (False, {"approve": True})]
)
def test_a_plan_is_reviewed_in_a_form_where_there_are_forms(has_forms, answer):
    editor = Editor("allow_once", filled={"decision": "Reject", "note": "Smaller."})
    plan = {"request_id": "r", "subject": "plan", "title": "Carry it out?", "detail": "[a] Tidy", "questions": []}

    assert asyncio.run(Asker(editor, "s", has_forms).ask(plan)) == answer


@pytest.mark.parametrize(
    ("deltas", "shown"), [([], "abc"), (["a"], "abc"), (["a", "bc"], "abc"), (["bc"], "bc\n\nabc")]
)
def test_a_reply_arrives_whole_whichever_deltas_were_missed(deltas, shown):
    events = [Event(session="s", type="delta", data={"kind": "text", "text": text}) for text in deltas]
    events.append(Event(session="s", type="message.assistant", data={"parts": [{"kind": "text", "text": "abc"}]}))
    translator = Translator()

    assert "".join(update.content.text for event in events for update in translator.updates(event)) == shown


@pytest.mark.skipif("ACP_NODE_MODULES" not in os.environ, reason="needs @agentclientprotocol/sdk; see docs/editors.md")
def test_the_typescript_sdk_prompts_approves_cancels_and_loads(environment, model, shop, tmp_path):
    steps = PLAN, call("bash", command="rm -r build"), ASK, say("All tidy.", thinking="Hmm.")
    model.script("tidy", *steps, held(say("A long answer."), midway=True))
    (tmp_path / "node_modules").symlink_to(Path(os.environ["ACP_NODE_MODULES"]).resolve())
    script = shutil.copy(Path(__file__).with_name("acp_client.mjs"), tmp_path)

    done = subprocess.run(["node", script, RETINUE, shop], env=os.environ | environment, capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
    seen = json.loads(done.stdout)
    assert seen["stops"] == ["end_turn", "cancelled"]
    assert seen["permissions"] == ["Run a command that deletes or wipes files"]
    assert seen["forms"] == [["Red", "Blue"]]
    kinds = {"agent_message_chunk", "agent_thought_chunk", "plan", "tool_call", "tool_call_update"}
    assert {update["sessionUpdate"] for update in seen["live"]} >= kinds
    assert {update["sessionUpdate"] for update in seen["replayed"]} >= {*kinds, "user_message_chunk"}
