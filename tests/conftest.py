import pytest
from django.core.cache import cache
from hypothesis import HealthCheck, settings

pytest_plugins = [
    "tests.fixtures.teams",
    "tests.fixtures.sessions",
    "tests.fixtures.providers",
    "tests.fixtures.server",
    "tests.fixtures.browser",
    "tests.fixtures.skills",
    "tests.fixtures.repositories",
    "tests.fixtures.network",
    "tests.fixtures.terminal",
    "tests.fixtures.mcp",
]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _forget_rate_limits():
    cache.clear()
