"""Runs a command beside a throwaway PostgreSQL and Redis, which TEST_DATABASE_URL and TEST_REDIS_URL name."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Another program can take a free port before the server has bound it.
ATTEMPTS = 3


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def server(argv: list[str], *, ready: str, stop: signal.Signals, **options: Any) -> Iterator[int]:
    """Start `argv` with a free port as its last argument, and give the port once the log says `ready`."""
    for _ in range(ATTEMPTS):
        port = free_port()
        # The kernel stops the server even if this script is killed outright.
        command = ["setpriv", "--pdeathsig", stop.name.removeprefix("SIG"), *argv, str(port)]
        with (
            tempfile.NamedTemporaryFile() as log,
            subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options) as process,
        ):
            try:
                while ready not in (output := Path(log.name).read_text()) and process.poll() is None:
                    time.sleep(0.05)
                if process.poll() is None:
                    yield port
                    return
            finally:
                process.send_signal(stop)
    sys.exit(f"{argv[0]} did not start:\n{output}")


@contextmanager
def postgresql() -> Iterator[str]:
    initdb = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).resolve()
    password = secrets.token_hex()
    with tempfile.TemporaryDirectory(prefix="retinue-postgresql-") as folder:
        options: dict[str, Any] = {"cwd": folder}
        Path(folder, "password").write_text(password)
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, Path(folder, "password")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        account = ["--username=retinue", "--pwfile=password", "--auth=scram-sha-256"]
        subprocess.run(
            [initdb, "data", *account, "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"],
            stdout=subprocess.DEVNULL,
            check=True,
            **options,
        )
        argv = [str(initdb.with_name("postgres")), "-D", "data", "-h", "127.0.0.1", "--unix_socket_directories="]
        argv += ["--fsync=off", "--full_page_writes=off", "--max_connections=300", "--lc_messages=C", "-p"]
        with server(argv, ready="ready to accept connections", stop=signal.SIGQUIT, **options) as port:
            yield f"postgres://retinue:{password}@127.0.0.1:{port}/postgres"


@contextmanager
def redis() -> Iterator[str]:
    password = secrets.token_hex()
    with tempfile.TemporaryDirectory(prefix="retinue-redis-") as folder:
        config = Path(folder, "redis.conf")
        config.write_text(f'bind 127.0.0.1\nsave ""\ndatabases 256\nrequirepass {password}\n')
        argv = [shutil.which("redis-server") or "valkey-server", str(config), "--port"]
        with server(argv, ready="Ready to accept connections", stop=signal.SIGTERM, cwd=folder) as port:
            yield f"redis://:{password}@127.0.0.1:{port}"


def main(command: list[str]) -> int:
    with postgresql() as database_url, redis() as redis_url:
        child = subprocess.Popen(
            command, env=os.environ | {"TEST_DATABASE_URL": database_url, "TEST_REDIS_URL": redis_url}
        )
        # The command still needs its servers while it cleans up. Ctrl-C reaches it from the terminal.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for signum in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(signum, lambda received, _: child.send_signal(received))
        return child.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
