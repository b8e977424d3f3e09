import os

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
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=10_000)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _forget_rate_limits():
    cache.clear()


def pytest_collection_modifyitems(config, items):
    """The run on PostgreSQL leaves out the tests that reach no database, which the run on SQLite has covered."""
    if "TEST_DATABASE_URL" in os.environ:
        elsewhere = [item for item in items if not _reaches_a_database(item)]
        config.hook.pytest_deselected(items=elsewhere)
        items[:] = filter(_reaches_a_database, items)


def _reaches_a_database(item):
    from tests.fixtures.server import needs_postgresql

    marks = list(item.iter_markers())
    return (
        needs_postgresql.mark in marks
        or any(mark.name == "django_db" for mark in marks)
        or {"db", "transactional_db", "_migrated"} & set(item.fixturenames)
    )
