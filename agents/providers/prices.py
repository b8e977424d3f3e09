"""Published prices and context windows, from the data that genai-prices bundles."""

from datetime import datetime
from decimal import ROUND_UP, Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from agents.llm.messages import Usage
from agents.providers.catalog import Price, Provider

if TYPE_CHECKING:
    from genai_prices import types

MILLION = 1_000_000
COST_PLACES = 9
_SMALLEST_COST = Decimal(10) ** -COST_PLACES


def cost_of(usage: Usage, price: Price) -> Decimal:
    fresh = max(usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0)
    return _dollars(
        fresh * price.input
        + usage.cache_read_tokens * price.cache_read
        + usage.cache_write_tokens * price.cache_write
        + usage.output_tokens * price.output
    )


def highest_cost(input_tokens: int, output_tokens: int, price: Price) -> Decimal:
    """The cost if every input token is billed at the dearest of its three rates."""
    return _dollars(input_tokens * max(price.input, price.cache_read, price.cache_write) + output_tokens * price.output)


def published_window(provider: Provider, name: str) -> int | None:
    entry = _entry(provider.price_source, name)
    return entry.context_window if entry else None


def published_price(provider: Provider, name: str, *, input_tokens: int, at: datetime) -> Price | None:
    """The rates for one request: some depend on the length of its input, or on the hour."""
    entry = _entry(provider.price_source, name)
    if entry is None:
        return None
    rates = entry.get_prices(at)
    if rates.input_mtok is None or rates.output_mtok is None:
        return None
    return Price(
        input=_rate(rates.input_mtok, input_tokens),
        output=_rate(rates.output_mtok, input_tokens),
        cache_read=_rate(rates.cache_read_mtok or rates.input_mtok, input_tokens),
        cache_write=_rate(rates.cache_write_mtok or rates.input_mtok, input_tokens),
    )


def _rate(rate: Decimal | types.TieredPrices, input_tokens: int) -> Decimal:
    if isinstance(rate, Decimal):
        return rate
    return next((tier.price for tier in reversed(rate.tiers) if input_tokens > tier.start), rate.base)


def _dollars(millionths: Decimal) -> Decimal:
    return (millionths / MILLION).quantize(_SMALLEST_COST, ROUND_UP)


@lru_cache(maxsize=4096)
def _entry(source: str, name: str) -> types.ModelInfo | None:
    if not source:
        return None
    # Loading the data takes half a second and 20 MB, which an installation on local models never pays.
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider_model(name, None, source, None)[1]
    except LookupError:
        return None
