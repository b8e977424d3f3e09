"""Passes one step to the sandbox's browser, which the first step starts and leaves running."""

import json
import os
import socket
from contextlib import suppress
from typing import Any

# An abstract name, which only this sandbox sees, and which ends with its holder.
ADDRESS = "\0retinue-browser"


def send(program: str, **request: Any) -> Any:
    _start_unless_running(program)
    with socket.socket(socket.AF_UNIX) as server, suppress(ConnectionError):
        server.connect(ADDRESS)
        server.sendall(json.dumps(request).encode())
        server.shutdown(socket.SHUT_WR)
        if reply := server.makefile("rb").read():
            return json.loads(reply)
    raise SystemExit("The browser ended unexpectedly. Open the page again.")


def _start_unless_running(program: str) -> None:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(ADDRESS)
        except OSError:
            return
        listener.listen()
        if os.fork():
            return
        try:
            os.setsid()
            from runners.extensions.browser.scripts.server import serve

            serve(listener, program)
        finally:
            os._exit(0)
