"""The geometry of the Usage page's charts, in percent, so that they fit any width with no script."""

import calendar
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from agents.usage.reports import Line, Totals, summed

Measure = Callable[[Totals], Decimal]

MEASURES: dict[str, Measure] = {
    "cost": lambda totals: totals.known_cost,
    "tokens": lambda totals: Decimal(totals.tokens),
}
COLOURS = 4
OTHER_MODELS = "Other models"
MAX_SHARES = 12


@dataclass(frozen=True)
class Block:
    series: int
    y: float
    height: float


@dataclass(frozen=True)
class Column:
    day: date
    x: float
    middle: float
    totals: Totals
    blocks: list[Block]


@dataclass(frozen=True)
class DayChart:
    series: list[str]
    columns: list[Column]
    width: float
    top: Decimal


@dataclass(frozen=True)
class Share:
    label: str
    totals: Totals
    percent: float


def day_chart(lines: list[Line], month: date, measure: Measure) -> DayChart:
    """A column for each day, stacked by model."""
    series = [share.label for share in shares(lines, lambda line: line.model, measure, most=COLOURS, rest=OTHER_MODELS)]
    cells = summed(lines, lambda line: (line.day, line.model if line.model in series else OTHER_MODELS))
    days = summed(lines, lambda line: line.day)
    top = _round_up(max(map(measure, days.values()), default=Decimal(0)))
    day_count = calendar.monthrange(month.year, month.month)[1]
    step = 100 / day_count
    columns = []
    for index in range(day_count):
        day, blocks, y = month.replace(day=index + 1), [], 100.0
        for number, label in enumerate(series, 1):
            if height := float(100 * measure(cells.get((day, label), Totals())) / top):
                y -= height
                blocks.append(Block(number, y, height))
        columns.append(Column(day, (index + 0.15) * step, (index + 0.5) * step, days.get(day, Totals()), blocks))
    return DayChart(series, columns, 0.7 * step, top)


def shares(
    lines: list[Line], by: Callable[[Line], str], measure: Measure, *, most: int = MAX_SHARES, rest: str = "All others"
) -> list[Share]:
    """Largest first. Past `most`, the smallest are summed."""
    ranked = sorted(summed(lines, by).items(), key=lambda item: (measure(item[1]), item[1].tokens), reverse=True)
    if len(ranked) > most:
        ranked[most - 1 :] = [(rest, Totals.of(totals for _, totals in ranked[most - 1 :]))]
    largest = max((measure(totals) for _, totals in ranked), default=0) or 1
    return [Share(label, totals, float(100 * measure(totals) / largest)) for label, totals in ranked]


def _round_up(peak: Decimal) -> Decimal:
    """The top of the axis: a round number whose half is round too."""
    unit = Decimal(10) ** peak.adjusted()
    return next(step * unit for step in (2, 4, 6, 8, 10) if step * unit >= peak) if peak else Decimal(2)
