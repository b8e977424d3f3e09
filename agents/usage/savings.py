"""What a team did not have to spend in one month. Measurements and estimates are never added together."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from django.db.models import Count, F, Q, QuerySet, Sum

from agents.llm.messages import Usage
from agents.providers.catalog import PROVIDERS
from agents.providers.choice import ModelChoice
from agents.providers.prices import cost_of, published_price
from agents.providers.setup import Setup, setup_for
from agents.usage.models import Trimming, UsageRecord
from agents.usage.reports import month_span, records_in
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
    records = records_in(actor.team_id, month)
    trimmings = Trimming.objects.of(actor.team_id).filter(created_at__gte=start, created_at__lt=end)
    removed: dict[str, int] = dict(trimmings.values_list("model").annotate(Sum("removed_bytes")))
    total = sum(removed.values())
    worth = [prices.cost(model, Usage(input_tokens=size // BYTES_PER_TOKEN)) for model, size in removed.items()]
    stood_in = records.exclude(instead_of="")
    by_root = Q(session_id=F("root_id"))
    return Savings(
        f"{month:%Y-%m}",
        measured=[_caching(records), Saving("trimming", "Output trimming", total, "bytes", None, TRIMMED_BYTES)],
        estimated=[
            _estimate("trimming", "Output trimming", TRIMMED_TOKENS, total // BYTES_PER_TOKEN, worth),
            _estimate("prewalk", "Prewalk", PREWALK, *_differences(stood_in.filter(by_root), prices)),
            _estimate("subagents", "Low-tier subagents", SUBAGENTS, *_differences(stood_in.exclude(by_root), prices)),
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


def _caching(records: QuerySet[UsageRecord]) -> Saving:
    sums = records.aggregate(
        tokens=Sum("cache_read_tokens", default=0),
        dollars=Sum("cache_saving"),
        unpriced=Count("pk", filter=Q(cache_saving=None, cache_read_tokens__gt=0)),
    )
    return Saving("caching", "Prompt caching", sums["tokens"], "tokens", sums["dollars"], CACHING, sums["unpriced"] > 0)


def _differences(records: QuerySet[UsageRecord], prices: _Prices) -> tuple[int, list[Decimal | None]]:
    """The tokens that went to another model, and what each pair of models saved. A dearer one is left out."""
    counts = {f"all_{name}": Sum(name) for name in Usage.model_fields}
    pairs = records.values("instead_of", "model").annotate(calls=Count("pk"), paid=Sum("cost"), **counts)
    tokens = 0
    differences: list[Decimal | None] = []
    for pair in pairs.annotate(priced=Count("cost")):
        usage = Usage(**{name: pair[f"all_{name}"] for name in Usage.model_fields})  # type: ignore[literal-required]
        otherwise = prices.cost(pair["instead_of"], usage, request_tokens=usage.input_tokens // pair["calls"])
        difference = otherwise - pair["paid"] if otherwise is not None and pair["priced"] == pair["calls"] else None
        if difference is None or difference > 0:
            tokens += usage.input_tokens + usage.output_tokens
            differences.append(difference)
    return tokens, differences


def _estimate(name: str, title: str, method: str, tokens: int, parts: list[Decimal | None]) -> Saving:
    known = [part for part in parts if part is not None]
    dollars = sum(known, Decimal(0)) if known or not parts else None
    return Saving(name, title, tokens, "tokens", dollars, method, partly_priced=len(known) < len(parts))
