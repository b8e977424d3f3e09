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
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# Another program can take a free port before the server has bound it.
ATTEMPTS = 3


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Server:
    """`argv` with a free port as its last argument, which keeps that port when it is started again."""

    def __init__(self, argv: list[str], *, address: str, ready: str, stop: signal.Signals, **options: Any) -> None:
        # The kernel stops the server even if this script is killed outright.
        self._command = ["setpriv", "--pdeathsig", stop.name.removeprefix("SIG"), *argv]
        self._address, self._ready, self._stop, self._options = address, ready, stop, options

    def __enter__(self) -> Server:
        for _ in range(ATTEMPTS - 1):
            self._port = free_port()
            with suppress(ChildProcessError):
                return self.start()
        self._port = free_port()
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return self._address.format(port=self._port)

    def start(self) -> Server:
        command = [*self._command, str(self._port)]
        with tempfile.NamedTemporaryFile() as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **self._options)
            while self._ready not in (output := Path(log.name).read_text()):
                if self._process.poll() is not None:
                    raise ChildProcessError(f"A server did not start:\n{output}")
                time.sleep(0.05)
        return self

    def stop(self) -> None:
        self._process.send_signal(self._stop)
        self._process.wait()


@contextmanager
def postgresql(*, durable: bool = False) -> Iterator[Server]:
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
        argv += [] if durable else ["--fsync=off", "--full_page_writes=off"]
        argv += ["--max_connections=300", "--lc_messages=C", "-p"]
        address = f"postgres://retinue:{password}@127.0.0.1:{{port}}/postgres"
        with Server(argv, address=address, ready="ready to accept conn", stop=signal.SIGQUIT, **options) as server:
            yield server


@contextmanager
def redis() -> Iterator[Server]:
    password = secrets.token_hex()
    with tempfile.TemporaryDirectory(prefix="retinue-redis-") as folder:
        config = Path(folder, "redis.conf")
        config.write_text(f'bind 127.0.0.1\nsave ""\ndatabases 256\nrequirepass {password}\n')
        argv = [shutil.which("redis-server") or "valkey-server", str(config), "--port"]
        address = f"redis://:{password}@127.0.0.1:{{port}}"
        with Server(argv, address=address, ready="Ready to accept conn", stop=signal.SIGTERM, cwd=folder) as server:
            yield server


def main(command: list[str]) -> int:
    with postgresql() as database, redis() as broker:
        child = subprocess.Popen(
            command, env=os.environ | {"TEST_DATABASE_URL": database.url, "TEST_REDIS_URL": broker.url}
        )
        # The command still needs its servers while it cleans up. Ctrl-C reaches it from the terminal.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for signum in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(signum, lambda received, _: child.send_signal(received))
        return child.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
