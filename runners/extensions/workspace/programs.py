"""Calls a function inside the sandbox, where it can use the server's packages on what the server must not parse."""

import marshal
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator

from agents.llm.messages import Image
from retinue.core.ids import new_id
from runners.extensions.workspace.outcomes import explain
from runners.loop.interface import SessionView
from runners.sandbox import SandboxError
from runners.sandbox.layout import PACKAGES, PYTHON
from runners.sandbox.protocol import compiled
from runners.sessions import images

_MAX_REPLY_BYTES = 2 * images.MAX_BYTES
# Retinue's modules travel with the call, since a checkout's are not among the mounted packages.
_BOOTSTRAP = f"""
import importlib, json, marshal, os, sys
modules, function, arguments = marshal.loads(sys.stdin.buffer.read())

class Sent:
    def find_spec(name, *_):
        if name.partition(".")[0] == "runners":
            return type(sys.__spec__)(name, Sent, is_package=name not in modules)
    def create_module(spec):
        pass
    def exec_module(module):
        exec(modules.get(module.__name__, ""), vars(module))

sys.meta_path.insert(0, Sent)
sys.path.append({PACKAGES!r})
os.environ["OPENBLAS_NUM_THREADS"] = "1"
channel = open(os.dup(1), "w")
for chatter in (1, 2):
    os.dup2(os.open(os.devnull, os.O_WRONLY), chatter)
try:
    reply = getattr(importlib.import_module(next(iter(modules))), function)(**arguments)
except SystemExit as refusal:
    reply = dict(problem=str(refusal))
except Exception as error:
    reply = dict(problem=f"{{type(error).__name__}}: {{error}}"[:2000])
channel.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace").decode())
channel.flush()
os._exit(0)
"""


class Reply(BaseModel):
    """What a function returns, as a dict. It gives a `problem` by raising SystemExit."""

    problem: str = ""
    text: str = ""
    note: str = ""  # for the model, about the text
    url: str = ""
    path: str = ""
    image: bytes = b""  # sent as base64

    @field_validator("image")
    @classmethod
    def _decoded(cls, value: bytes) -> bytes:
        return b64decode(value)

    @property
    def images(self) -> tuple[Image, ...]:
        media_type = images.media_type_of(self.image)
        return (Image(media_type=media_type, data=self.image),) if media_type else ()


@dataclass(frozen=True)
class Program:
    modules: Sequence[str]  # the one with the functions, then every other of Retinue's that it imports
    seconds: float

    def call(self, session: SessionView, function: str, /, **arguments: Any) -> Reply:
        """Raises SandboxError if there is no reply."""
        code = {name: compiled(*name.rsplit(".", 1)) for name in self.modules}
        outcome = session.sandbox.run(
            [*PYTHON, "-c", _BOOTSTRAP],
            call_id=new_id(),
            stdin=marshal.dumps((code, function, arguments)),
            timeout=self.seconds,
            interrupt=session.interrupt,
            max_output=_MAX_REPLY_BYTES,
        )
        if not outcome.succeeded:
            raise SandboxError(explain(outcome, session.sandbox.limits, self.seconds))
        try:
            return Reply.model_validate_json(outcome.output)
        except ValidationError:
            raise SandboxError("The sandbox's reply could not be read.") from None
