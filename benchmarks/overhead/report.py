from statistics import median

from benchmarks.overhead.scenarios import Figures

OURS = "retinue"


def table(runs: dict[str, list[Figures]]) -> str:
    """Markdown: each product's medians, and beside a peer's figure the ratio of Retinue's to it."""
    rows = [["", *runs], ["---", *("--:" for _ in runs)]]
    for label in dict.fromkeys(label for figures in runs[OURS] for label in figures):
        medians = {name: median(each[label] for each in found if label in each) for name, found in runs.items()}
        ours = medians.pop(OURS)
        rows.append([label, _number(ours), *(_beside(theirs, ours) for theirs in medians.values())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        f"| {' | '.join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)])} |"
        for label, *cells in rows
    )


def _beside(theirs: float, ours: float) -> str:
    return f"{_number(theirs)} ({ours / theirs:.2f}×)" if theirs else _number(theirs)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == 0 else f"{value:.1f}"
