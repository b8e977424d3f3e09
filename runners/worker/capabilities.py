"""What runners can do. The web tier learns it from their heartbeats."""

from django.conf import settings

from retinue.core import prepared
from runners.sandbox import chromium, find_problem
from runners.worker.models import Runner, silent_before


def probe() -> dict[str, str]:
    """What this machine lacks, each with its fix."""
    problems = {
        "sandbox": find_problem(),
        "chromium": None if chromium.find_chromium(settings.RETINUE_TOOLCHAINS) else chromium.MISSING,
    }
    return {need: fix for need, fix in problems.items() if fix}


def lacking() -> dict[str, str]:
    """What every live runner lacks. While none is live, the one seen last speaks for them."""
    runners = prepared.fetch(lambda: Runner.objects.order_by("-seen_at").values_list("seen_at", "lacking")[:100])
    if not runners:
        return {}
    cutoff = silent_before()
    live = [lacks for seen_at, lacks in runners if seen_at >= cutoff]
    return {need: fix for need, fix in runners[0][1].items() if all(need in lacks for lacks in live)}
