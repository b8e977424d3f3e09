"""Turns a layout into a running bubblewrap process."""

import marshal
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from runners.sandbox import layout as paths
from runners.sandbox.layout import Layout
from runners.sandbox.protocol import compiled
from runners.sandbox.values import MB, Limits, SandboxError

# Whom a root server's commands run as. No distribution or systemd range hands this id out, unlike nobody's.
UNPRIVILEGED_ID = 60999
_SEARCH_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
_CONFINEMENT = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--new-session"),
    *("--cap-drop", "ALL", "--clearenv"),
)


def find_program(name: str) -> str:
    found = shutil.which(name, path=os.environ.get("PATH", _SEARCH_PATH))
    if found is None:
        raise SandboxError(f"{name} is not installed.")
    return found


def launch(layout: Layout, limits: Limits, handover: int) -> tuple[subprocess.Popen[bytes], socket.socket]:
    """Start an executor, and return it with its channel. It dies when the calling thread ends.

    It inherits the descriptor `handover`.
    """
    paths.refuse_exposure(layout)
    paths.refuse_env_files(mount.source for mount in layout.mounts)
    _prepare_folders(layout)
    with ExitStack() as stack:
        generated = {}
        for path, content in paths.generated_files().items():
            # Not `os.memfd_create`, which conda's builds of Python lack.
            generated[path] = descriptor = stack.enter_context(tempfile.TemporaryFile()).fileno()
            os.pwrite(descriptor, content.encode(), 0)
        command = _command(layout, limits, generated)
        ours, theirs = socket.socketpair()
        stack.enter_context(theirs)
        ours.sendall(_executor_code())
        process = subprocess.Popen(
            command,
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=[handover, *generated.values()],
            # --clearenv alone would leave the server's environment in bubblewrap's own /proc entry.
            env={"PATH": _SEARCH_PATH},
            start_new_session=True,
        )
    return process, ours


def with_full_access(folder: Path, argv: Sequence[str]) -> list[str]:
    """A command that sees all of `folder` at /folder, even what a sandbox made unreadable, and nothing else private."""
    return [
        *(find_program("bwrap"), "--die-with-parent", "--cap-drop", "ALL", "--cap-add", "CAP_DAC_READ_SEARCH"),
        *(*_system_folders(), "--ro-bind", str(folder), "/folder", "--setenv", "PATH", _SEARCH_PATH, *argv),
    ]


@cache
def _executor_code() -> bytes:
    return marshal.dumps(compiled("runners.sandbox", "executor"))


def _prepare_folders(layout: Layout) -> None:
    layout.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, target in paths.WRITABLE.items():
        folder = layout.folder / name
        folder.mkdir(exist_ok=True)
        # A command may have locked itself out.
        folder.chmod(0o755)
        if os.geteuid() == 0:
            os.chown(folder, UNPRIVILEGED_ID, UNPRIVILEGED_ID)
        # Bubblewrap makes missing mount points, and must not be led elsewhere by a link that a command left.
        for mount in layout.read_only():
            if Path(mount.target).is_relative_to(target):
                point = folder
                for part in Path(mount.target).relative_to(target).parts:
                    point /= part
                    if point.is_symlink():
                        point.unlink()


@cache
def _system_folders() -> tuple[str, ...]:
    arguments: list[str] = []
    for path in map(Path, paths.SYSTEM_FOLDERS):
        if path.is_symlink():
            arguments += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            arguments += ["--ro-bind", str(path), str(path)]
    return tuple(arguments)


def _command(layout: Layout, limits: Limits, generated: dict[str, int]) -> list[str]:
    program = find_program("bwrap")
    binds = [("--bind", str(layout.folder / name), target) for name, target in paths.WRITABLE.items()]
    binds += [("--ro-bind", str(mount.source), mount.target) for mount in layout.read_only()]
    wrapper: list[str] = []
    if os.geteuid() == 0:
        wrapper = _leave_root(program, binds)
        binds = [(option, f"/mnt/{index}", target) for index, (option, _, target) in enumerate(binds)]
    binds += [("--ro-bind", str(path), str(path)) for path in paths.system_settings()]
    return [
        *(*wrapper, program, *_CONFINEMENT, "--as-pid-1", "--hostname", "sandbox"),
        *("--uid", str(paths.USER_ID), "--gid", str(paths.USER_ID), *_system_folders()),
        *("--proc", "/proc", "--dev", "/dev", "--size", str(limits.memory_mb * MB // 4), "--tmpfs", "/dev/shm"),
        *(word for path, descriptor in generated.items() for word in ("--file", str(descriptor), path)),
        *(word for bind in binds for word in bind),
        *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", paths.WORKSPACE),
        *(*paths.PYTHON, "-c", f"import marshal,posix;exec(marshal.loads(posix.read(0,{len(_executor_code())})))"),
    ]


def _leave_root(program: str, binds: Sequence[tuple[str, str, str]]) -> list[str]:
    """Root is exempt from the process limit, but a plain user cannot bind from beneath a private folder.

    So an outer bubblewrap moves each source to /mnt/N, and then becomes a plain user.
    """
    user = str(UNPRIVILEGED_ID)
    installation = str(Path(program).parents[1])
    return [
        *(program, "--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"),
        *("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP", *_system_folders()),
        *(() if installation in ("/", "/usr") else ("--dir", installation, "--ro-bind", installation, installation)),
        *("--ro-bind", "/etc", "/etc", "--dev", "/dev", "--dir", "/tmp", "--dir", "/mnt"),
        # The kernel lets the inner sandbox mount a /proc only where a whole one is already in view.
        *("--proc", "/proc", "--bind", "/proc", "/mnt/proc"),
        *(word for index, (option, source, _) in enumerate(binds) for word in (option, source, f"/mnt/{index}")),
        *("setpriv", "--reuid", user, "--regid", user, "--clear-groups", "--inh-caps=-all", "--bounding-set=-all"),
    ]
