"""What a team did not have to spend in one month. Measurements and estimates are never added together."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django.db.models import Sum

from agents.llm.messages import Usage
from agents.providers.catalog import PROVIDERS
from agents.providers.choice import ModelChoice
from agents.providers.prices import cost_of, published_price
from agents.providers.setup import Setup, setup_for
from agents.usage.models import Trimming
from agents.usage.reports import Totals, days_in, month_span
from agents.usage.sizes import BYTES_PER_TOKEN
from teams.access import Actor, Permission

CACHING = "From the provider's counts: each call's price without a cache, less its price with one, writes included."
TRIMMED_BYTES = "The size that each command's output would have had in the conversation, less its trimmed size."
TRIMMED_TOKENS = (
    f"Those bytes at {BYTES_PER_TOKEN} to a token and the model's input price, counted once, "
    "though later requests would have carried them too."
)
PREWALK = "The cheaper model's turns at the prices of the session's model, less their cost. It assumes the same tokens."
SUBAGENTS = (
    "Turns of subagents on a cheaper model at their parent's prices, less their cost. It assumes the same tokens."
)


@dataclass(frozen=True)
class Saving:
    name: str
    title: str
    amount: int
    unit: str
    dollars: Decimal | None  # None where no price is known, or none applies
    method: str
    partly_priced: bool = False  # `dollars` leaves out what has no known price


@dataclass(frozen=True)
class Savings:
    month: str
    measured: list[Saving]
    estimated: list[Saving]


def trimming_record(*, team_id: int, model: ModelChoice, removed_bytes: int) -> None:
    Trimming(team_id=team_id, model=model.ref, removed_bytes=removed_bytes).save()


def savings_of(*, actor: Actor, month: date) -> Savings:
    actor.require(Permission.USE_SESSIONS)
    start, end = month_span(month)
    prices = _Prices(setup_for(actor.team_id), start)
    days = days_in(actor.team_id, month)
    trimmings = Trimming.objects.of(actor.team_id).filter(created_at__gte=start, created_at__lt=end)
    removed: dict[str, int] = dict(trimmings.values_list("model").annotate(Sum("removed_bytes")))
    total = sum(removed.values())
    worth = [prices.cost(model, Usage(input_tokens=size // BYTES_PER_TOKEN)) for model, size in removed.items()]
    return Savings(
        f"{month:%Y-%m}",
        measured=[_caching(days), Saving("trimming", "Output trimming", total, "bytes", None, TRIMMED_BYTES)],
        estimated=[
            _estimate("trimming", "Output trimming", TRIMMED_TOKENS, total // BYTES_PER_TOKEN, worth),
            _estimate("prewalk", "Prewalk", PREWALK, *_differences(days, prices, by_root=True)),
            _estimate("subagents", "Low-tier subagents", SUBAGENTS, *_differences(days, prices, by_root=False)),
        ],
    )


@dataclass(frozen=True)
class _Prices:
    setup: Setup
    at: datetime

    def cost(self, ref: str, usage: Usage, *, request_tokens: int = 0) -> Decimal | None:
        provider_id, _, name = ref.partition("/")
        if account := self.setup.accounts.get(provider_id):
            price = account.price(name, input_tokens=request_tokens, at=self.at)
        else:
            provider = PROVIDERS.get(provider_id)
            price = published_price(provider, name, input_tokens=request_tokens, at=self.at) if provider else None
        return cost_of(usage, price) if price else None


def _caching(days: list[Any]) -> Saving:
    tokens = sum(row.cache_read_tokens for row in days)
    priced = [row.known_cache_saving for row in days if row.cache_priced_calls]
    dollars = sum(priced, Decimal(0)) if priced else None
    partly_priced = any(row.unpriced_cache_reads for row in days)
    return Saving("caching", "Prompt caching", tokens, "tokens", dollars, CACHING, partly_priced)


def _differences(days: list[Any], prices: _Prices, *, by_root: bool) -> tuple[int, list[Decimal | None]]:
    """The tokens that went to another model, and what each pair of models saved. A dearer one is left out."""
    pairs = defaultdict(list)
    for row in days:
        if row.instead_of and row.by_root == by_root:
            pairs[row.instead_of, row.model].append(row)
    tokens = 0
    differences: list[Decimal | None] = []
    for (instead_of, _), rows in pairs.items():
        totals = Totals.of(rows)
        usage = Usage(**{name: getattr(totals, name) for name in Usage.model_fields})
        otherwise = prices.cost(instead_of, usage, request_tokens=usage.input_tokens // totals.calls)
        difference = None if otherwise is None or totals.unpriced_calls else otherwise - totals.known_cost
        if difference is None or difference > 0:
            tokens += usage.input_tokens + usage.output_tokens
            differences.append(difference)
    return tokens, differences


def _estimate(name: str, title: str, method: str, tokens: int, parts: list[Decimal | None]) -> Saving:
    known = [part for part in parts if part is not None]
    dollars = sum(known, Decimal(0)) if known or not parts else None
    return Saving(name, title, tokens, "tokens", dollars, method, partly_priced=len(known) < len(parts))
