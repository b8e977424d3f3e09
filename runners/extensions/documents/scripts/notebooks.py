import json
import re
from io import BytesIO
from pathlib import Path
from typing import Any

from runners.extensions.documents.scripts.marked import convert_stream

MAX_OUTPUT = 4000
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def convert(file: Path, kind: str) -> str:
    """markitdown leaves outputs out, so each becomes a cell."""
    cells = []
    for cell in json.loads(file.read_bytes())["cells"]:
        cells += [cell, *({"cell_type": "raw", "source": [_shown(output)]} for output in cell.get("outputs", []))]
    return convert_stream(BytesIO(json.dumps({"cells": cells}).encode()), kind)


def _shown(output: dict[str, Any]) -> str:
    data = output.get("data", {})
    lines = output.get("text") or data.get("text/plain") or "\n".join(output.get("traceback", [])) or ", ".join(data)
    text = _COLOURS.sub("", "".join(lines)).rstrip()
    if len(text) > MAX_OUTPUT:
        text = f"{text[: MAX_OUTPUT // 2]}\n[{len(text) - MAX_OUTPUT} characters left out]\n{text[-MAX_OUTPUT // 2 :]}"
    return f"Output:\n{text}"
