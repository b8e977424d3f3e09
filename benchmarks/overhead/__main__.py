import argparse
import asyncio
import os
import platform
import signal
import sys
import tempfile
from pathlib import Path

import uvloop

from benchmarks.overhead import processes, report
from benchmarks.overhead.products import PEERS, PEERS_DIR, Product, Retinue, running
from benchmarks.overhead.scenarios import SCENARIOS, Figures, Scenario

LIMIT_SECONDS = 300


async def measure(kind: type[Product], scenario: Scenario) -> Figures:
    with tempfile.TemporaryDirectory(prefix="retinue-benchmark-") as folder:
        async with asyncio.timeout(LIMIT_SECONDS), running(kind, Path(folder)) as product:
            return await scenario(product)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.overhead",
        description="Run real servers against a scripted model, and print the time and memory that each one adds.",
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, help="compare with these, or with all if none is named")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--repeat", type=int, default=3, help="runs to take the median of (default: 3)")
    options = parser.parse_args()
    peers = list(PEERS) if options.peers == [] else options.peers or []
    if options.repeat < 1:
        parser.error("--repeat must be at least 1.")
    if missing := [name for name in peers if not (PEERS_DIR / name).exists()]:
        parser.error(f"{PEERS_DIR} lacks {', '.join(missing)}. Run benchmarks/overhead/install-peers.")

    products: dict[str, type[Product]] = {report.OURS: Retinue, **{name: PEERS[name] for name in peers}}
    runs: dict[str, list[Figures]] = {name: [] for name in products}
    load = os.getloadavg()[0]
    processes.adopt_orphans()
    # Being told to stop must also stop the server under test.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The products take turns, so that a change in the machine's speed falls on all alike.
    for scenario in options.scenarios * options.repeat:
        for name, kind in products.items():
            print(f"{scenario}: {name}", file=sys.stderr)
            runs[name].append(uvloop.run(measure(kind, SCENARIOS[scenario])))

    print(report.table(runs))
    print(f"\nMedians of {options.repeat}.", end=" ")
    print(f"Python {platform.python_version()} on {os.cpu_count()} cores, with a load of {load:.1f} beforehand.")
    if peers:
        print("In brackets, Retinue's figure divided by the peer's: below 1, Retinue is ahead.")


main()
