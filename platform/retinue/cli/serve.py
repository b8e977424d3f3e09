"""The commands that run a server."""

import errno
import gc
import signal
import socket
import threading
import time
from contextlib import ExitStack
from typing import Annotated

import typer

from retinue.cli.bootstrap import data_dir, data_folder_locked, fail, load_django, prepare

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on. 0 takes any free one.")]


def up(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Migrate, then run the web server and a worker."""
    with data_folder_locked(data_dir()), _listen(host, port) as listener:
        _prepare_to_serve(migrate=True)
        _serve(listener=listener, with_worker=True)


def web(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run a web server alone, on PostgreSQL and Redis."""
    with _listen(host, port) as listener:
        _prepare_to_serve(migrate=False)
        _serve(listener=listener, with_worker=False)


def worker() -> None:
    """Run a worker alone, on PostgreSQL and Redis. Each needs a data folder of its own."""
    with data_folder_locked(data_dir()):
        _prepare_to_serve(migrate=False)
        _serve(listener=None, with_worker=True)


def migrate() -> None:
    """Bring the database up to this version."""
    prepare(migrate=True)
    typer.echo("The database is up to date.")


def _prepare_to_serve(*, migrate: bool) -> None:
    load_django()

    from django.conf import settings

    from agents.providers import environment
    from retinue.server import checks

    if not migrate and (settings.RETINUE_EMBEDDED or not settings.REDIS_URL):
        fail("Separate web servers and workers need DATABASE_URL and REDIS_URL. Set both, or run `retinue up`.")
    prepare(migrate=migrate)
    if problem := environment.find_problem() or checks.broker_reachable() or checks.keys_match():
        fail(problem)


def _serve(*, listener: socket.socket | None, with_worker: bool) -> None:
    from retinue.core.database import release_connection

    stop = threading.Event()
    for signum in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signum, lambda *_: stop.set())
    with ExitStack() as running:
        if with_worker:
            from retinue.server.worker import warm_up, working
            from runners.sandbox import SandboxError

            try:
                runner = running.enter_context(working())
            except SandboxError as error:
                fail(str(error))
            if problem := runner.lacking.get("sandbox"):
                typer.echo(f"Warning: agents cannot use files or commands here. {problem}", err=True)
        if listener:
            from retinue.server.web import serving

            running.enter_context(serving(listener))
            _greet()
        else:
            typer.echo("The worker is ready.")
        if with_worker:
            warm_up()
        else:
            gc.freeze()  # as after warming up: a walk over what start-up made would hold a request for 100 ms
        release_connection()
        # A signal that lands on another thread would not wake an endless wait.
        while not stop.is_set():
            time.sleep(0.1)
        typer.echo("Stopping. Sessions at work go on at the next start.")


def _greet() -> None:
    from retinue.core.addresses import public_url
    from teams.links import setup_link_create

    typer.echo(f"Retinue is running at {public_url()}")
    if link := setup_link_create():
        typer.echo(f"Open this link once, to create your account: {link}")


def _listen(host: str, port: int) -> socket.socket:
    """Take the port before anything else is started, and note the address for the settings to read."""
    from retinue.server.environment import ADDRESS_FILE

    ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            fail(f"Port {port} is taken by another program. Stop that one, or choose another with --port.")
        fail(f"Cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port.")
    name = f"[{host}]" if ipv6 else host
    (data_dir() / ADDRESS_FILE).write_text(f"http://{name}:{listener.getsockname()[1]}")
    return listener
