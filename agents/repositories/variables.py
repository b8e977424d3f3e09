"""Reads environment variables as people paste them from a .env file or a shell."""

import re
from collections.abc import Mapping

from retinue.core.errors import Invalid

_LINE = re.compile(r"(?:export\s+)?([A-Za-z_][A-Za-z0-9_]*)\s*=\s*(.*)", re.DOTALL)
_QUOTED = re.compile(r"""(["'])(.*)\1""", re.DOTALL)
# The sandbox's own tools and its network depend on these.
_RESERVED = re.compile(r"PATH|HOME|GIT_(DIR|WORK_TREE|INDEX_FILE)|(?i:(https?|all|no)_proxy)")


def read_variables(text: str) -> dict[str, str]:
    variables: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if not line or line.startswith("#"):
            continue
        if not (found := _LINE.fullmatch(line)):
            raise _invalid(f"Line {number} is not of the form NAME=value.")
        name, value = found.groups()
        if name in variables:
            raise _invalid(f"{name} is set twice.")
        if _RESERVED.fullmatch(name):
            hint = " Have the set-up script link programs into ~/.local/bin instead." if name == "PATH" else ""
            raise _invalid(f"{name} is set by the sandbox.{hint}")
        variables[name] = quoted[2] if (quoted := _QUOTED.fullmatch(value)) else value
    return variables


def write_variables(variables: Mapping[str, str]) -> str:
    return "\n".join(
        f'{name}="{value}"' if value != value.strip() or _QUOTED.fullmatch(value) else f"{name}={value}"
        for name, value in variables.items()
    )


def _invalid(detail: str) -> Invalid:
    return Invalid(detail, attr="variables")
