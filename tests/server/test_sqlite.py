from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from teams.models import Team
from tests.fixtures.server import ON_POSTGRESQL

pytestmark = [pytest.mark.skipif(ON_POSTGRESQL, reason="SQLite's own pool"), pytest.mark.django_db(transaction=True)]


def on_another_thread(work):
    def run():
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        return threads.submit(run).result()


def test_a_connection_given_back_halfway_through_a_result_sees_later_writes():
    Team.objects.bulk_create(Team(slug=slug, name=slug) for slug in "abc")

    def read_one():
        cursor = connection.cursor()
        cursor.execute("SELECT slug FROM teams_team").fetchone()
        return cursor, connection.connection

    _unfinished, given_back = on_another_thread(read_one)
    Team.objects.create(slug="d", name="d")

    assert on_another_thread(lambda: (Team.objects.count(), connection.connection)) == (4, given_back)


def test_a_connection_closed_in_a_transaction_leaves_no_write_and_no_lock():
    def abandon():
        with transaction.atomic():
            Team.objects.create(slug="abandoned", name="Abandoned")
            connection.close()

    on_another_thread(abandon)
    on_another_thread(lambda: Team.objects.create(slug="kept", name="Kept"))

    assert list(Team.objects.values_list("slug", flat=True)) == ["kept"]
