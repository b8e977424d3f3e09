"""Runs git on the server: with none of the machine's settings or credentials, and within time, memory and disk."""

import os
import selectors
import signal
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from retinue.core import scratch_disk
from retinue.core.errors import Unprocessable
from retinue.core.text import storable

MIB = 1024 * 1024

_TICK_SECONDS = 0.1
_KEPT_ERROR_BYTES = 4096
# How the operator's network is reached. Git sees nothing else of the server's environment.
_INHERITED = {"PATH", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"}
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.bigFileThreshold": "32m",  # larger files are streamed, not held in memory
    "credential.helper": "",
    "fetch.unpackLimit": "1",  # one pack a fetch, which is quick to write and to measure
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.followRedirects": "false",
    "protocol.allow": "never",  # a command that may use the network says so in its own settings
}


class GitFailed(Exception):
    """Git exited with an error. The message is the end of what it printed."""


class GitTimedOut(Exception):
    pass


@dataclass(frozen=True)
class Git:
    """A bare repository that only the server writes. All its commands share one deadline."""

    folder: Path
    deadline: float  # on the clock of `time.monotonic`
    max_disk: int
    on_tick: Callable[[], object] = lambda: None  # called while a command runs; raising ends it
    scratch_of: int | None = None  # the team whose share of scratch disk it counts against

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        settings: Mapping[str, str] | None = None,
        seconds: float | None = None,
        max_output: int = 64 * MIB,
    ) -> bytes:
        """Return what a command prints. `settings` travel in the environment, so they may hold a token."""
        output = bytearray()
        with closing(self.stream(*arguments, stdin=stdin, settings=settings, seconds=seconds)) as chunks:
            for chunk in chunks:
                output += chunk
                if len(output) > max_output:
                    raise Unprocessable("too_large", f"The repository's listing is over {max_output // MIB} MiB.")
        return bytes(output)

    def stream(
        self,
        *arguments: str,
        stdin: bytes = b"",
        settings: Mapping[str, str] | None = None,
        seconds: float | None = None,
    ) -> Generator[bytes]:
        """Yield what a command prints, as it comes. Closing the generator ends the command."""
        deadline = self.deadline if seconds is None else min(self.deadline, time.monotonic() + seconds)
        errors = b""
        with self._process(arguments, stdin, settings or {}) as process, selectors.DefaultSelector() as pipes:
            assert process.stdout
            assert process.stderr
            pipes.register(process.stdout, selectors.EVENT_READ)
            pipes.register(process.stderr, selectors.EVENT_READ)
            while pipes.get_map():
                for pipe, _ in pipes.select(_TICK_SECONDS):
                    if not (chunk := os.read(pipe.fd, MIB)):
                        pipes.unregister(pipe.fileobj)
                    elif pipe.fileobj is process.stdout:
                        yield chunk
                    else:
                        errors = (errors + chunk)[-_KEPT_ERROR_BYTES:]
                if time.monotonic() > deadline:
                    raise GitTimedOut
                self._check_disk()
                self.on_tick()
            status = process.wait()
        if b"over limit" in errors:
            raise Unprocessable("too_large", "The repository holds a file or folder too large to unpack.")
        if status != 0:
            raise GitFailed(storable(errors.decode(errors="replace")).strip())

    def check_deadline(self) -> None:
        """For long work on what git has read."""
        if time.monotonic() > self.deadline:
            raise GitTimedOut

    @contextmanager
    def _process(self, arguments: tuple[str, ...], stdin: bytes, settings: Mapping[str, str]) -> Iterator[Popen[bytes]]:
        # Importing GitPython runs git, and fails without it. The server should start, and say so in `retinue doctor`.
        from git.cmd import Git as GitPython

        environment = self._environment(settings)
        # GitPython passes on the whole environment, and has no way to take a variable out.
        unset = [f"-u{name}" for name in os.environ if name.upper() not in _INHERITED and name not in environment]
        with tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            handle = GitPython(self.folder).execute(
                ["env", *unset, "git", *arguments],
                istream=source,
                env=environment,
                as_process=True,
                start_new_session=True,
            )
        assert handle.proc
        with handle.proc as process:
            try:
                yield process
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)  # the group holds git's transport helpers too

    def _environment(self, settings: Mapping[str, str]) -> dict[str, str]:
        merged = {**_SETTINGS, **settings}
        environment = {
            "HOME": str(self.folder),  # so that no .netrc lends the operator's access to a team
            "LC_ALL": "C",
            "GIT_DIR": str(self.folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOC_LIMIT": str(256 * MIB),
            "GIT_CONFIG_COUNT": str(len(merged)),
        }
        if certificates := os.environ.get("GIT_SSL_CAINFO") or os.environ.get("SSL_CERT_FILE"):
            environment["GIT_SSL_CAINFO"] = certificates
        for number, (key, value) in enumerate(merged.items()):
            environment[f"GIT_CONFIG_KEY_{number}"] = key
            environment[f"GIT_CONFIG_VALUE_{number}"] = value
        return environment

    def _check_disk(self) -> None:
        size = pack_bytes(self.folder)
        if size > self.max_disk:
            raise Unprocessable("too_large", f"The repository needs a download of over {self.max_disk // MIB} MiB.")
        if self.scratch_of is not None:
            scratch_disk.claim(self.scratch_of, self.folder, size)


def pack_bytes(folder: Path) -> int:
    used = 0
    for pack in folder.glob("objects/pack/*"):
        with suppress(FileNotFoundError):  # git renames a pack when it is complete
            used += pack.stat().st_size
    return used


@contextmanager
def scratch_repository(*, seconds: float, max_disk: int, team_id: int | None = None) -> Iterator[Git]:
    """An empty bare repository, deleted after the block. Give the team for one that may grow large."""
    with tempfile.TemporaryDirectory(prefix="retinue-git-") as folder:
        git = Git(Path(folder), time.monotonic() + seconds, max_disk, scratch_of=team_id)
        try:
            git.run("init", "--bare", "--quiet", "--template=")
            yield git
        finally:
            scratch_disk.release(git.folder)
