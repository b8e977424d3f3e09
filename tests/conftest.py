import gc
import os

import pytest
from django.core.cache import cache
from hypothesis import HealthCheck, settings

pytest_plugins = [
    "tests.fixtures.flushing",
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
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=10_000)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _forget_rate_limits():
    cache.clear()


def pytest_collection_finish():
    # By now the heap is large, and walking it takes the collector longer than most tests do.
    gc.set_threshold(50_000)


def pytest_collection_modifyitems(config, items):
    """The run on PostgreSQL leaves out what the database cannot affect, which the run on SQLite has covered."""
    if "TEST_DATABASE_URL" in os.environ:
        config.hook.pytest_deselected(items=[item for item in items if not _depends_on_the_database(item)])
        items[:] = filter(_depends_on_the_database, items)


def _depends_on_the_database(item):
    from tests.fixtures.server import needs_postgresql

    marks = list(item.iter_markers())
    if needs_postgresql.mark in marks:
        return True
    # Clients only repeat requests that other tests make. The transcript stays, since Redis carries its live feed.
    is_client = "_chromium" in item.fixturenames or item.nodeid.startswith("tests/client/")
    if is_client and not item.nodeid.startswith("tests/frontend/sessions/"):
        return False
    return any(mark.name == "django_db" for mark in marks) or {"db", "transactional_db", "_migrated"} & set(
        item.fixturenames
    )
