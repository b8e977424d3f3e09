from django.db import connection

from benchmarks.pages import reads, writes

SLOWEST = 15
TARGET_MS = 100


def report(new, large, *, everything):
    requests = sorted(
        (name for name in large if name.split()[0].isupper() and name in new), key=lambda name: -large[name].p95
    )
    outside = [name for name in requests if name in writes.OUTSIDE]
    own = [name for name in requests if name not in outside]
    slow = [name for name in own if max(new[name].p95, large[name].p95) >= TARGET_MS]
    grew = [name for name in requests if large[name].queries > new[name].queries]
    sections = {
        "Requests": [name for rank, name in enumerate(own) if everything or rank < SLOWEST or name in slow + grew],
        "Requests that wait for a stand-in": outside,
        "Commands and streaming": [name for name in large if name not in requests],
    }
    print(f"{connection.display_name:<44}{'New team':>27}{'Large team':>27}")
    for title, names in sections.items():
        print(f"\n{title + ', ms':<44}" + f"{'p95':>10}{'CPU':>8}{'Queries':>9}" * 2)
        for name in names:
            print(f"{name:<44}{_cells(new.get(name))}{_cells(large[name])}")
    print(f"\n{len(own) - len(slow)} of {len(own)} requests have a p95 under {TARGET_MS} ms on both teams.")
    print(f"More queries on the large team: {', '.join(grew) or 'none'}.")
    print(f"Not timed: {', '.join([*(f'GET {name}' for name in reads.LEFT_OUT), *writes.left_out()])}.")


def _cells(timing):
    return f"{timing.p95:>10.0f}{timing.cpu:>8.1f}{timing.queries:>9}" if timing else " " * 27
