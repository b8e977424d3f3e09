"""The fixed start of every request, for a team that has everything."""

import json

import pytest

from runners.extensions.web_access.services import search_save
from subagents.catalog import subagent_create
from subagents.definition import MAX_CUSTOM
from tests.fixtures.mcp import add
from tests.fixtures.memory import switch_memory
from tests.fixtures.repositories import SHOP
from tests.fixtures.skills import skill_md
from tests.fixtures.subagents import notices
from tests.servers.mcp_server import mcp_server
from tests.servers.model import call


@pytest.mark.timeout(90)
def test_it_is_at_most_12_kb_and_nothing_is_out_of_reach(api, model, worker, mcp_admin, shop, skills, actor_as):
    admin, wordy = actor_as("admin"), "説明が長い。" * 100
    switch_memory(admin)
    search_save(actor=admin, engine="brave", key="a-key-that-is-never-sent")
    with mcp_server() as server:
        add(mcp_admin, server.url)
    skills.install({f"s{n}/SKILL.md": skill_md(f"a-long-named-skill-{n}", f"topic{n}x {wordy}") for n in range(70)})
    for n in range(MAX_CUSTOM):
        subagent_create(actor=admin, name=f"専門家 number {n}", description=f"field{n}x {wordy}", instructions="i")
    model.script("Go", call("agent_control", action="catalog"))

    api.run("Go into topic69x", repository=SHOP, unattended=True)

    request = model.requests[-1]
    tools = json.dumps(request.body["tools"], separators=(",", ":"), ensure_ascii=False)
    assert {"skill", "skill_search", "agent", "mcp", "memory", "web_search", "publish"} <= set(request.tool_names)
    assert len((request.system + tools).encode()) <= 12_000
    [suggested] = notices(request)
    assert "a-long-named-skill-69: topic69x" in suggested
    assert all(f"専門家 number {n}: field{n}x" in request.results[0] for n in range(MAX_CUSTOM))
