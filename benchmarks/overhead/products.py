"""How to start each product, and how to give it a job."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.overhead import model, processes
from benchmarks.overhead.model import Job, Json

PEERS_DIR = Path(os.environ.get("PEERS_DIR") or Path.home() / ".cache/retinue-peers")
PEER_APPS = Path(__file__).with_name("peers")
CONTEXT_WINDOW = 1_000_000


class Product(ABC):
    health_path: str

    def __init__(self, folder: Path, scripted: model.Model, http: httpx2.AsyncClient) -> None:
        self.folder, self.model, self.http = folder, scripted, http
        self.port = str(http.base_url.port)
        self.log = folder / "server.log"
        self.project = folder / "project"
        self.project.mkdir()
        # Nothing of the user's own settings or keys reaches a product.
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", "DO_NOT_TRACK": "1"}

    @staticmethod
    @abstractmethod
    def shell_call(command: str) -> tuple[str, Json]: ...

    @abstractmethod
    def configure(self) -> list[str | Path]:
        """Set up the folder and the environment, and return the server's command."""

    @abstractmethod
    async def converse(self, job: Job) -> None:
        """Start a session, and return when the product says that it has ended."""

    async def start(self) -> None:
        command = self.configure()
        with self.log.open("ab") as log:
            server = subprocess.Popen(
                command, cwd=self.project, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        while server.poll() is None:
            with suppress(httpx2.HTTPError):
                (await self.http.get(self.health_path, timeout=2)).raise_for_status()
                return
            await asyncio.sleep(0.1)
        raise RuntimeError("The server ended as it started.")

    async def run(self, job: Job) -> None:
        job.submitted = time.monotonic()
        await self.converse(job)

    async def post(self, path: str, **body: Any) -> Any:
        return (await self.http.post(path, json=body)).raise_for_status().json()

    def output_of(self, *command: str | Path) -> str:
        with self.log.open("ab") as log:
            return subprocess.check_output(command, cwd=self.project, env=self.env, stderr=log, text=True).strip()


class Retinue(Product):
    """`retinue up` with its defaults: SQLite, an API key, every event saved and every command in a sandbox."""

    health_path = "/healthz"
    sessions = "/api/v1/teams/bench/sessions"

    @staticmethod
    def shell_call(command: str) -> tuple[str, Json]:
        return "bash", {"command": command}

    def configure(self) -> list[str | Path]:
        self.env |= {
            "RETINUE_MODEL": "openai-compatible/scripted",
            "RETINUE_MODEL_URL": self.model.url,
            "RETINUE_MODEL_CONTEXT": str(CONTEXT_WINDOW),
        }
        retinue = Path(sys.executable).with_name("retinue")
        self.output_of(retinue, "team", "create", "bench", "--owner", "owner@example.com")
        self.http.headers["Authorization"] = f"Bearer {self.output_of(retinue, 'key', 'create', 'bench')}"
        return [retinue, "up", "--port", self.port]

    async def converse(self, job: Job) -> None:
        session = await self.post(self.sessions, prompt=job.prompt)
        while session["status"] in ("queued", "running"):
            # Asking often would be part of the load, so that waits for the model's last reply.
            with suppress(TimeoutError):
                await asyncio.wait_for(job.answered.wait(), 15)
            await asyncio.sleep(0.02)
            session = (await self.http.get(f"{self.sessions}/{session['id']}")).raise_for_status().json()
        if session["status"] != "completed":
            raise RuntimeError(f"The session is {session['status']}: {session['error']}")


class Agno(Product):
    """AgentOS on SQLite, saving each turn."""

    health_path = "/health"

    @staticmethod
    def shell_call(command: str) -> tuple[str, Json]:
        return "run_shell_command", {"args": ["bash", "-c", command]}

    def configure(self) -> list[str | Path]:
        self.env |= {"MODEL_URL": self.model.url, "PORT": self.port, "AGNO_TELEMETRY": "false"}
        return [PEERS_DIR / "agno/bin/python", PEER_APPS / "agno_app.py"]

    async def converse(self, job: Job) -> None:
        form = {"message": job.prompt, "session_id": uuid.uuid4().hex}
        (await self.http.post("/agents/coder/runs", data=form)).raise_for_status()


class DeepAgents(Product):
    """On LangGraph's development server, which saves every few seconds."""

    health_path = "/ok"

    @staticmethod
    def shell_call(command: str) -> tuple[str, Json]:
        return "execute", {"command": command}

    def configure(self) -> list[str | Path]:
        shutil.copy(PEER_APPS / "deepagents_app.py", self.project)
        graphs = {"dependencies": ["."], "graphs": {"coder": "./deepagents_app.py:coder"}}
        (self.project / "langgraph.json").write_text(json.dumps(graphs))
        self.env |= {
            "MODEL_URL": self.model.url,
            "MODEL_CONTEXT": str(CONTEXT_WINDOW),
            "LANGGRAPH_CLI_NO_ANALYTICS": "1",
            "LANGGRAPH_NO_VERSION_CHECK": "true",
        }
        options = ["--port", self.port, "--n-jobs-per-worker=64", "--allow-blocking", "--no-reload", "--no-browser"]
        return [PEERS_DIR / "deepagents/bin/langgraph", "dev", *options]

    async def converse(self, job: Job) -> None:
        thread = await self.post("/threads")
        state = {"messages": [{"role": "user", "content": job.prompt}]}
        await self.post(f"/threads/{thread['thread_id']}/runs/wait", assistant_id="coder", input=state)


class OpenCode(Product):
    """`opencode serve` in a git repository, of which it takes snapshots as it goes."""

    health_path = "/global/health"

    @staticmethod
    def shell_call(command: str) -> tuple[str, Json]:
        return "bash", {"command": command, "description": "Print a number"}

    def configure(self) -> list[str | Path]:
        self.output_of("git", "init", "--quiet")
        author = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
        self.output_of("git", *author, "commit", "--allow-empty", "--message", "Start")
        local = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.model.url},
            "models": {"scripted": {"tool_call": True, "limit": {"context": CONTEXT_WINDOW, "output": 8000}}},
        }
        config = {"provider": {"local": local}, "enabled_providers": ["local"], "model": "local/scripted"}
        self.env |= {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "SHELL": "/bin/bash", "npm_config_offline": "true"}
        for download in ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH"):
            self.env[f"OPENCODE_DISABLE_{download}"] = "1"
        return [PEERS_DIR / "opencode/node_modules/.bin/opencode", "serve", "--pure", "--port", self.port]

    async def converse(self, job: Job) -> None:
        session = await self.post("/session")
        await self.post(f"/session/{session['id']}/message", parts=[{"type": "text", "text": job.prompt}])


PEERS: dict[str, type[Product]] = {"agno": Agno, "deepagents": DeepAgents, "opencode": OpenCode}


@asynccontextmanager
async def running(kind: type[Product], folder: Path) -> AsyncIterator[Product]:
    """A fresh server, past its first session."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        url = f"http://127.0.0.1:{spare.getsockname()[1]}"
    # A connection for each request, as from separate clients.
    limits = httpx2.Limits(max_keepalive_connections=0)
    async with (
        model.serving(kind.shell_call) as scripted,
        httpx2.AsyncClient(base_url=url, timeout=None, limits=limits, trust_env=False) as http,
    ):
        product = kind(folder, scripted, http)
        try:
            await product.start()
            await product.run(warm_up := scripted.job(turns=3))
            warm_up.verify()
            yield product
        except Exception as error:
            if product.log.exists():
                error.add_note(f"The log of {kind.__name__} ends:\n{product.log.read_text()[-3000:]}")
            raise
        finally:
            processes.end_all()
