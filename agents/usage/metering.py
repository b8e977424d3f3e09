"""The one way to a model: find the credential, reserve the budget, call, and record what was used."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from agents.llm.failures import ModelFailure
from agents.llm.messages import Delta, Reply, Request, Usage
from agents.providers.accounts import Account
from agents.providers.calling import call_model
from agents.providers.choice import ModelChoice
from agents.providers.prices import cost_of
from agents.providers.selection import account_for
from agents.providers.setup import Setup, setup_for
from agents.usage import budgets, sizes
from agents.usage.budgets import Budget, BudgetSpent
from agents.usage.models import UsageRecord
from retinue.core import prepared
from retinue.core.interrupt import Interrupt

USUAL_OUTPUT = 32_000
# Near the end of a budget a reply may be held to less than usual, but below this it would be of no use.
LEAST_OUTPUT = 2_048
# A team's endpoint can report anything. A count beyond this is taken for none.
MOST_COUNTED = 100_000_000


@dataclass(frozen=True)
class Payer:
    team_id: int
    session_id: str
    root_id: str
    user_id: int | None
    subagent: str
    purpose: str
    instead_of: str = ""


@dataclass(frozen=True)
class Metered:
    reply: Reply
    cost: Decimal | None
    context_window: int


def metered_call(
    *,
    payer: Payer,
    model: ModelChoice,
    request: Request,
    on_delta: Callable[[list[Delta]], None] | None = None,
    interrupt: Interrupt | None = None,
) -> Metered:
    """Make one attempt. Raises ModelFailure, BudgetSpent or Interrupted."""
    if interrupt:
        interrupt.check()
    setup = setup_for(payer.team_id)
    account = account_for(setup, model.provider, model.account)
    meter = _Meter(payer, account, model.name, request)
    output_limit = meter.reserve(setup)

    def watch(deltas: list[Delta]) -> None:
        meter.streamed += sum(len(delta.text) for delta in deltas)
        if on_delta:
            on_delta(deltas)

    try:
        limited = replace(request, max_output_tokens=output_limit)
        reply = call_model(payer.team_id, account, model.name, limited, on_delta=watch, interrupt=interrupt)
    except BaseException as error:
        if isinstance(error, ModelFailure) and error.fragment:
            meter.streamed = sizes.message_bytes([error.fragment])
        # Providers bill a call that is dropped halfway, and do not bill one that they refuse.
        meter.abandon(billed=meter.streamed > 0 or not isinstance(error, ModelFailure))
        raise
    return Metered(meter.settle(reply), meter.record.cost, account.window(model.name))


def record_call(*, payer: Payer, account: Account, name: str, request: Request, reply: Reply) -> None:
    """For the one call that cannot be metered: the check of a credential that is not saved yet."""
    _Meter(payer, account, name, request).settle(reply)


class _Meter:
    """The usage record of one attempt, from its reservation to its final count."""

    def __init__(self, payer: Payer, account: Account, name: str, request: Request) -> None:
        ref = f"{account.provider.id}/{name}"
        self.account = account
        self.name = name
        self.request = request
        self.conversation = (payer.team_id, payer.session_id, payer.purpose, ref)
        self.streamed = 0
        self.record = UsageRecord(**vars(payer), model=ref, account=account.kind, created_at=timezone.now())

    def reserve(self, setup: Setup) -> int | None:
        """Return the limit on output that the request must carry."""
        longest = self.account.info(self.name).max_output
        wanted = self.request.max_output_tokens or (longest and USUAL_OUTPUT)
        wanted = min(wanted, longest) if wanted and longest else wanted
        record = self.record
        applying = budgets.budgets_for(
            setup.preferences, root_id=record.root_id, on_platform=record.account == "platform", at=record.created_at
        )
        if not applying:
            return wanted
        self._require_price(setup, applying)
        most = wanted or min(USUAL_OUTPUT, self.account.window(self.name) // 4)
        least = min(most, LEAST_OUTPUT)
        if not self.account.provider.limits_output:
            least = most = longest or self.account.window(self.name)
        bound = sizes.input_bound(self.conversation, self.request)
        price = self.account.price(self.name, input_tokens=bound, at=record.created_at)
        self._count(self._estimate(output_bytes=0), estimated=True)
        return budgets.reserve(record, applying, input_tokens=bound, least=least, most=most, price=price)

    def settle(self, reply: Reply) -> Reply:
        if reply.usage.input_tokens and all(0 <= count <= MOST_COUNTED for _, count in reply.usage):
            sizes.remember(self.conversation, self.request, reply.usage.input_tokens)
            self._count(reply.usage, estimated=False)
        else:
            reply = replace(reply, usage=self._estimate(output_bytes=sizes.message_bytes([reply.message])))
            self._count(reply.usage, estimated=True)
        self._store()
        return reply

    def abandon(self, *, billed: bool) -> None:
        if billed:
            self._count(self._estimate(output_bytes=self.streamed), estimated=True)
            self._store()
        elif self.record.pk:
            budgets.release(self.record, keep=False)

    def _require_price(self, setup: Setup, applying: list[Budget]) -> None:
        for budget in applying:
            # What a team says a model costs cannot count against the operator's money.
            account = setup.platform.accounts[self.account.provider.id] if budget.by_operator else self.account
            if budget.dollars is not None and not account.priced(self.name):
                who = "The operator" if budget.by_operator else "An admin"
                where = "the Platform models page" if budget.by_operator else "the Models tab"
                raise BudgetSpent(
                    f"{budget.name} is in money, and the price of {self.record.model} is unknown. "
                    f"{who} can set a price on {where}."
                )

    def _estimate(self, *, output_bytes: int) -> Usage:
        return Usage(
            input_tokens=sizes.input_estimate(self.conversation, self.request),
            output_tokens=output_bytes // sizes.BYTES_PER_TOKEN,
        )

    def _count(self, usage: Usage, *, estimated: bool) -> None:
        price = self.account.price(self.name, input_tokens=usage.input_tokens, at=self.record.created_at)
        for name, count in usage:
            setattr(self.record, name, count)
        self.record.cost = cost_of(usage, price) if price else None
        uncached = Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens)
        self.record.cache_saving = cost_of(uncached, price) - cost_of(usage, price) if price else None
        self.record.estimated = estimated

    def _store(self) -> None:
        if self.record.pk:
            budgets.release(self.record, keep=True)
        else:
            with transaction.atomic(savepoint=False):
                prepared.insert(self.record)
