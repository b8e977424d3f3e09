"""One call to a model. Importing this is cheap: pydantic-ai and each SDK load when a wire is first used."""

import os
import threading
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from agents.llm.endpoint import Endpoint, Wire
from agents.llm.messages import Delta, Reply, Request
from retinue.core import http
from retinue.core.interrupt import Interrupt

if TYPE_CHECKING:
    from agents.llm.wires.base import Connector

_importing = threading.Lock()


def complete(
    endpoint: Endpoint,
    request: Request,
    *,
    on_delta: Callable[[list[Delta]], None] | None = None,
    interrupt: Interrupt | None = None,
) -> Reply:
    """Make one attempt and block until it ends, or raise ModelFailure or Interrupted.

    `on_delta` is called on the event loop, so it must not block.
    """
    connector = _connector(endpoint.wire, endpoint.provider, endpoint.model, endpoint.base_url)
    from agents.llm.exchange import exchange

    return exchange(connector, endpoint, request, on_delta, interrupt)


def preload(wire: Wire) -> None:
    """Load now what the first call on `wire` would otherwise wait a second or two for. Contacts nobody."""
    _connector(wire, "preload", "preload", "http://preload.invalid")
    http.client(trusted=True)


@lru_cache(maxsize=256)
def _connector(wire: Wire, provider: str, model: str, base_url: str) -> Connector:
    # The libraries import lazily and in cycles, which threads working side by side can trip over.
    with _importing:
        return _connector_class(wire)(provider, model, base_url)


@cache
def _connector_class(wire: Wire) -> type[Connector]:
    os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"
    import_module("agents.llm.exchange")
    connector_class: type[Connector] = import_module(f"agents.llm.wires.{wire}").CONNECTOR
    return connector_class
