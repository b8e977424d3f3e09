"""Turns whatever a call raised into a ModelFailure that is fit to show."""

import re
from collections.abc import Iterator, Mapping

import httpx2
from pydantic_ai import exceptions as ai

from agents.llm.endpoint import Endpoint
from agents.llm.failures import FailureKind, ModelFailure
from agents.llm.transport import UnusableResponse
from retinue.core.outbound import PrivateAddress
from retinue.core.text import storable

MAX_DETAIL = 500
_WORD = re.compile(r"""[^\s"'`,()]+""")
_TELLING_LENGTH = 8

_BY_CODE = {
    "model_max_prompt_tokens_exceeded": FailureKind.OVERFLOW,  # Copilot
    "model_not_supported": FailureKind.UNAVAILABLE,  # Copilot
    "exceed_context_size_error": FailureKind.OVERFLOW,  # llama.cpp
    "usage_limit_reached": FailureKind.PLAN_EXHAUSTED,  # ChatGPT
    "usage_not_included": FailureKind.PLAN_EXHAUSTED,  # ChatGPT
}
_BY_CLASS: list[tuple[tuple[type[Exception], ...], FailureKind]] = [
    ((ai.ModelContextWindowExceededError,), FailureKind.OVERFLOW),
    ((ai.ModelAuthenticationError,), FailureKind.DEAD_KEY),
    ((ai.ModelQuotaExceededError,), FailureKind.PLAN_EXHAUSTED),
    ((ai.ModelNotFoundError,), FailureKind.UNAVAILABLE),
    ((ai.ModelRateLimitError,), FailureKind.RATE_LIMITED),
    ((ai.ModelUnavailableError, ai.ModelServerError), FailureKind.OVERLOADED),
    ((ai.ModelConnectionError, ai.ModelEmptyResponseError, httpx2.TransportError), FailureKind.CONNECTION),
]
_HEADLINES = {
    FailureKind.RATE_LIMITED: "{provider} is limiting the rate of requests",
    FailureKind.OVERLOADED: "{provider} is overloaded or failing",
    FailureKind.CONNECTION: "The connection to {provider} failed",
    FailureKind.OVERFLOW: "The conversation is too long for {provider}/{model}",
    FailureKind.DEAD_KEY: "{provider} refused the credential",
    FailureKind.PLAN_EXHAUSTED: "The plan or credit at {provider} is used up",
    FailureKind.UNAVAILABLE: "{provider}/{model} is not available",
    FailureKind.REJECTED: "{provider} rejected the request",
}


def failure(kind: FailureKind, endpoint: Endpoint, detail: str, retry_after: float | None = None) -> ModelFailure:
    headline = _HEADLINES[kind].format(provider=endpoint.provider, model=endpoint.model)
    return ModelFailure(kind, storable(f"{headline}: {_scrubbed(detail, endpoint.secret)}"), retry_after=retry_after)


def failure_from(error: Exception, endpoint: Endpoint) -> ModelFailure:
    for cause in _causes(error):
        if isinstance(cause, PrivateAddress):
            return failure(FailureKind.UNAVAILABLE, endpoint, cause.detail)
        if isinstance(cause, UnusableResponse):
            return failure(FailureKind.REJECTED, endpoint, str(cause))
    if isinstance(error, ai.ModelAPIError):
        return failure(
            _kind(error),
            endpoint,
            _text_at(error.body, "message", "error", "detail") or error.message,
            error.retry_after,
        )
    return failure(_kind(error), endpoint, str(error) or type(error).__name__)


def _scrubbed(detail: str, secret: str) -> str:
    """Providers quote a key whole, shortened, escaped or with its middle starred out."""
    if not secret:
        return detail[:MAX_DETAIL]
    pieces = [secret[start : start + _TELLING_LENGTH] for start in range(len(secret) - _TELLING_LENGTH + 1)]

    def hidden(word: re.Match[str]) -> str:
        return "[key]" if "***" in word[0] or any(piece in word[0] for piece in pieces) else word[0]

    return _WORD.sub(hidden, detail.replace(secret, "[key]")[:MAX_DETAIL])


def _kind(error: Exception) -> FailureKind:
    if isinstance(error, ai.ModelAPIError):
        for code in (error.provider_error_code, error.provider_error_type, _text_at(error.body, "code", "error")):
            if isinstance(code, str) and code in _BY_CODE:
                return _BY_CODE[code]
    if isinstance(error, ai.ModelHTTPError) and error.status_code == 413:
        return FailureKind.OVERFLOW
    return next((kind for classes, kind in _BY_CLASS if isinstance(error, classes)), FailureKind.REJECTED)


def _text_at(body: object, *keys: str) -> str:
    """Follow the first of `keys` that an error's body has, at each level, down to a text."""
    while isinstance(body, Mapping):
        body = next(filter(None, map(body.get, keys)), None)
    return body if isinstance(body, str) else ""


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
