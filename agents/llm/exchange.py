"""Sends one request through pydantic-ai and reads the stream that answers it."""

from collections.abc import Callable
from functools import lru_cache

from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream

from agents.llm.classify import failure_from
from agents.llm.deltas import DeltaBatcher
from agents.llm.endpoint import Endpoint
from agents.llm.failures import ModelFailure
from agents.llm.history import history_for
from agents.llm.messages import Delta, Reply, Request
from agents.llm.replies import reply_from
from agents.llm.wires.base import Connector
from retinue.core import eventloop
from retinue.core.interrupt import Interrupt


def exchange(
    connector_class: type[Connector],
    endpoint: Endpoint,
    request: Request,
    on_delta: Callable[[list[Delta]], None] | None,
    interrupt: Interrupt | None,
) -> Reply:
    if interrupt:
        interrupt.check()
    connector = _shared(connector_class, endpoint)
    history = history_for(request.messages, endpoint)
    outcome = eventloop.run(_ask(connector, request, history, on_delta), interrupt=interrupt)
    if isinstance(outcome, ModelFailure):
        raise outcome
    return reply_from(outcome, endpoint)


@lru_cache(maxsize=256)
def _shared(connector_class: type[Connector], endpoint: Endpoint) -> Connector:
    return connector_class(endpoint)


async def _ask(
    connector: Connector,
    request: Request,
    history: list[ai.ModelMessage],
    on_delta: Callable[[list[Delta]], None] | None,
) -> ai.ModelResponse | ModelFailure:
    """Returns a failure instead of raising it, so that the SDK's error, which may quote the key, is not chained."""
    batcher = DeltaBatcher(on_delta or (lambda deltas: None))
    try:
        async with model_request_stream(
            connector.model,
            history,
            model_settings=connector.settings(request),
            model_request_parameters=connector.parameters(request),
            instrument=False,
        ) as stream:
            async for event in stream:
                if on_delta and (delta := _delta_in(event)):
                    batcher.add(delta)
        batcher.flush()
        return stream.get()
    except Exception as error:
        return failure_from(error, connector.endpoint)
    finally:
        batcher.stop()


def _delta_in(event: ai.ModelResponseStreamEvent) -> Delta | None:
    match event:
        case ai.PartDeltaEvent(delta=ai.TextPartDelta(content_delta=text)) if text:
            return Delta("text", text)
        case ai.PartDeltaEvent(delta=ai.ThinkingPartDelta(content_delta=thought)) if thought:
            return Delta("thinking", thought)
        case ai.PartStartEvent(part=ai.TextPart() | ai.ThinkingPart() as part) if part.content:
            return Delta(part.part_kind, part.content)
    return None
