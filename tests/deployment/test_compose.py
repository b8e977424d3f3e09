"""docker-compose.yml without Docker: its commands run, with its environment, as local processes."""

import os
import re
import shutil
import socket
import stat
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from tests.deployment import ROOT
from tests.fixtures.server import Process, needs_postgresql, postgresql_database
from tests.fixtures.sessions import TeamApi, model_environment
from tests.servers.model import call, say

COMPOSE = (ROOT / "docker-compose.yml").read_text()
VARIABLE = re.compile(r"\$\{(\w+):([?-])([^}]*)\}")
SECRETS = {"POSTGRES_PASSWORD", "REDIS_PASSWORD", "RETINUE_SECRET_KEY", "RETINUE_MASTER_KEYS"}


def make_env(folder):
    shutil.copytree(ROOT / "scripts", folder / "scripts", dirs_exist_ok=True)
    shutil.copy(ROOT / ".env.example", folder)
    subprocess.run([folder / "scripts/make-env"], check=True)
    return dict(re.findall(r"^(\w+)=(.*)$", (folder / ".env").read_text(), re.MULTILINE))


def interpolated(dotenv):
    return VARIABLE.sub(lambda found: dotenv[found[1]] if found[2] == "?" else dotenv.get(found[1], found[3]), COMPOSE)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def test_make_env_writes_private_random_secrets_and_never_replaces_them(tmp_path):
    dotenv = make_env(tmp_path)

    assert set(dotenv) == SECRETS
    assert len(set(dotenv.values())) == len(SECRETS)
    assert all(re.fullmatch("[0-9a-f]{64}", value) for value in dotenv.values())
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    assert make_env(tmp_path) == dotenv


def test_no_secret_has_a_default():
    uses = {(name, mode) for name, mode, _ in VARIABLE.findall(COMPOSE) if name in SECRETS}

    assert uses == {(name, "?") for name in SECRETS}


def test_only_the_worker_is_unconfined_and_only_the_web_server_is_published(tmp_path):
    services = yaml.safe_load(interpolated(make_env(tmp_path)))["services"]

    def having(key):
        return {name: service[key] for name, service in services.items() if key in service}

    assert having("security_opt") == {"worker": ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined"]}
    assert having("ports") == {"web": ["127.0.0.1:8000:8000"]}
    assert set(having("healthcheck")) == set(services) - {"migrate"}


class LocalCompose:
    """Host names and ports become this machine's, and each container's data folder one of its own."""

    def __init__(self, folder, dotenv, stack):
        self.folder, self.dotenv, self.stack = folder, dotenv, stack
        self.web_port, self.redis_port = free_port(), free_port()
        text = interpolated(dotenv).replace("@redis:6379", f"@127.0.0.1:{self.redis_port}")
        text = re.sub(r"\b8000\b", self.web_port, text).replace("0.0.0.0", "127.0.0.1")
        self.services = yaml.safe_load(text)["services"]
        self.database_url = stack.enter_context(postgresql_database())

    def environment(self, name):
        local = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "DATABASE_URL": self.database_url,
            "RETINUE_DATA_DIR": str(self.folder / name),
        }
        return self.dotenv | self.services[name]["environment"] | local

    def up(self, name, *arguments):
        process = Process(
            [*self.services[name]["command"], *arguments], self.environment(name), self.folder / f"{name}.log"
        )
        self.stack.callback(process.kill)
        return process

    def exec(self, name, *argv):
        done = subprocess.run(argv, env=self.environment(name), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def health(self, name):
        return self.services[name]["healthcheck"]["test"][1:]


@pytest.fixture
def compose(tmp_path, model):
    with ExitStack() as stack:
        yield LocalCompose(tmp_path, make_env(tmp_path) | model_environment(model), stack)


@needs_postgresql
def test_the_services_run_a_session(compose, model):
    postgres = compose.services["postgres"]["environment"]
    address = urlsplit(compose.services["web"]["environment"]["DATABASE_URL"])
    assert (address.hostname, address.username) == ("postgres", postgres["POSTGRES_USER"])
    assert (address.password, address.path) == (postgres["POSTGRES_PASSWORD"], f"/{postgres['POSTGRES_DB']}")

    compose.up("redis", "--bind", "127.0.0.1", "--port", compose.redis_port).wait_for("Ready to accept")
    assert compose.up("migrate").popen.wait() == 0
    web, worker = compose.up("web"), compose.up("worker")
    url = web.wait_for(r"running at (\S+)\n")[1]
    worker.wait_for("worker is ready")
    compose.exec("web", "retinue", "team", "create", "acme", "--owner", "owner@example.com")
    api = TeamApi(url, "acme", compose.exec("web", "retinue", "key", "create", "acme"))
    model.script("Look around", call("bash", command="hostname; env"), say("All done."))

    session = api.run("Look around")

    assert (session["status"], session["result"]) == ("completed", "All done.")
    output = api.results(session["id"])[0]["text"]
    assert output.startswith("sandbox\n")
    assert not any(compose.dotenv[name] in output + web.log + worker.log for name in SECRETS)
    client, *arguments = compose.health("redis")
    assert compose.exec("redis", client, "-p", compose.redis_port, *arguments) == "PONG"
    assert "ok" in compose.exec("web", *compose.health("web"))
    assert "FAILED" not in compose.exec("worker", *compose.health("worker"))
    assert (web.stop(), worker.stop()) == (0, 0)
