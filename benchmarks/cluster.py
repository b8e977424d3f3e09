"""A scaled-out Retinue of its own, on loopback: PostgreSQL, Redis, two web servers, three runners and a model."""

import os
import secrets
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
from typer.testing import CliRunner

from benchmarks.overhead import processes
from scripts import with_servers
from tests.fixtures.server import Installation
from tests.fixtures.sessions import TeamApi, model_environment
from tests.servers.model import ScriptedModel, say

WEB_SERVERS = 2
RUNNERS = ("first", "second", "third")
# How the harness's own connections are told from the product's.
OBSERVER = "observer"


class Cluster:
    def __init__(self, folder, database, redis, model):
        self.folder, self.database, self.redis, self.model = folder, database, redis, model
        self.installation = Installation(folder, {})
        self.urls, self.runners, self.keys = [], {}, {}

    def start(self, teams):
        self._create(teams)
        webs = [self._spawn("web", "--port", "0", name=f"web-{n}") for n in range(WEB_SERVERS)]
        for name in RUNNERS:
            self.start_runner(name)
        self.urls = [web.wait_for(r"running at (\S+)\n")[1] for web in webs]
        for runner in self.runners.values():
            runner.wait_for("worker is ready")

    def start_runner(self, name):
        self.runners[name] = self._spawn("worker", name=name)

    def runner_id(self, name):
        return (self.folder / name / "runner-id").read_text()

    def api(self, team, web=0):
        return TeamApi(self.urls[web % WEB_SERVERS], team, self.keys[team])

    def rows(self, sql, *values):
        with psycopg.connect(self.database.url, application_name=OBSERVER, autocommit=True) as connection:
            cursor = connection.execute(sql, values)
            return cursor.fetchall() if cursor.description else []

    def count(self, condition, *values):
        return self.rows(f"SELECT COUNT(*) FROM runners_session WHERE {condition}", *values)[0][0]

    def wait_until_none(self, condition, *values, seconds):
        """Return how many sessions still meet the condition when the time is up."""
        deadline = time.monotonic() + seconds
        while (left := self.count(condition, *values)) and time.monotonic() < deadline:
            time.sleep(0.5)
        return left

    def _spawn(self, *arguments, name):
        return self.installation.spawn(*arguments, RETINUE_DATA_DIR=str(self.folder / name))

    def _create(self, teams):
        """Runs the commands in this process, which saves the seconds that each would take to start."""
        from django.db import connection

        from retinue.cli.main import app

        def command(*arguments):
            done = CliRunner().invoke(app, arguments, catch_exceptions=False)
            if done.exit_code:
                sys.exit(done.output)
            return done.stdout.strip()

        command("migrate")
        for team in teams:
            command("team", "create", team, "--owner", "owner@example.com")
            self.keys[team] = command("key", "create", team)
        connection.close()
        connection.close_pool()


@contextmanager
def cluster(*, teams, seconds, logs=None, **settings):
    """Everything in it is ended when the block ends, which it does after `seconds` at the latest."""

    def give_up(*_):
        sys.exit(f"FAILED: stopped before the end. The limit is {seconds} s.")

    for signum in (signal.SIGALRM, signal.SIGTERM):
        signal.signal(signum, give_up)
    signal.alarm(seconds)
    processes.adopt_orphans()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="retinue-cluster-")))
        stack.callback(processes.end_all)
        database = stack.enter_context(with_servers.postgresql(durable=True))
        redis = stack.enter_context(with_servers.redis())
        model = stack.enter_context(ScriptedModel())
        model.title = say("A title")
        # No setting, key or proxy of the operator's own installation may reach this one.
        kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "HOME", "LANG") if name in os.environ}
        os.environ.clear()
        os.environ |= kept | model_environment(model) | settings
        os.environ |= {
            "DATABASE_URL": database.url,
            "REDIS_URL": f"{redis.url}/0",
            "RETINUE_SECRET_KEY": secrets.token_hex(),
            "RETINUE_MASTER_KEYS": secrets.token_hex(),
            "RETINUE_DATA_DIR": str(folder / "commands"),
        }
        running = Cluster(folder, database, redis, model)
        try:
            running.start(teams)
            print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start.", flush=True)
            yield running
            print(f"Load {os.getloadavg()[0]:.1f} at the end.")
        finally:
            signal.alarm(0)
            for process in running.installation.processes:
                process.kill()
            if logs:
                logs.write_text("".join(f"== {each.popen.args}\n{each.log}" for each in running.installation.processes))


def in_parallel(work, items, *, threads=8):
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Report:
    """Prints each figure, and remembers whether any missed its mark."""

    def __init__(self):
        self.failed = False

    def figure(self, name, value, *, ok=True):
        self.failed |= not ok
        print(f"{'  ' if ok else '! '}{name}: {value}", flush=True)

    def none(self, name, found):
        self.figure(name, f"{len(found)}, such as {list(found)[:3]}" if found else 0, ok=not found)

    def exit(self):
        sys.exit("FAILED: see the lines marked with !" if self.failed else 0)
