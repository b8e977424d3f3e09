"""The client's commands, each from its process's start to its end."""

import os
import subprocess
import tempfile
from functools import partial

from tests.fixtures.server import RETINUE

REPEATS = 2
COMMANDS = (
    "--help",
    "sessions list",
    "sessions show ID",
    "sessions events ID",
    "skills list",
    "subagents list",
    "savings",
)


def time_commands(visitor):
    return _time(visitor, *COMMANDS)


def time_task(visitor):
    """Needs a worker. The model answers at once."""
    return _time(visitor, "run --mode text Hello")


def _time(visitor, *commands):
    with tempfile.TemporaryDirectory() as settings:
        login = {"RETINUE_URL": visitor.url, "RETINUE_TEAM": visitor.owner.team.slug, "RETINUE_API_KEY": visitor.key}
        environment = os.environ | login | {"XDG_CONFIG_HOME": settings}

        def prepare(command):
            argv = [RETINUE, *(visitor.session.pk if word == "ID" else word for word in command.split())]
            return partial(subprocess.run, argv, env=environment, input=b"", capture_output=True, check=True)

        names = {f"retinue {command}": partial(prepare, command) for command in commands}
        return {name: visitor.time(each, REPEATS) for name, each in names.items() if visitor.wants(name)}
