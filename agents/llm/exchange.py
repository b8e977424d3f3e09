"""Sends one request through pydantic-ai and reads the stream that answers it."""

import re
from collections.abc import Callable
from contextlib import suppress

from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream

from agents.llm.classify import failure, failure_from
from agents.llm.deltas import DeltaBatcher
from agents.llm.endpoint import Endpoint
from agents.llm.failures import FailureKind, ModelFailure
from agents.llm.messages import Delta, Reply, Request
from agents.llm.prefix import Draft
from agents.llm.replies import message_from, reply_from
from agents.llm.transport import Call, current_call
from agents.llm.wires.base import Connector
from retinue.core import eventloop, http
from retinue.core.interrupt import Interrupt

# Most providers refuse an image with 400, OpenRouter with 404 and llama.cpp with 500.
_IMAGE_REFUSALS = (FailureKind.REJECTED, FailureKind.UNAVAILABLE, FailureKind.OVERLOADED)
_ABOUT_IMAGES = re.compile(r"\b(image|vision\b|multi-?modal)", re.IGNORECASE)


def exchange(
    connector: Connector,
    endpoint: Endpoint,
    request: Request,
    on_delta: Callable[[list[Delta]], None] | None,
    interrupt: Interrupt | None,
) -> Reply:
    if interrupt:
        interrupt.check()
    if not (endpoint.secret.isascii() and endpoint.secret.isprintable()):
        raise failure(FailureKind.DEAD_KEY, endpoint, "It holds a character that no key has. Paste it again.")
    try:
        return _send(Draft(connector, endpoint, request, with_images=True), on_delta, interrupt)
    except ModelFailure as refusal:
        reason = str(refusal).replace(endpoint.model, "")
        if refusal.kind not in _IMAGE_REFUSALS or not _ABOUT_IMAGES.search(reason) or not request.has_images:
            raise
    # An image stays in the history, so one that the model cannot take would end the conversation for good.
    return _send(Draft(connector, endpoint, request, with_images=False), on_delta, interrupt)


def _send(draft: Draft, on_delta: Callable[[list[Delta]], None] | None, interrupt: Interrupt | None) -> Reply:
    connector, endpoint = draft.connector, draft.endpoint
    call = Call(
        client=http.client(trusted=endpoint.trusted),
        headers={"User-Agent": http.USER_AGENT, **connector.headers(endpoint, draft.request), **endpoint.headers},
        complete_body=draft.complete_body,
        mend_stream=connector.mend_stream,
    )
    outcome = eventloop.run(_ask(draft, call, on_delta), interrupt=interrupt)
    if isinstance(outcome, ModelFailure):
        raise outcome
    draft.remember()
    return outcome


async def _ask(draft: Draft, call: Call, on_delta: Callable[[list[Delta]], None] | None) -> Reply | ModelFailure:
    """Returns a failure instead of raising it, so that the SDK's error, which may quote the key, is not chained."""
    current_call.set(call)
    batcher = DeltaBatcher(on_delta) if on_delta else None
    event = None
    try:
        async with model_request_stream(
            draft.connector.model,
            draft.history,
            model_settings=draft.connector.settings(draft.request),
            model_request_parameters=draft.parameters,
            instrument=False,
        ) as stream:
            async for event in stream:
                if batcher and (delta := _delta_in(event)):
                    batcher.add(delta)
        if batcher:
            batcher.flush()
        return reply_from(stream.get(), draft.endpoint)
    except Exception as error:  # a team's endpoint can answer anything, and the SDKs then raise anything
        failed = error if isinstance(error, ModelFailure) else failure_from(error, draft.endpoint)
        if event is not None:
            with suppress(Exception):  # the fault may lie in these very parts
                failed.fragment = message_from(stream.get(), draft.endpoint)
        return failed
    finally:
        if batcher:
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
