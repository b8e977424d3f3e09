"""Runs only where TEST_MCP_EVERYTHING names the reference server's program. docs/mcp.md has the commands."""

import os
import socket
import subprocess

import pytest

from tests.fixtures.mcp import add, allow_all, remote, results
from tests.servers.model import call

PROGRAM = os.environ.get("TEST_MCP_EVERYTHING")
# It has no option for its address, and would listen on all of them.
ON_LOOPBACK = """
const { Server } = require("node:net"), listen = Server.prototype.listen;
Server.prototype.listen = function (port, done) { return listen.call(this, port, "127.0.0.1", done); };
"""

pytestmark = pytest.mark.skipif(not PROGRAM, reason="Needs @modelcontextprotocol/server-everything from npm.")


@pytest.fixture
def everything(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "loopback.cjs").write_text(ON_LOOPBACK)
    command = ["node", "--require", tmp_path / "loopback.cjs", PROGRAM, "streamableHttp"]
    environment = {"PATH": os.environ["PATH"], "PORT": str(port)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("listening" in line for line in process.stderr)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


def test_the_reference_server(api, worker, model, mcp_admin, everything):
    assert "Connected to tracker" in add(mcp_admin, everything).text
    allow_all(mcp_admin)

    found, described, added, image, structured, links, embedded, long, wrong = results(
        api,
        model,
        call("mcp", action="search", query="sum of two numbers"),
        call("mcp", action="describe", tool="tracker/get-sum"),
        remote("get-sum", a=19, b=23),
        remote("get-tiny-image"),
        remote("get-structured-content", location="Chicago"),
        remote("get-resource-links", count=2),
        remote("get-resource-reference", resourceType="Text", resourceId=1),
        remote("trigger-long-running-operation", duration=1, steps=2),
        remote("get-sum", a="one"),
    )

    assert found["text"].splitlines()[2].startswith("tracker/get-sum:")
    assert '"required":["a","b"]' in described["text"]
    assert "is 42" in added["text"]
    assert len(image["files"]) == 1
    assert "temperature" in structured["text"]
    assert links["text"].count("demo://") == 2
    assert "plaintext resource" in embedded["text"]
    assert "completed" in long["text"]
    assert wrong["is_error"]
