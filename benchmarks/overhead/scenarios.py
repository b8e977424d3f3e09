"""What is measured. Each scenario gives its figures by name, and less is better in every one."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from itertools import pairwise
from statistics import median

from benchmarks.overhead import processes
from benchmarks.overhead.model import Json
from benchmarks.overhead.products import Product

Figures = dict[str, float]
Scenario = Callable[[Product], Awaitable[Figures]]


async def start(product: Product) -> Figures:
    jobs = [product.model.job(turns=0) for _ in range(9)]
    for number, job in enumerate(jobs, start=1):
        # Uneven pauses, so that a product that polls a queue is met at every point of its beat.
        await asyncio.sleep(0.11 * number)
        await product.run(job)
        job.verify()
    return {"API call to first model request, ms": median(job.start_ms for job in jobs)}


async def long(product: Product) -> Figures:
    job = product.model.job(turns=200)
    cpu_before = processes.cpu_seconds()
    await product.run(job)
    cpu = processes.cpu_seconds() - cpu_before
    job.verify()
    requests = job.requests
    return {
        "Per turn at turns 1-10, ms": median(job.turn_ms[:10]),
        "Per turn at turns 190-200, ms": median(job.turn_ms[189:]),
        "CPU for 200 turns, s": cpu,
        "System prompt and tools, KB": _fixed_bytes(requests[0]) / 1000,
        "Requests that change the prefix": sum(not _extends(*pair) for pair in pairwise(requests)),
    }


async def concurrent(product: Product) -> Figures:
    """With no overhead, eleven replies of half a second would take 5.5 s."""
    jobs = [product.model.job(turns=10, think_seconds=0.5) for _ in range(50)]
    memory: list[float] = []
    cpu_before, began = processes.cpu_seconds(), time.monotonic()
    sampler = asyncio.create_task(_sample_memory(memory))
    await asyncio.gather(*map(product.run, jobs))
    wall, cpu = time.monotonic() - began, processes.cpu_seconds() - cpu_before
    sampler.cancel()
    for job in jobs:
        job.verify()
    return {
        "50 sessions: first request, ms": median(job.start_ms for job in jobs),
        "50 sessions: per turn, ms": median(turn for job in jobs for turn in job.turn_ms),
        "50 sessions: wall, s (floor 5.5)": wall,
        "50 sessions: CPU, s": cpu,
        "50 sessions: peak PSS, MiB": max(memory),
    }


SCENARIOS: dict[str, Scenario] = {"start": start, "long": long, "concurrent": concurrent}


async def _sample_memory(samples: list[float]) -> None:
    while True:
        # Seldom, because reading every process's pages is work too.
        await asyncio.sleep(1.5)
        samples.append(await asyncio.to_thread(processes.memory_mib))


def _fixed_bytes(request: Json) -> int:
    instructions = [message["content"] for message in request["messages"] if message["role"] in ("system", "developer")]
    return len(json.dumps([instructions, request["tools"]], separators=(",", ":"), ensure_ascii=False).encode())


def _extends(earlier: Json, later: Json) -> bool:
    """A provider's prompt cache needs each request to begin with the one before. As text, so key order counts."""
    count = len(earlier["messages"])
    before, after = (json.dumps([request["tools"], request["messages"][:count]]) for request in (earlier, later))
    return before == after
